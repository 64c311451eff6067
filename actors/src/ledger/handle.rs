//! What an open ledger holds, and the questions that need no disk.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use tokio::sync::{broadcast, watch};

use super::growth::Growth;
use super::journal::Journal;
use super::key::CheckpointSigner;
use super::quota::Quotas;
use super::reserve::Reserve;
use super::storage::Storage;
use super::tenancy::{HomeLock, Location, OpenHome};
use super::view::View;
use super::{Assurance, Clock, Damage, Home, Limits, Payloads, ReplayProgress, Root, SecretKey};
use crate::model::records::Body;
use crate::model::time::{self, Reading};
use crate::model::{Name, State};

/// One world's ledger.
///
/// Locks are taken in this order: `writer`, `flushing`, `signer`, `view`. The first three are
/// held across the disk's work, so no async thread takes them. `view` never is.
pub struct Ledger {
    pub(super) home: OpenHome,
    pub(super) clock: Arc<dyn Clock>,
    pub(super) storage: Arc<dyn Storage>,
    pub(super) root: Arc<dyn Root>,
    /// The root's file, unless the root is the embedder's own.
    pub(super) root_file: Option<Location>,
    pub(super) limits: Limits,
    pub(super) progress: ReplayProgress,
    pub(super) payloads: Payloads,
    pub(super) quotas: Quotas,
    pub(super) reserve: Reserve,
    pub(super) writer: Mutex<WriteState>,
    pub(super) flushing: Mutex<()>,
    pub(super) signer: Mutex<Option<CheckpointSigner>>,
    /// The signer's key, for those who cannot wait for the root.
    pub(super) key: Mutex<Option<SecretKey>>,
    pub(super) view: RwLock<View>,
    /// When the last record was appended that was there at the start.
    pub(super) last_written: OnceLock<Timestamp>,
    pub(super) growth: Growth,
    pub(super) retired: AtomicBool,
}

/// What is needed to write, under the lock that orders all writes.
pub(super) struct WriteState {
    /// Absent once the ledger is closed.
    pub lock: Option<HomeLock>,
    /// Absent while the journal needs recovery, and for good once it is sealed.
    pub journal: Option<Journal>,
    /// Whether the last try to write failed.
    pub failing: bool,
}

impl Ledger {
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

    /// Hears of each durable record that may change an actor's pending requests or unresolved
    /// acts, once readers see it. `None` stands for every actor. So does having lagged.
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

    pub(super) fn empty_view(&self) -> View {
        View::empty(self.home.entry(Home::index))
    }

    pub(super) fn publish(&self, view: View) {
        let seq = view.head.seq;
        // The old view is dropped after the lock, since closing sled takes a while.
        let _old = std::mem::replace(&mut *self.view.write(), view);
        self.growth.announce_to_all(seq);
    }

    /// Closes sled, which handles that outlive the world would otherwise keep locked.
    pub(super) fn retire(&self) {
        let mut view = self.view.write();
        self.retired.store(true, Ordering::Relaxed);
        view.index = self.empty_view().index;
    }

    pub(super) fn is_retired(&self) -> bool {
        self.retired.load(Ordering::Relaxed)
    }
}
