//! Looking after the evidence: exporting it, deleting payloads, and repairing a sealed world.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Connection, Context};
use crate::ledger::{Ledger, Query, RepairPlan};
use crate::model::commands::{Forget, IfNeeded};
use crate::model::records::{Body, Checkpoint};
use crate::model::{Code, Digest, PeerId, RecordId, Ref, Refusal, Unknown};

/// What a deletion of payloads came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Forgotten {
    /// How many were deleted.
    pub deleted: u64,
    /// How many were old enough, but are still needed.
    pub kept: u64,
}

/// When each payload that is not on record as deleted was last named.
#[derive(Default)]
struct Mentions {
    last: HashMap<Digest, Timestamp>,
    forgotten: HashSet<Digest>,
    /// The last repair, which may have set aside the only records that name some payloads.
    repaired: Option<Timestamp>,
    /// The latest time of any record so far. One that follows it is no older, whatever its clock said.
    latest: Timestamp,
    through: u64,
}

impl Mentions {
    /// Whether any record, set aside or not, may have named this payload after `cutoff`.
    fn is_recent(&self, hash: &Digest, cutoff: Timestamp) -> bool {
        let aside = self.repaired.filter(|_| !self.forgotten.contains(hash));
        self.last.get(hash).copied().or(aside).is_some_and(|at| at > cutoff)
    }

    fn catch_up(mut self, ledger: &Ledger) -> Result<Self, Refusal> {
        loop {
            let page = ledger
                .records(&Query::newest().after(RecordId(self.through)).limit(Query::MAX_PAGE))?;
            for record in page.items {
                self.latest = self.latest.max(record.at);
                self.last
                    .extend(record.body.payloads().into_iter().map(|hash| (hash, self.latest)));
                match &*record.body {
                    Body::PayloadsForgotten(gone) => {
                        gone.payload_hashes.iter().for_each(|hash| _ = self.last.remove(hash));
                        self.forgotten.extend(&gone.payload_hashes);
                    }
                    Body::WorldRepaired(_) => {
                        self.repaired = Some(self.latest);
                        self.forgotten.clear();
                    }
                    _ => {}
                }
                self.through = record.seq;
            }
            if !page.more {
                return Ok(self);
            }
        }
    }
}

impl Context {
    /// Writes an export into `directory`, and gives the checkpoint that it ends at.
    pub async fn export(&self, directory: PathBuf) -> Result<Checkpoint, Refusal> {
        let gate = self.payload_gate.clone().read_owned().await;
        self.read(move |ledger| (gate, ledger.export(&directory)).1).await
    }

    /// Deletes the payload with this hash, or those of the effect with this reference.
    pub async fn forget(
        self: &Arc<Self>,
        person: &Connection,
        what: &str,
    ) -> Result<Forgotten, Refusal> {
        let mut hashes = match what.parse::<Digest>() {
            Ok(hash) => vec![hash],
            Err(_) => self
                .story(what.parse::<Ref>()?)
                .await?
                .records
                .iter()
                .flat_map(|record| record.body.payloads())
                .collect(),
        };
        hashes.sort_unstable();
        hashes.dedup();
        let peer = person.peer().await?;
        let context = self.clone();
        self.see_through(async move {
            let _gate = context.payload_gate.write().await;
            let present = move |ledger: &Ledger| {
                // One that was lost by accident can be put on record as gone, so that the ledger
                // verifies.
                let named = if hashes.iter().any(|hash| !ledger.payloads().holds(*hash)) {
                    Mentions::default().catch_up(ledger)?.last
                } else {
                    HashMap::new()
                };
                hashes.retain(|hash| ledger.payloads().holds(*hash) || named.contains_key(hash));
                Ok(hashes)
            };
            match context.read(present).await? {
                hashes if hashes.is_empty() => {
                    Err(Refusal::new(Code::PayloadMissing, "no payload is stored under that"))
                }
                hashes => context.delete(peer, hashes, IfNeeded::Refuse).await,
            }
        })
        .await
    }

    /// Deletes each payload that no record has named for `age`, unless something live needs it.
    pub async fn prune(
        self: &Arc<Self>,
        person: &Connection,
        age: Duration,
    ) -> Result<Forgotten, Refusal> {
        let peer = person.peer().await?;
        let context = self.clone();
        let cutoff = self.now().checked_sub(age).unwrap_or(Timestamp::MIN);
        // The long read comes first, so that agents are held up only for what arrived meanwhile.
        let mentions = self.read(|ledger| Mentions::default().catch_up(ledger)).await?;
        self.see_through(async move {
            let _gate = context.payload_gate.write().await;
            let old = move |ledger: &Ledger| {
                ledger.ensure_recovered()?;
                let mentions = mentions.catch_up(ledger)?;
                let mut stored = ledger.payloads().all()?;
                stored.retain(|hash| !mentions.is_recent(hash, cutoff));
                Ok(stored)
            };
            context.delete(peer, context.read(old).await?, IfNeeded::Skip).await
        })
        .await
    }

    /// Leaves a sealed world for a new generation.
    pub async fn repair(self: &Arc<Self>, person: &Connection) -> Result<RepairPlan, Refusal> {
        let peer = person.peer().await?;
        let context = self.clone();
        self.see_through(async move {
            let _gate = context.payload_gate.write().await;
            let writer = context.ledger_writer.clone();
            let plan = context.change(move |_| writer.lock().repair()).await?;
            let desks = context.desks.all();
            // Each host orders acts by `seq`, which may have gone back, so each needs a new link.
            // That also records what was seen while the ledger was sealed, and holds the latch.
            for desk in &desks {
                desk.sight.send_modify(|sight| (sight.reported, sight.linked) = (false, false));
                context.replace_terminal(&desk.launch.worker, Some(desk.clone())).await;
            }
            // The record of a deletion may be among those that were set aside.
            let gone = |ledger: &Ledger| {
                let named = Mentions::default().catch_up(ledger)?.last.into_keys();
                Ok(named.filter(|hash| !ledger.payloads().holds(*hash)).collect())
            };
            if let Err(refusal) =
                async { context.delete(peer, context.read(gone).await?, IfNeeded::Record).await }
                    .await
            {
                tracing::warn!(%refusal, "missing payloads were not recorded");
            }
            for desk in desks {
                desk.sees(context.deadlines.witness, |sight| sight.reported).await;
            }
            Ok(plan)
        })
        .await
    }

    /// Records the deletion, and then makes it. The caller holds the payload gate.
    async fn delete(
        &self,
        peer: PeerId,
        hashes: Vec<Digest>,
        if_needed: IfNeeded,
    ) -> Result<Forgotten, Refusal> {
        let asked = hashes.len() as u64;
        let unresolved = match if_needed {
            IfNeeded::Record => HashSet::new(),
            IfNeeded::Refuse | IfNeeded::Skip => self.read(Ledger::unresolved_payloads).await?,
        };
        self.commit_then(Forget { peer, hashes, if_needed, unresolved }, async |hashes| {
            let deleted = hashes.len() as u64;
            let left = |error| {
                let message = "some files may be left, which `stepin prune` takes";
                Refusal::new(Code::ParticipantIndeterminate, message).with_detail(error)
            };
            let removed =
                self.change(move |ledger| ledger.payloads().delete(&hashes).map_err(left)).await;
            removed.map_err(|refusal| Unknown::after("the deletion is recorded", refusal))?;
            Ok(Forgotten { deleted, kept: asked - deleted })
        })
        .await
    }
}
