//! Content that the ledger only names: one file each, named by its SHA-256.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::error::LedgerError;
use super::storage::{Access, Storage, found};
use super::tenancy::Location;
use crate::model::{Code, Digest, Refusal};

/// No payload is longer.
pub const MAX_PAYLOAD: u64 = 16 << 20;

/// The payload store.
pub struct Payloads {
    storage: Arc<dyn Storage>,
    directory: Location,
    /// Two writers of one payload would share its draft. They are told apart by their hashes.
    /// Each lock holds the last payload that was made durable under it.
    writing: [Mutex<Option<Digest>>; 16],
    /// The bytes that were there at the start, worked out when they are first asked for.
    bytes_at_start: OnceLock<i64>,
    bytes_added: AtomicI64,
    deletions: AtomicU64,
}

impl Payloads {
    pub(super) fn new(storage: Arc<dyn Storage>, directory: Location) -> Self {
        Self {
            storage,
            directory,
            writing: Default::default(),
            bytes_at_start: OnceLock::new(),
            bytes_added: AtomicI64::new(0),
            deletions: AtomicU64::new(0),
        }
    }

    /// Stores `bytes`, whose hash this is, durably.
    pub(super) fn put(&self, hash: Digest, bytes: &[u8]) -> io::Result<Digest> {
        let mut durable = self.writing[usize::from(hash.0[0]) % self.writing.len()].lock();
        match self.get(hash) {
            Ok(_) if *durable == Some(hash) => {}
            // A crash may have come between its rename and the directory's sync.
            Ok(_) => self.storage.sync_dir(&self.directory.path())?,
            Err(_) => {
                *durable = None;
                let write = || self.count(hash, || self.storage.replace(&self.path(hash), bytes));
                if found(write())?.is_none() {
                    self.storage.ensure_dir(&self.directory.path()).and_then(|()| write())?;
                }
            }
        }
        *durable = Some(hash);
        Ok(hash)
    }

    /// The payload with this hash, checked against it.
    pub fn get(&self, hash: Digest) -> Result<Vec<u8>, Refusal> {
        let missing = |how| Refusal::new(Code::PayloadMissing, format!("the payload {hash} {how}"));
        match found(self.storage.read(&self.path(hash), MAX_PAYLOAD)) {
            Ok(Some(bytes)) if Digest::of(&bytes) == hash => Ok(bytes),
            Ok(Some(_)) => Err(missing("does not match its hash")),
            Ok(None) => Err(missing("has been deleted")),
            Err(error) => Err(missing("cannot be read").with_detail(error)),
        }
    }

    /// Whether something else than a file is in its place, such as a pipe, which a read would wait
    /// on.
    pub(crate) fn is_displaced(&self, hash: Digest) -> bool {
        self.path(hash).metadata().is_ok_and(|it| !it.is_file())
    }

    /// The hash of every payload that is stored.
    pub(crate) fn all(&self) -> Result<Vec<Digest>, Refusal> {
        let files = found(self.storage.list(&self.directory.path()))
            .map_err(LedgerError::Io)?
            .unwrap_or_default();
        Ok(files.iter().filter_map(|file| file.name.parse().ok()).collect())
    }

    /// The length of the file under this hash, which is not read.
    pub(crate) fn length(&self, hash: Digest) -> Option<u64> {
        let file = self.storage.open(&self.path(hash), Access::Read).ok()?;
        Some(file.stamp().ok()?.length)
    }

    /// The bytes that are stored. Only the first call looks at every file.
    pub(crate) fn bytes(&self) -> u64 {
        let added = || self.bytes_added.load(Ordering::Relaxed);
        let at_start = self.bytes_at_start.get_or_init(|| {
            let files = self.storage.list(&self.directory.path()).unwrap_or_default();
            files.iter().map(|file| file.stamp.length as i64).sum::<i64>() - added()
        });
        (at_start + added()).max(0) as u64
    }

    /// Whether anything may be stored under this hash. A failed look does not show that it is gone.
    pub(crate) fn holds(&self, hash: Digest) -> bool {
        !matches!(found(self.storage.open(&self.path(hash), Access::Read)), Ok(None))
    }

    /// Deletes payloads whose deletion is on record already.
    pub(crate) fn delete(&self, hashes: &[Digest]) -> io::Result<()> {
        let remove = |hash: &Digest| {
            self.count(*hash, || found(self.storage.remove(&self.path(*hash))).map(drop))
        };
        let removed = hashes.iter().try_for_each(remove);
        self.deletions.fetch_add(1, Ordering::Release);
        removed.and_then(|()| self.storage.sync_dir(&self.directory.path()))
    }

    /// A number that moves whenever payloads have been deleted.
    pub(super) fn deletions(&self) -> u64 {
        self.deletions.load(Ordering::Acquire)
    }

    /// Runs `change`, and notes what it does to the length of this payload's file.
    fn count(&self, hash: Digest, change: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let length = || self.length(hash).unwrap_or(0) as i64;
        let before = length();
        let changed = change();
        self.bytes_added.fetch_add(length() - before, Ordering::Relaxed);
        changed
    }

    fn path(&self, hash: Digest) -> PathBuf {
        self.directory.path().join(hash.to_string())
    }
}
