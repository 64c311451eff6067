//! Disk space that is held back, so that people can still step in when an agent has filled the
//! disk.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::statvfs::statvfs;
use parking_lot::Mutex;

use super::storage::{Access, Storage, is_full};
use super::tenancy::Location;

pub(super) struct Reserve {
    storage: Arc<dyn Storage>,
    file: Location,
    bytes: u64,
    /// Read without `changing`, which is held across writes.
    held: AtomicBool,
    changing: Mutex<()>,
}

impl Reserve {
    pub fn new(storage: Arc<dyn Storage>, file: Location, bytes: u64) -> Self {
        let mut start = [0; 16];
        let read =
            storage.open(&file.path(), Access::Read).and_then(|file| file.read_at(0, &mut start));
        // One of spaces takes no room on a disk that compresses.
        let held = AtomicBool::new(bytes == 0 || read.is_ok() && start != [b' '; 16]);
        Self { storage, file, bytes, held, changing: Mutex::default() }
    }

    pub fn is_held(&self) -> bool {
        self.held.load(Ordering::Acquire)
    }

    /// Holds the space again, if as much is then still free. Says whether it is held.
    pub fn restore(&self) -> bool {
        if self.is_held() && self.is_whole() {
            return true;
        }
        let _changing = self.changing.lock();
        let held = self.is_held() && self.is_whole() || self.fill().is_ok();
        if !held {
            let _ = self.storage.remove(&self.file.path());
        }
        self.held.store(held, Ordering::Release);
        held
    }

    /// Gives the space up, if `error` is for want of it. Says whether any came free.
    pub fn release_for(&self, error: &io::Error) -> bool {
        if !is_full(error) || self.bytes == 0 {
            return false;
        }
        let _changing = self.changing.lock();
        let released = self.held.swap(false, Ordering::AcqRel);
        if released {
            tracing::warn!("the disk is full, so the reserve is released");
            // Some file systems hand out freed space only once the deletion is durable.
            let path = self.file.path();
            let _ = self.storage.remove(&path).and_then(|()| self.storage.sync_parent(&path));
        }
        released
    }

    /// Runs `write`, and once more if the reserve makes room. It must be safe to repeat.
    pub fn spend_on<T>(&self, mut write: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        match write() {
            Err(error) if self.release_for(&error) => write(),
            result => result,
        }
    }

    fn is_whole(&self) -> bool {
        let stamp = || self.storage.open(&self.file.path(), Access::Read)?.stamp();
        self.bytes == 0 || stamp().is_ok_and(|stamp| stamp.length == self.bytes)
    }

    /// Writes random bytes, which no disk can compress or share.
    fn fill(&self) -> io::Result<()> {
        // Finding this out by writing would take the last space from under a person's act.
        let disk = statvfs(self.file.path().parent().unwrap_or(Path::new("/")))?;
        if disk.blocks() > 0 && disk.blocks_available() * disk.fragment_size() < 2 * self.bytes {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let mut noise = vec![0; self.bytes as usize];
        getrandom::fill(&mut noise).map_err(io::Error::other)?;
        let file = self.storage.open(&self.file.path(), Access::Create)?;
        file.write_at(0, &noise)?;
        file.write_at(self.bytes, &noise)?;
        file.truncate(self.bytes)
    }
}
