//! The real disk, with one failure at any chosen call. Its syncs take no time.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use stepin::storage::{Access, Disk, FileInfo, Stamp, Storage, StoredFile};

/// Clones share their count.
#[derive(Clone, Default)]
pub struct Countdown(Arc<AtomicI64>);

impl Countdown {
    /// Has the `nth` call from now fail, counting from 1.
    pub fn arm(&self, nth: i64) {
        self.0.store(nth, Ordering::SeqCst);
    }

    /// Lets every later call pass, and says whether the failure came.
    pub fn disarm(&self) -> bool {
        self.0.swap(0, Ordering::SeqCst) <= 0
    }

    fn pass(&self) -> io::Result<()> {
        match self.0.fetch_sub(1, Ordering::SeqCst) {
            1 => Err(io::Error::other("the disk failed")),
            _ => Ok(()),
        }
    }
}

impl Storage for Countdown {
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.pass().and_then(|()| Disk.create_dir(path))
    }

    fn sync_dir(&self, _: &Path) -> io::Result<()> {
        self.pass()
    }

    fn list(&self, path: &Path) -> io::Result<Vec<FileInfo>> {
        self.pass().and_then(|()| Disk.list(path))
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn StoredFile>> {
        self.pass()?;
        Ok(Box::new(CountedFile { disk: self.clone(), file: Disk.open(path, access)? }))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.pass().and_then(|()| Disk.rename(from, to))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.pass().and_then(|()| Disk.remove(path))
    }
}

struct CountedFile {
    disk: Countdown,
    file: Box<dyn StoredFile>,
}

impl StoredFile for CountedFile {
    fn stamp(&self) -> io::Result<Stamp> {
        self.disk.pass().and_then(|()| self.file.stamp())
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        self.disk.pass().and_then(|()| self.file.read_at(offset, into))
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.disk.pass().and_then(|()| self.file.write_at(offset, bytes))
    }

    fn truncate(&self, length: u64) -> io::Result<()> {
        self.disk.pass().and_then(|()| self.file.truncate(length))
    }

    fn sync(&self) -> io::Result<()> {
        self.disk.pass()
    }
}
