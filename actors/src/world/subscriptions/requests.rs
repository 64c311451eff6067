//! Following the requests that await a decision.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::broadcast;

use super::stream::Follower;
use super::update::Update;
use crate::model::{EffectRef, Name, Refusal};
use crate::participants::SharedLedger;
use crate::views::{RequestInfo, Requests};

pub(super) struct PendingRequests {
    ledger: SharedLedger,
    requests: Arc<Requests>,
    /// The agents whose requests may have changed. Absent before the first snapshot.
    changes: Option<broadcast::Receiver<Option<Name>>>,
    /// What the subscriber has been told, by agent.
    told: HashMap<Name, HashMap<EffectRef, RequestInfo>>,
}

impl PendingRequests {
    pub fn new(ledger: SharedLedger, requests: Arc<Requests>) -> Self {
        Self { ledger, requests, changes: None, told: HashMap::new() }
    }

    async fn snapshot(&mut self) -> Result<Update<RequestInfo>, Refusal> {
        self.changes = Some(self.ledger.watch_effects());
        let pending = self.requests.pending().await?;
        self.told.clear();
        pending.iter().for_each(|request| self.note(request));
        Ok(Update::Snapshot(pending))
    }

    /// What is new of one agent's requests, or of everyone's.
    async fn news(&mut self, actor: Option<&Name>) -> Result<Vec<Update<RequestInfo>>, Refusal> {
        let mut before: HashMap<_, _> = match actor {
            Some(actor) => self.told.remove(actor).unwrap_or_default(),
            None => self.told.drain().flat_map(|(_, requests)| requests).collect(),
        };
        let mut changed = self.requests.unsummarised(actor);
        changed.retain_mut(|(now, _)| {
            let Some(old) = before.remove(&now.reference) else { return true };
            now.summary.clone_from(&old.summary);
            self.note(now);
            *now != old
        });
        let changed = self.requests.summarise(changed).await?;
        changed.iter().for_each(|request| self.note(request));
        let removed = before.into_keys().map(Update::Removed);
        Ok(removed.chain(changed.into_iter().map(Update::Changed)).collect())
    }

    fn note(&mut self, request: &RequestInfo) {
        let of_its_agent = self.told.entry(request.actor.clone()).or_default();
        of_its_agent.insert(request.reference, request.clone());
    }
}

impl Follower for PendingRequests {
    type Item = Update<RequestInfo>;

    async fn step(&mut self) -> Result<Option<Vec<Self::Item>>, Refusal> {
        let change = match &mut self.changes {
            Some(changes) => changes.recv().await.ok(),
            None => None,
        };
        Ok(Some(match change {
            Some(actor) => self.news(actor.as_ref()).await?,
            None => vec![self.snapshot().await?],
        }))
    }
}
