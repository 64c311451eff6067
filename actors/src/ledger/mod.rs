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
mod growth;
mod home;
mod index;
mod journal;
mod key;
pub mod line;
mod notary;
mod options;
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
mod upkeep;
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
use self::growth::Growth;
pub use self::home::Home;
pub use self::key::SecretKey;
use self::notary::Notary;
pub use self::options::{Limits, Options, Progress, RootPlace};
pub use self::payloads::{MAX_PAYLOAD, Payloads};
pub use self::query::{Page, Query, Story};
use self::recover::Indexes;
pub use self::repair::RepairPlan;
use self::reserve::Reserve;
use self::root::LocalRoot;
pub use self::root::{Assurance, Root};
use self::storage::Storage;
pub use self::upkeep::Closing;
use self::view::View;
use self::write::Writer;
use crate::model::{Code, Name, Refusal, State};

/// One world's ledger.
///
/// Locks are taken in this order: `writer`, `flushing`, `notary`, `view`.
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
    growth: Growth,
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
            growth: Growth::new(),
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
        self.growth.head()
    }

    /// Follows [`Self::head`]. For an actor, it may pass over records that cannot concern that one.
    pub fn watch(&self, actor: Option<&Name>) -> watch::Receiver<u64> {
        self.growth.watch(actor)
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
        self.growth.announce_to_all(seq);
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
