//! The ledger: a hash-chained journal, which is the truth, and indexes that are made from it.
//!
//! ```text
//! append ─▶ journal ─ sync ─▶ view (state, indexes) ─▶ readers
//!                               └─ now and then ─▶ checkpoint in the root, indexes on disk
//! ```
//!
//! Everything here blocks. The receipts actor gathers appends into batches, and holds the thread
//! that writes them.

mod clock;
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
mod quota;
mod read;
mod reader;
mod recover;
mod repair;
mod replay;
mod reserve;
mod root;
mod segment;
pub mod storage;
mod tenancy;
mod upkeep;
mod view;
mod write;
mod writer;

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use tokio::sync::{broadcast, watch};

pub use self::clock::{Clock, SystemClock, uptime};
pub use self::damage::Damage;
pub use self::evidence::{Flaw, Verification, Verify};
use self::growth::Growth;
pub use self::home::Home;
pub use self::key::SecretKey;
use self::notary::Notary;
pub use self::options::{Limits, Options, PAYLOAD_QUOTA, ReplayProgress, RootPlace};
pub use self::payloads::{MAX_PAYLOAD, Payloads};
pub use self::query::{Page, Query, Story};
use self::quota::Quotas;
pub use self::read::Recollection;
use self::recover::Indexes;
pub use self::repair::RepairPlan;
use self::reserve::Reserve;
use self::root::LocalRoot;
pub use self::root::{Assurance, Root};
use self::storage::Storage;
pub use self::tenancy::OpenHome;
use self::tenancy::{HomeLock, Location};
pub use self::upkeep::Closing;
use self::view::View;
use self::write::Writer;
pub use self::writer::LedgerWriter;
use crate::model::records::Body;
use crate::model::time::{self, Reading};
use crate::model::{Code, Name, Refusal, State};

/// One world's ledger.
///
/// Locks are taken in this order: `writer`, `flushing`, `notary`, `view`. The first three are
/// held across the disk's work, so no async thread takes them. `view` never is.
pub struct Ledger {
    home: OpenHome,
    clock: Arc<dyn Clock>,
    storage: Arc<dyn Storage>,
    root: Arc<dyn Root>,
    /// The root's file, unless the root is the embedder's own.
    root_file: Option<Location>,
    limits: Limits,
    progress: ReplayProgress,
    payloads: Payloads,
    quotas: Quotas,
    reserve: Reserve,
    writer: Mutex<Writer>,
    flushing: Mutex<()>,
    notary: Mutex<Option<Notary>>,
    /// The notary's key, for those who cannot wait for the root.
    key: Mutex<Option<SecretKey>>,
    view: RwLock<View>,
    /// When the last record was appended that was there at the start.
    last_written: OnceLock<Timestamp>,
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
    ///
    /// Any number may share the ledger, to read it. Only the one writer can add records.
    pub fn open(options: Options) -> Result<(Arc<Self>, LedgerWriter), Refusal> {
        let ledger = Self::lock(options)?;
        ledger.recover(&mut ledger.writer.lock(), Indexes::Trust).map_err(|fault| match fault {
            Fault::Io(error) => ledger.home().unusable(&error),
            fault => fault.into(),
        })?;
        ledger.reserve.restore();
        ledger.close_accounts();
        let ledger = Arc::new(ledger);
        Ok((ledger.clone(), LedgerWriter::new(ledger)))
    }

    /// Takes the home, and reads nothing yet.
    fn lock(
        Options { home, storage, root, assurance, limits, payload_quota, clock, progress }: Options,
    ) -> Result<Self, Refusal> {
        let offered =
            if let RootPlace::Custom(root) = &root { root.assurance() } else { Assurance::Local };
        if offered < assurance {
            let message = format!("a {assurance} root is demanded, and this one is {offered}");
            return Err(Refusal::new(Code::RootAssuranceInsufficient, message));
        }
        home.prepare()?;
        let lock = HomeLock::take(&home)?;
        let (open, home) = (lock.home(), lock.home().now());
        let local = |path: PathBuf| {
            let file = open.locate(&path);
            (
                Arc::new(LocalRoot { storage: storage.clone(), file: file.clone() })
                    as Arc<dyn Root>,
                Some(file),
            )
        };
        let (root, root_file) = match root {
            RootPlace::Home => local(home.root()),
            RootPlace::File(path) => local(root::check_file(&path, &home)?),
            RootPlace::Custom(root) => (root, None),
        };
        Ok(Self {
            writer: Mutex::new(Writer { lock: Some(lock), journal: None, failing: false }),
            payloads: Payloads::new(storage.clone(), open.entry(Home::payloads)),
            quotas: Quotas::new(open.entry(Home::agents), payload_quota),
            reserve: Reserve::new(storage.clone(), open.entry(Home::reserve), limits.reserve_bytes),
            view: RwLock::new(View::empty(open.entry(Home::index))),
            flushing: Mutex::default(),
            notary: Mutex::default(),
            key: Mutex::default(),
            last_written: OnceLock::new(),
            growth: Growth::new(),
            retired: AtomicBool::new(false),
            home: open,
            clock,
            storage,
            root,
            root_file,
            limits,
            progress,
        })
    }

    /// Its directory, at the path that that has now.
    pub fn home(&self) -> Home {
        self.home.now()
    }

    /// The paths that a confined worker must not reach.
    pub fn private_paths(&self) -> Vec<PathBuf> {
        let home = self.home().path().to_owned();
        let root =
            self.root_file.as_ref().map(Location::path).filter(|file| !file.starts_with(&home));
        [home].into_iter().chain(root).collect()
    }

    /// What its clock says.
    pub fn clock(&self) -> Reading {
        self.clock.read()
    }

    /// The records that the time on `clock` calls for, after `state`.
    pub fn due(&self, state: &State, clock: &Reading) -> Vec<Body> {
        time::due(state, clock, self.last_written.get().copied())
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

    /// Follows [`Self::head`], but only when authority may have changed.
    pub fn watch_authority(&self) -> watch::Receiver<u64> {
        self.growth.authority.subscribe()
    }

    /// Hears of each durable record that may change an actor's pending requests, once readers see
    /// it. `None` stands for every actor. So does having lagged.
    pub fn watch_effects(&self) -> broadcast::Receiver<Option<Name>> {
        self.growth.effects.subscribe()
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

    fn empty_view(&self) -> View {
        View::empty(self.home.entry(Home::index))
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
        view.index = self.empty_view().index;
    }

    fn is_retired(&self) -> bool {
        self.retired.load(Ordering::Relaxed)
    }
}
