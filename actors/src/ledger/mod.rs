//! The ledger: a hash-chained journal, which is the truth, and indexes that are made from it.
//!
//! ```text
//! append ─▶ journal ─ sync ─▶ view (state, indexes) ─▶ readers
//!                               └─ now and then ─▶ checkpoint in the root, indexes on disk
//! ```
//!
//! Everything here blocks. The receipts actor gathers appends into batches, and holds the thread
//! that writes them.

mod damage;
mod evidence;
mod home;
mod index;
mod journal;
mod key;
pub mod line;
mod payloads;
mod query;
mod read;
mod recover;
mod repair;
mod replay;
mod reserve;
mod root;
mod segment;
pub mod storage;
mod view;
mod write;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, RwLock};
use tokio::sync::watch;

pub use self::damage::Damage;
pub use self::evidence::{Flaw, Report, Verify};
pub use self::home::Home;
pub use self::key::SecretKey;
pub use self::payloads::{MAX_PAYLOAD, Payloads};
pub use self::query::{Page, Query, Story};
use self::recover::Indexes;
pub use self::repair::RepairPlan;
use self::reserve::Reserve;
use self::root::LocalRoot;
pub use self::root::{Assurance, Root};
use self::storage::{Disk, Storage};
use self::view::View;
pub use self::write::Closing;
use self::write::{Notary, Writer};
use crate::model::{Code, Refusal, State};

/// The sizes at which the ledger does things. Tests make them small, to reach those paths soon.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// A journal file is left for a new one past this size, which is at most 16 MiB.
    pub segment_bytes: u64,
    /// The journal's end is padded with spaces to a multiple of this.
    pub write_ahead_bytes: u64,
    /// The indexes are written out after this many records, which a start after a crash reads again.
    pub index_every: u64,
    /// The disk space held back for people.
    pub reserve_bytes: u64,
}

impl Limits {
    const MAX_SEGMENT_BYTES: u64 = 16 << 20;
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            segment_bytes: 8 << 20,
            write_ahead_bytes: 256 << 10,
            index_every: 8192,
            reserve_bytes: 2 << 20,
        }
    }
}

/// Hears how many bytes of how many have been read.
pub type Progress = Arc<dyn Fn(u64, u64) + Send + Sync>;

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

/// How to open a ledger.
#[derive(Clone)]
pub struct Options {
    /// Its directory.
    pub home: Home,
    /// Its disk.
    pub storage: Arc<dyn Storage>,
    /// Its root.
    pub root: RootPlace,
    /// The least that the root must promise.
    pub assurance: Assurance,
    /// Its sizes.
    pub limits: Limits,
    /// Hears how far the reading of the journal has come.
    pub progress: Progress,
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
            progress: Arc::new(|_, _| {}),
        }
    }
}

/// One world's ledger.
pub struct Ledger {
    home: Home,
    storage: Arc<dyn Storage>,
    root: Arc<dyn Root>,
    /// The root's file, unless the root is the embedder's own.
    root_file: Option<PathBuf>,
    limits: Limits,
    progress: Progress,
    payloads: Payloads,
    reserve: Reserve,
    writer: Mutex<Writer>,
    flushing: Mutex<()>,
    notary: Mutex<Option<Notary>>,
    view: RwLock<View>,
    durable: watch::Sender<u64>,
    retired: AtomicBool,
}

/// What keeps a ledger from being opened or written.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("this version of stepin does not know {0}")]
    Unknown(String),
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Io(error) => Self::from(Code::LedgerUnwritable).with_detail(error),
            Fault::Unknown(_) => Self::new(Code::FormatUnknown, fault.to_string()),
        }
    }
}

impl Ledger {
    /// Takes the home and recovers its journal. A damaged one opens too, sealed.
    pub fn open(options: Options) -> Result<Self, Refusal> {
        let ledger = Self::lock(options)?;
        ledger.recover(&mut ledger.writer.lock(), Indexes::Trust).map_err(|fault| match fault {
            Fault::Io(error) => ledger.home.unusable(&error),
            fault => fault.into(),
        })?;
        ledger.reserve.restore();
        Ok(ledger)
    }

    /// Takes the home, and reads nothing yet.
    fn lock(
        Options { home, storage, root, assurance, limits, progress }: Options,
    ) -> Result<Self, Refusal> {
        let local = |path| Arc::new(LocalRoot { storage: storage.clone(), path }) as Arc<dyn Root>;
        let (root, root_file) = match root {
            RootPlace::Home => (local(home.root()), Some(home.root())),
            RootPlace::File(path) => (local(path.clone()), Some(path)),
            RootPlace::Custom(root) => (root, None),
        };
        if root.assurance() < assurance {
            let message =
                format!("a {assurance} root is demanded, and this one is {}", root.assurance());
            return Err(Refusal::new(Code::RootAssuranceInsufficient, message));
        }
        Ok(Self {
            writer: Mutex::new(Writer { lock: Some(home.lock()?), journal: None, failing: false }),
            payloads: Payloads::new(storage.clone(), home.payloads()),
            reserve: Reserve::new(storage.clone(), home.reserve(), limits.reserve_bytes),
            view: RwLock::new(View::empty(&home)),
            flushing: Mutex::default(),
            notary: Mutex::default(),
            durable: watch::Sender::new(0),
            retired: AtomicBool::new(false),
            home,
            storage,
            root,
            root_file,
            limits,
            progress,
        })
    }

    /// Its directory.
    pub fn home(&self) -> &Home {
        &self.home
    }

    /// The paths that a confined worker must not reach.
    pub fn private_paths(&self) -> impl Iterator<Item = &Path> {
        let home = self.home.path();
        [home].into_iter().chain(self.root_file.as_deref().filter(|file| !file.starts_with(home)))
    }

    /// Its payloads, to read.
    pub fn payloads(&self) -> &Payloads {
        &self.payloads
    }

    /// The `seq` of the last durable record.
    pub fn head(&self) -> u64 {
        *self.durable.borrow()
    }

    /// Follows [`Self::head`].
    pub fn watch(&self) -> watch::Receiver<u64> {
        self.durable.subscribe()
    }

    /// Looks at the state of the durable records. `look` must be quick: it holds up appends.
    pub fn state<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.view.read().state)
    }

    /// What has sealed the world, if anything has.
    pub fn damage(&self) -> Option<Damage> {
        self.view.read().damage.clone()
    }

    /// What the root promises.
    pub fn assurance(&self) -> Assurance {
        self.root.assurance()
    }

    /// Holds the disk reserve again, if it was spent and there is room for it now.
    pub fn restore_reserve(&self) {
        self.reserve.restore();
    }

    /// Whether the disk reserve is held.
    pub fn has_reserve(&self) -> bool {
        self.reserve.is_held()
    }

    fn publish(&self, view: View) {
        let seq = view.head.seq;
        // The old view is dropped after the lock, since closing sled takes a while.
        let _old = std::mem::replace(&mut *self.view.write(), view);
        self.durable.send_replace(seq);
    }

    /// Closes sled, which handles that outlive the world would otherwise keep locked.
    fn retire(&self) {
        let mut view = self.view.write();
        self.retired.store(true, Ordering::Relaxed);
        view.index = View::empty(&self.home).index;
    }

    fn is_retired(&self) -> bool {
        self.retired.load(Ordering::Relaxed)
    }
}
