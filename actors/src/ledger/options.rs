//! How to open a ledger.

use std::path::PathBuf;
use std::sync::Arc;

use super::storage::{Disk, Storage};
use super::{Assurance, Clock, Home, Root, SystemClock};

/// How many bytes of payloads one agent may have stored, unless the options say otherwise.
pub const PAYLOAD_QUOTA: u64 = 1 << 30;

/// How to open a ledger.
#[derive(Clone)]
pub struct Options {
    /// The directory that holds the world.
    pub home: Home,
    /// How its files are read and written. Tests put a faulty disk here.
    pub storage: Arc<dyn Storage>,
    /// Where its latest checkpoint is kept.
    pub root: RootPlace,
    /// The least that the root must promise.
    pub assurance: Assurance,
    /// The sizes at which it starts a file, or writes its indexes.
    pub limits: Limits,
    /// How many bytes of payloads one agent may have stored.
    pub payload_quota: u64,
    /// Where it reads the time.
    pub clock: Arc<dyn Clock>,
    /// Hears how far the reading of the journal has come.
    pub progress: ReplayProgress,
}

impl Options {
    /// The real disk, with the root in `home`.
    pub fn new(home: Home) -> Self {
        let (root, assurance, limits) = Default::default();
        Self {
            home,
            storage: Arc::new(Disk),
            root,
            assurance,
            limits,
            payload_quota: PAYLOAD_QUOTA,
            clock: Arc::new(SystemClock),
            progress: Arc::new(|_, _| {}),
        }
    }
}

/// Where the root is.
#[derive(Clone, Default)]
pub enum RootPlace {
    /// The file `root` in the home.
    #[default]
    Home,
    /// A file elsewhere, best on another disk.
    File(PathBuf),
    /// The embedder's own.
    Custom(Arc<dyn Root>),
}

/// The sizes at which the ledger does things. Tests make them small, to reach those paths soon.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// A journal file is left for a new one past this size, which is at most 16 MiB.
    pub segment_bytes: u64,
    /// The journal's end is padded with spaces to a multiple of this.
    pub write_ahead_bytes: u64,
    /// The indexes are written out after this many records, which a start after a crash reads
    /// again.
    pub index_every: u64,
    /// The disk space held back for people.
    pub reserve_bytes: u64,
}

impl Limits {
    pub(super) const MAX_SEGMENT_BYTES: u64 = 16 << 20;
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            segment_bytes: 8 << 20,
            write_ahead_bytes: 256 << 10,
            index_every: 2048,
            reserve_bytes: 2 << 20,
        }
    }
}

/// Hears how many bytes of how many have been read.
pub type ReplayProgress = Arc<dyn Fn(u64, u64) + Send + Sync>;
