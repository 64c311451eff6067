//! The ledger as everyone but its writer has it: to read, and to store payloads in.

use std::ops::Deref;
use std::sync::Arc;

use jiff::Timestamp;
use stepin_host::sys::identity::Mark;
use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock, Semaphore};
use tokio::task::spawn_blocking;

use crate::ledger::Ledger;
use crate::model::records::Launch;
use crate::model::{AgentId, Code, Component, Digest, Recipe, Refusal};

/// Half of tokio's threads for blocking work, so that stalled readers leave some for all else.
const READERS: usize = 256;

/// A [`Ledger`] for async code. What is in memory can be looked at directly, and whatever touches
/// the disk goes through a method here, to a thread that may block.
#[derive(Clone)]
pub struct SharedLedger {
    ledger: Arc<Ledger>,
    readers: Arc<Semaphore>,
    /// Shared by each [`PayloadHold`], and held alone by a [`PayloadLock`].
    payloads: Arc<RwLock<()>>,
}

/// Keeps every payload from being deleted. A new one is stored under this, which is then kept until
/// the record that names it is durable.
pub(crate) struct PayloadHold {
    ledger: SharedLedger,
    _shared: OwnedRwLockReadGuard<()>,
}

/// The right to delete payloads. While it exists, none is stored.
pub(crate) struct PayloadLock {
    ledger: SharedLedger,
    _alone: OwnedRwLockWriteGuard<()>,
}

impl SharedLedger {
    pub(crate) fn new(ledger: Arc<Ledger>) -> Self {
        Self { ledger, readers: Arc::new(Semaphore::new(READERS)), payloads: Arc::default() }
    }

    /// The time, by the world's clock.
    pub fn now(&self) -> Timestamp {
        self.clock().now
    }

    /// The line between the world's people and its agents.
    pub fn mark(&self) -> Mark {
        // With no first record to read, the strictest line that this process itself passes.
        self.state(|state| {
            state.world.as_ref().map_or_else(Mark::for_new_world, |w| Mark::new(w.mark_threshold))
        })
    }

    /// How a run was launched.
    pub(crate) async fn recipe(&self, launch: &Launch) -> Result<Recipe, Refusal> {
        let hash = launch.command_hash;
        self.read(move |ledger| ledger.recipe_at(hash)).await
    }

    /// Runs `read` where it may block. It must change nothing, since its death is refused as such.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Ledger) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let turn = self.readers.clone().acquire_owned().await;
        self.read_at_once(move |ledger| {
            let _turn = turn;
            read(ledger)
        })
        .await
    }

    /// [`Self::read`], ahead of any readers that wait their turn.
    pub(crate) async fn read_at_once<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Ledger) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.on_disk(read, Code::ParticipantUnavailable, "the ledger's reader died").await
    }

    /// Runs `change` where it may block. Unlike a read, one that dies may have done something.
    pub(crate) async fn change<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Ledger) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.on_disk(change, Code::ParticipantIndeterminate, "the work on the disk died").await
    }

    /// A person's or an agent's stored words, unless they have been deleted.
    pub(crate) async fn text(&self, hash: Option<Digest>) -> Option<String> {
        let hash = hash?;
        String::from_utf8(self.read(move |ledger| ledger.payloads().get(hash)).await.ok()?).ok()
    }

    pub(crate) async fn hold_payloads(&self) -> PayloadHold {
        PayloadHold { _shared: self.payloads.clone().read_owned().await, ledger: self.clone() }
    }

    pub(crate) async fn lock_payloads(&self) -> PayloadLock {
        PayloadLock { _alone: self.payloads.clone().write_owned().await, ledger: self.clone() }
    }

    /// Runs `put` where it may block. A payload that no record names means nothing, so one whose
    /// storing dies has changed nothing either.
    async fn store(
        &self,
        put: impl FnOnce(&Ledger) -> Result<Digest, Refusal> + Send + 'static,
    ) -> Result<Digest, Refusal> {
        self.read(put).await
    }

    /// Runs `work` where it may block. `code` and `message` are the refusal if it dies.
    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Ledger) -> Result<T, Refusal> + Send + 'static,
        code: Code,
        message: &str,
    ) -> Result<T, Refusal> {
        let ledger = self.ledger.clone();
        let died = |_| Err(Refusal::new(code, message).by(Component::Receipts));
        spawn_blocking(move || work(&ledger)).await.unwrap_or_else(died)
    }
}

impl Deref for SharedLedger {
    type Target = Ledger;

    fn deref(&self) -> &Ledger {
        &self.ledger
    }
}

impl PayloadHold {
    /// Stores a person's payload durably.
    pub async fn put(&self, bytes: Vec<u8>) -> Result<Digest, Refusal> {
        self.ledger.store(move |ledger| ledger.put(&bytes)).await
    }

    /// Stores an agent's payload durably, within its quota.
    pub async fn put_for_agent(&self, agent: &AgentId, bytes: Vec<u8>) -> Result<Digest, Refusal> {
        let agent = agent.clone();
        self.ledger.store(move |ledger| ledger.put_for_agent(&agent, &bytes)).await
    }
}

impl PayloadLock {
    /// Deletes payloads whose deletion is on record.
    pub async fn delete(&self, hashes: Vec<Digest>) -> Result<(), Refusal> {
        let left = |error| {
            let message = "some files may be left, which `stepin prune` takes";
            Refusal::new(Code::ParticipantIndeterminate, message).with_detail(error)
        };
        self.ledger.change(move |ledger| ledger.payloads().delete(&hashes).map_err(left)).await
    }
}
