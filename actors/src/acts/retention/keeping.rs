//! The steps of an export, a deletion and a repair.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;

use super::mentions::Mentions;
use crate::ledger::{Ledger, RepairPlan};
use crate::model::commands::{Forget, IfNeeded};
use crate::model::records::Checkpoint;
use crate::model::{Code, Digest, Refusal, Unknown};
use crate::otp::Work;
use crate::participants::peers::Peer;
use crate::participants::receipts::Receipts;
use crate::participants::shared_ledger::PayloadLock;
use crate::participants::terminal::Terminals;
use crate::participants::{Coordinator, Deadlines, PersonConnection, SharedLedger, WorkerList};
use crate::views::Stories;

/// What a deletion of payloads came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Forgotten {
    /// How many were deleted.
    pub deleted: u64,
    /// How many were old enough, but are still needed.
    pub kept: u64,
}

/// Exports, deletes and repairs.
pub struct Retention {
    pub(crate) coordinator: Arc<Coordinator>,
    pub(crate) receipts: Receipts,
    pub(crate) terminals: Terminals,
    pub(crate) workers: WorkerList,
    pub(crate) stories: Arc<Stories>,
    pub(crate) ledger: SharedLedger,
    pub(crate) work: Work,
    pub(crate) deadlines: Deadlines,
}

impl Retention {
    /// Writes an export that appears in `directory` whole and durable, or not at all, and gives the
    /// checkpoint that it ends at.
    pub async fn export(&self, directory: PathBuf) -> Result<Checkpoint, Refusal> {
        // Until it is published, whatever is left of a draft is deleted, so its death changes
        // nothing.
        let draft = self.ledger.read(move |ledger| ledger.draft_export(&directory)).await?;
        let (path, mut draft) = (draft.path().to_owned(), DropAside(Some(draft)));
        let payloads = self.ledger.hold_payloads().await;
        let written = self
            .ledger
            .read(move |ledger| {
                let _held = payloads;
                ledger.export(&path)
            })
            .await;
        let draft = draft.0.take();
        let publish = move |_: &Ledger| {
            let checkpoint = written?;
            draft.map_or(Ok(()), |draft| draft.publish())?;
            Ok(checkpoint)
        };
        self.ledger.change(publish).await
    }

    /// Deletes the payload with this hash, or those of the effect with this reference.
    pub async fn forget(
        self: &Arc<Self>,
        person: &PersonConnection,
        what: &str,
    ) -> Result<Forgotten, Refusal> {
        let mut hashes = match what.parse::<Digest>() {
            Ok(hash) => vec![hash],
            Err(_) => {
                let records = self.stories.get(what.parse()?).await?.records;
                records.iter().flat_map(|record| record.body.payloads()).collect()
            }
        };
        hashes.sort_unstable();
        hashes.dedup();
        let present = move |ledger: &Ledger| {
            // One that was lost by accident can be put on record as gone, so that the ledger
            // verifies.
            let named = if hashes.iter().any(|hash| !ledger.payloads().holds(*hash)) {
                Mentions::default().catch_up(ledger)?.last
            } else {
                HashMap::new()
            };
            hashes.retain(|hash| ledger.payloads().holds(*hash) || named.contains_key(hash));
            let missing = || Refusal::new(Code::PayloadMissing, "no payload is stored under that");
            Some(hashes).filter(|hashes| !hashes.is_empty()).ok_or_else(missing)
        };
        self.delete_chosen(person.peer().await?, present, IfNeeded::Refuse).await
    }

    /// Deletes each payload that no record has named for `age`, unless something live needs it.
    pub async fn prune(
        self: &Arc<Self>,
        person: &PersonConnection,
        age: Duration,
    ) -> Result<Forgotten, Refusal> {
        let peer = person.peer().await?;
        let cutoff = self.ledger.now().checked_sub(age).unwrap_or(Timestamp::MIN);
        // The long read comes first, so that agents are held up only for what arrived meanwhile.
        let mentions = self.ledger.read(|ledger| Mentions::default().catch_up(ledger)).await?;
        let old = move |ledger: &Ledger| {
            ledger.ensure_recovered()?;
            let mentions = mentions.catch_up(ledger)?;
            let mut stored = ledger.payloads().all()?;
            stored.retain(|hash| !mentions.is_recent(hash, cutoff));
            Ok(stored)
        };
        self.delete_chosen(peer, old, IfNeeded::Skip).await
    }

    /// Leaves a sealed world for a new generation.
    pub async fn repair(
        self: &Arc<Self>,
        person: &PersonConnection,
    ) -> Result<RepairPlan, Refusal> {
        let (peer, this) = (person.peer().await?, self.clone());
        let repair = async move {
            let payloads = this.ledger.lock_payloads().await;
            let plan = this.receipts.repair().await?;
            let workers = this.workers.all();
            // Each host orders acts by `seq`, which may have gone back, so each needs a new link.
            // That also records what was seen while the ledger was sealed, and holds the latch.
            for worker in &workers {
                this.terminals.renew(worker).await;
            }
            // The record of a deletion may be among those that were set aside.
            let gone = |ledger: &Ledger| {
                let named = Mentions::default().catch_up(ledger)?.last.into_keys();
                Ok(named.filter(|hash| !ledger.payloads().holds(*hash)).collect())
            };
            if let Err(refusal) = this.delete(&peer, &payloads, gone, IfNeeded::Record).await {
                tracing::warn!(%refusal, "missing payloads were not recorded");
            }
            for worker in workers {
                worker.until(this.deadlines.witness, |status| status.offered).await;
            }
            Ok(plan)
        };
        self.work.see_through(repair).await
    }

    /// [`Self::delete`], to its end even if the caller goes away.
    async fn delete_chosen(
        self: &Arc<Self>,
        peer: Peer,
        choose: impl FnOnce(&Ledger) -> Result<Vec<Digest>, Refusal> + Send + 'static,
        if_needed: IfNeeded,
    ) -> Result<Forgotten, Refusal> {
        let this = self.clone();
        let delete = async move {
            this.delete(&peer, &this.ledger.lock_payloads().await, choose, if_needed).await
        };
        self.work.see_through(delete).await
    }

    /// Records the deletion of the payloads that `choose` gives, and then makes it.
    async fn delete(
        &self,
        peer: &Peer,
        payloads: &PayloadLock,
        choose: impl FnOnce(&Ledger) -> Result<Vec<Digest>, Refusal> + Send + 'static,
        if_needed: IfNeeded,
    ) -> Result<Forgotten, Refusal> {
        let hashes = self.ledger.read(choose).await?;
        let asked = hashes.len() as u64;
        let unresolved = match if_needed {
            IfNeeded::Record => HashSet::new(),
            IfNeeded::Refuse | IfNeeded::Skip => {
                self.ledger.read(Ledger::unresolved_payloads).await?
            }
        };
        let forget = Forget { peer: peer.id, hashes, if_needed, unresolved };
        let delete = async |hashes: Vec<Digest>| {
            let deleted = hashes.len() as u64;
            let removed = payloads.delete(hashes).await;
            removed.map_err(|refusal| Unknown::after("the deletion is recorded", refusal))?;
            Ok(Forgotten { deleted, kept: asked - deleted })
        };
        self.coordinator.commit_then(peer, forget, delete).await
    }
}

/// Holds what blocks when it is dropped, and drops it on a thread that may.
struct DropAside<T: Send + 'static>(Option<T>);

impl<T: Send + 'static> Drop for DropAside<T> {
    fn drop(&mut self) {
        if let (Some(value), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            runtime.spawn_blocking(move || drop(value));
        }
    }
}
