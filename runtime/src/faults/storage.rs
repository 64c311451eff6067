//! Faults in the disk.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use super::trap::{Armed, Trap, Traps};
use crate::storage::{self, Access, Disk, FileInfo, Stamp, StoredFile};

/// Fails or stalls the calls that the ledger makes of another storage. Clones share their traps.
#[derive(Clone)]
pub struct Storage {
    inner: Arc<dyn storage::Storage>,
    traps: Arc<Traps<StoragePoint, Action>>,
}

/// A sort of call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoragePoint {
    /// The write of a batch of records. A recovery writes the last batch again.
    JournalWrite,
    /// A sync of the journal. When it fails, what was written still reads back.
    JournalSync,
    /// The write of a payload.
    PayloadWrite,
    /// The write of a checkpoint to a root that is a file.
    RootWrite,
    /// A read of the journal for a query or a recovery.
    JournalRead,
    /// Any write to any file, as on a full disk.
    AnyWrite,
    /// Any read of any file.
    AnyRead,
}

#[derive(Clone, Copy)]
pub enum Action {
    Stall,
    Fail(ErrorKind),
    Tear(ErrorKind),
}

impl Storage {
    /// The real disk, with nothing armed.
    pub fn new() -> Self {
        Self::over(Disk)
    }

    /// `inner`, with nothing armed.
    pub fn over(inner: impl storage::Storage) -> Self {
        Self { inner: Arc::new(inner), traps: Arc::default() }
    }

    /// Begins a trap for calls of this sort.
    pub fn on(&self, point: StoragePoint) -> Trap<'_, StoragePoint, Action> {
        self.traps.on(point)
    }
}

impl Default for Storage {
    fn default() -> Self {
        Self::new()
    }
}

impl Trap<'_, StoragePoint, Action> {
    /// Holds the call until released. It is then made.
    pub fn stall(self) -> Armed {
        self.arm(Action::Stall)
    }

    /// Fails the call without making it.
    pub fn fail(self, kind: ErrorKind) -> Armed {
        self.arm(Action::Fail(kind))
    }

    /// Writes half of the bytes, and then fails.
    pub fn tear(self, kind: ErrorKind) -> Armed {
        self.arm(Action::Tear(kind))
    }
}

impl storage::Storage for Storage {
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.inner.create_dir(path)
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        self.inner.sync_dir(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<FileInfo>> {
        self.inner.list(path)
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn StoredFile>> {
        let write = match path.parent().and_then(Path::file_name).and_then(|name| name.to_str()) {
            Some("ledger") => StoragePoint::JournalWrite,
            Some("payloads") => StoragePoint::PayloadWrite,
            _ if path.file_stem().is_some_and(|stem| stem == "root") => StoragePoint::RootWrite,
            _ => StoragePoint::AnyWrite,
        };
        Ok(Box::new(File {
            inner: self.inner.open(path, access)?,
            traps: self.traps.clone(),
            write,
            is_reader: write == StoragePoint::JournalWrite && access == Access::Read,
        }))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.inner.rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.inner.remove(path)
    }
}

struct File {
    inner: Box<dyn StoredFile>,
    traps: Arc<Traps<StoragePoint, Action>>,
    /// What a write to this file counts as.
    write: StoragePoint,
    /// Whether it is a file of the journal, opened only to be read.
    is_reader: bool,
}

impl File {
    /// Fires any trap at these points. `tear` does half of the call.
    fn pass(
        &self,
        points: &[StoragePoint],
        tear: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        match self.traps.spring(|site| points.contains(site)) {
            Some((Action::Stall, spring)) => spring.hold_thread(),
            Some((Action::Fail(kind), _)) => return Err(kind.into()),
            Some((Action::Tear(kind), _)) => return tear().and(Err(kind.into())),
            None => {}
        }
        Ok(())
    }
}

impl StoredFile for File {
    fn stamp(&self) -> io::Result<Stamp> {
        self.inner.stamp()
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        let own = if self.is_reader { StoragePoint::JournalRead } else { StoragePoint::AnyRead };
        self.pass(&[own, StoragePoint::AnyRead], || Ok(()))?;
        self.inner.read_at(offset, into)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.pass(&[self.write, StoragePoint::AnyWrite], || {
            self.inner.write_at(offset, &bytes[..bytes.len() / 2])
        })?;
        self.inner.write_at(offset, bytes)
    }

    fn write_spaces(&self, offset: u64, length: usize) -> io::Result<()> {
        self.pass(&[StoragePoint::AnyWrite], || self.inner.write_spaces(offset, length / 2))?;
        self.inner.write_spaces(offset, length)
    }

    fn truncate(&self, length: u64) -> io::Result<()> {
        self.inner.truncate(length)
    }

    fn sync(&self) -> io::Result<()> {
        if self.write == StoragePoint::JournalWrite {
            self.pass(&[StoragePoint::JournalSync], || Ok(()))?;
        }
        self.inner.sync()
    }
}
