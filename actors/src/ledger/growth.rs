//! Tells those who wait that the ledger has grown.
//!
//! Most wait for news of one actor, and there can be thousands. So that an append does not wake
//! them all, each actor is hashed to one of many channels.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;
use tokio::sync::{broadcast, watch};

use crate::model::records::{Body, CallEnded, CallOutcome};
use crate::model::{Name, Side};

const CHANNELS: usize = 512;
const EFFECT_CHANGES_QUEUED: usize = 256;

pub(super) struct Growth {
    head: watch::Sender<u64>,
    pub authority: watch::Sender<u64>,
    pub effects: broadcast::Sender<Option<Name>>,
    by_actor: Vec<watch::Sender<u64>>,
    hasher: RandomState,
}

impl Growth {
    pub fn new() -> Self {
        let by_actor = (0..CHANNELS).map(|_| watch::Sender::new(0)).collect();
        let [head, authority] = [0; 2].map(watch::Sender::new);
        let effects = broadcast::Sender::new(EFFECT_CHANGES_QUEUED);
        Self { head, authority, effects, by_actor, hasher: RandomState::default() }
    }

    pub fn head(&self) -> u64 {
        *self.head.borrow()
    }

    pub fn watch(&self, actor: Option<&Name>) -> watch::Receiver<u64> {
        actor.map_or(&self.head, |actor| self.channel(actor)).subscribe()
    }

    /// Announces `records`, the last of which is `head`.
    pub fn announce(&self, head: u64, records: &[Arc<Body>]) {
        if records.iter().any(|record| record.changes_authority()) {
            return self.announce_to_all(head);
        }
        advance(&self.head, head);
        for record in records {
            let subject = record.subject();
            if let Some(actor) = subject.worker {
                advance(self.channel(actor), head);
            }
            // A worker's removal withdraws its requests, and the clock moves everyone's deadlines,
            // so only an intervention or a call is sure to change none.
            if subject.story.is_none_or(|(side, _)| side == Side::Effect)
                || changes_unresolved(record)
            {
                let _ = self.effects.send(subject.worker.cloned());
            }
        }
    }

    pub fn announce_to_all(&self, head: u64) {
        for channel in [&self.head, &self.authority].into_iter().chain(&self.by_actor) {
            advance(channel, head);
        }
        let _ = self.effects.send(None);
    }

    fn channel(&self, actor: &Name) -> &watch::Sender<u64> {
        &self.by_actor[self.hasher.hash_one(actor) as usize % CHANNELS]
    }
}

/// Whether a record of an intervention or a call changes the unresolved list. An intervention gets
/// onto that with no record, as its bracket ends.
fn changes_unresolved(record: &Body) -> bool {
    matches!(
        record,
        Body::InterventionAcknowledgement(_)
            | Body::CallAcknowledgement(_)
            | Body::CallEnded(CallEnded { outcome: CallOutcome::Unknown, .. })
    )
}

/// Most channels have nobody to wake, and then this costs only the store.
fn advance(channel: &watch::Sender<u64>, head: u64) {
    channel.send_if_modified(|latest| {
        *latest = head;
        !channel.is_closed()
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::records::{Attester, GrantExpired, InterventionOutcome, Invocation, Verdict};
    use crate::model::{EffectRef, GrantRef, InterventionRef};

    #[test]
    fn watchers_of_effects_hear_of_effects_and_authority_but_not_of_interventions() {
        let growth = Growth::new();
        let mut changes = growth.effects.subscribe();
        let [typist, asker, invocation_id] =
            ["typist", "asker", "id"].map(|it| Name::new(it).unwrap());
        let applied = Verdict::Applied(Attester::Host);
        let effect_ref = EffectRef::mint(1, 1);
        let records = [
            Body::InterventionOutcome(InterventionOutcome::new(
                InterventionRef::mint(1, 1),
                typist,
                applied,
            )),
            Body::EffectOverdue(Invocation { effect_ref, actor: asker.clone(), invocation_id }),
            Body::GrantExpired(GrantExpired { grant_ref: GrantRef::mint(1) }),
        ];
        (1..).zip(records).for_each(|(seq, record)| growth.announce(seq, &[Arc::new(record)]));
        let heard: Vec<_> = std::iter::from_fn(|| changes.try_recv().ok()).collect();
        assert_eq!(heard, [Some(asker), None]);
    }
}
