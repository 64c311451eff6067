//! Disk space that is held back, so that people can still step in when an agent has filled the
//! disk.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::storage::{Access, Storage, is_full};

pub(super) struct Reserve {
    storage: Arc<dyn Storage>,
    path: PathBuf,
    bytes: u64,
    held: Mutex<bool>,
}

impl Reserve {
    pub fn new(storage: Arc<dyn Storage>, path: PathBuf, bytes: u64) -> Self {
        let stamp = storage.open(&path, Access::Read).and_then(|file| file.stamp());
        let held = bytes == 0 || stamp.is_ok_and(|stamp| stamp.length == bytes);
        Self { storage, path, bytes, held: Mutex::new(held) }
    }

    pub fn is_held(&self) -> bool {
        *self.held.lock()
    }

    /// Holds the space again, if as much is then still free. Says whether it is held.
    pub fn restore(&self) -> bool {
        let mut held = self.held.lock();
        *held = *held || {
            let fill = || {
                let file = self.storage.open(&self.path, Access::Create)?;
                file.write_spaces(0, 2 * self.bytes as usize)?;
                file.truncate(self.bytes)
            };
            fill().inspect_err(|_| drop(self.storage.remove(&self.path))).is_ok()
        };
        *held
    }

    /// Gives the space up, if `error` is for want of it. Says whether any came free.
    pub fn release_for(&self, error: &io::Error) -> bool {
        let released = is_full(error) && self.bytes > 0 && std::mem::take(&mut *self.held.lock());
        if released {
            tracing::warn!("the disk is full, so the reserve is released");
            let _ = self.storage.remove(&self.path);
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
}
