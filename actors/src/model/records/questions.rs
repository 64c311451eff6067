//! What the ledger and the state ask of every record, answered once for each kind.

use super::{
    AuthorityRecord, Body, Boot, CallAcknowledgement, CallEnded, CallName, CallRecord,
    EffectAttempt, EffectDecision, EffectLapse, EffectReceipt, EffectReconciliation, EffectRecord,
    EffectRequest, EffectVote, Group, InterventionRecord, Invocation, Launch, StorageRecord,
    WorkerRecord, WorldRecord,
};
use crate::model::class::Class;
use crate::model::{Digest, InterventionRef, Key, Name, Ref, Side};

/// Whom and what a record concerns: all that the indexes know of it. Who asked is never part of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Concern<'a> {
    /// The worker or actor.
    pub worker: Option<&'a Name>,
    /// For a record that the agent can read, on which side, and in which story.
    pub story: Option<(Side, Ref)>,
    /// Whether it adds to a story that an earlier record began.
    pub follows: bool,
    /// The caller's id that it binds.
    pub id: Option<&'a Name>,
}

impl<'a> Concern<'a> {
    fn worker(worker: &'a Name) -> Self {
        Self { worker: Some(worker), ..Self::default() }
    }

    fn follows(worker: &'a Name, side: Side, reference: Ref) -> Self {
        Self { worker: Some(worker), story: Some((side, reference)), follows: true, id: None }
    }

    fn leading(self, id: Option<&'a Name>) -> Self {
        Self { follows: false, id, ..self }
    }

    /// The story that the record is part of.
    pub fn reference(&self) -> Option<Ref> {
        self.story.map(|(_, reference)| reference)
    }

    /// The key of the caller's id that the record binds.
    pub fn id_key(&self) -> Option<Key> {
        Some(Key::Id(self.story?.0, self.worker?.clone(), self.id?.clone()))
    }
}

impl Body {
    /// Whom and what the record concerns.
    pub fn subject(&self) -> Concern<'_> {
        match self.group() {
            Group::World(_) | Group::Storage(_) => Concern::default(),
            Group::Worker(record) => Concern::worker(record.worker()),
            Group::Intervention(record) => record.subject(),
            Group::Effect(record) => record.subject(),
            Group::Call(record) => record.subject(),
            Group::Authority(record) => Concern { worker: record.worker(), ..Concern::default() },
        }
    }

    /// The keys under which the record is found.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        let subject = self.subject();
        let run = self.launch().map(|launch| Key::Run(launch.worker.clone()));
        [subject.reference().map(Key::Ref), subject.id_key(), run].into_iter().flatten()
    }

    /// The effect that this record is about.
    pub fn invocation(&self) -> Option<&Invocation> {
        self.of_effect().map(EffectRecord::invocation)
    }

    /// The act that this record is the attempt of.
    pub fn attempt(&self) -> Option<Ref> {
        let is_attempt = match self.group() {
            Group::Intervention(record) => matches!(record, InterventionRecord::Attempt(_)),
            Group::Effect(record) => matches!(record, EffectRecord::Attempt(_)),
            Group::World(_) | Group::Storage(_) | Group::Worker(_) => false,
            Group::Call(_) | Group::Authority(_) => false,
        };
        is_attempt.then(|| self.subject().reference())?
    }

    /// The payloads that the record names, and that must be kept unless a person forgets them.
    pub fn payloads(&self) -> Vec<Digest> {
        use {AuthorityRecord as A, EffectRecord as E, InterventionRecord as I};
        use {CallRecord as C, WorldRecord as W};
        match self.group() {
            Group::Worker(record) => Vec::from_iter(record.launch().map(|it| it.command_hash)),
            Group::Effect(E::Request(it)) => {
                [it.payload_hash].into_iter().chain(it.claim_hash).collect()
            }
            Group::Effect(E::Decision(it)) => Vec::from_iter(it.reason_hash),
            Group::Effect(E::Receipt(it) | E::Observation(it)) => Vec::from_iter(it.result_hash),
            Group::Effect(E::Reconciliation(it)) => vec![it.reason_hash],
            Group::Call(C::Made(it)) => Vec::from_iter(it.payload_hash),
            Group::Authority(A::Granted(it)) => vec![it.scope_hash],
            Group::Authority(A::Frozen(it)) => Vec::from_iter(it.changed_hash),
            Group::World(W::Created(_) | W::Repaired(_) | W::Upgraded(_) | W::ClockChanged(_))
            | Group::Storage(
                StorageRecord::TailSetAside(_) | StorageRecord::PayloadsForgotten(_),
            )
            | Group::Intervention(I::Attempt(_) | I::Outcome(_))
            | Group::Intervention(I::Observation(_) | I::Acknowledgement(_))
            | Group::Effect(E::Vote(_) | E::Lapse(_) | E::Attempt(_) | E::Overdue(_))
            | Group::Call(C::Ended(_) | C::Acknowledgement(_) | C::Gap(_))
            | Group::Authority(A::ModeSet(_) | A::Revoked(_) | A::GrantExpired(_))
            | Group::Authority(A::Thawed(_) | A::Green(_) | A::Enrolment(_)) => Vec::new(),
        }
    }

    /// Whether the root must hold the record before anything goes ahead on it. Losing such a
    /// record could let an id run twice, or bring back authority.
    pub fn needs_root(&self) -> bool {
        use {EffectRecord as E, InterventionRecord as I};
        match self.group() {
            Group::Intervention(I::Attempt(attempt)) => attempt.caller_id.is_some(),
            Group::Effect(E::Attempt(_) | E::Reconciliation(_)) | Group::Authority(_) => true,
            Group::Intervention(I::Outcome(_) | I::Observation(_) | I::Acknowledgement(_))
            | Group::Effect(E::Request(_) | E::Vote(_) | E::Decision(_) | E::Lapse(_))
            | Group::Effect(E::Receipt(_) | E::Overdue(_) | E::Observation(_))
            | Group::World(_)
            | Group::Storage(_)
            | Group::Call(_)
            | Group::Worker(_) => false,
        }
    }

    /// The payload and the class of the agent's act that the record begins.
    pub fn asked(&self) -> Option<(Digest, Class)> {
        match self {
            Self::EffectRequest(request) => Some((request.payload_hash, request.class)),
            Self::CallMade(made) => Some((made.payload_hash?, made.class)),
            _ => None,
        }
    }

    /// Whether the record begins a tool call, gated or not.
    pub fn is_tool_call(&self) -> bool {
        matches!(
            self,
            Self::CallMade(_) | Self::EffectRequest(EffectRequest { tool_call: true, .. })
        )
    }

    /// Whether the record changes who may decide.
    pub fn changes_authority(&self) -> bool {
        matches!(self.group(), Group::Authority(_))
    }

    /// The record as an effect's, if it is one's.
    pub(crate) fn of_effect(&self) -> Option<EffectRecord<'_>> {
        if let Group::Effect(record) = self.group() { Some(record) } else { None }
    }

    /// The run that the record begins.
    pub(crate) fn launch(&self) -> Option<&Launch> {
        if let Group::Worker(record) = self.group() { record.launch() } else { None }
    }

    /// How the clock stood, if the record sets a deadline by it or tells of its change.
    pub(crate) fn boot(&self) -> Option<&Boot> {
        use {AuthorityRecord as A, EffectRecord as E, WorldRecord as W};
        match self.group() {
            Group::World(W::ClockChanged(changed)) => Some(&changed.boot),
            Group::Effect(E::Request(request)) => request.boot.as_ref(),
            Group::Authority(A::Granted(granted)) => granted.boot.as_ref(),
            Group::World(W::Created(_) | W::Repaired(_) | W::Upgraded(_))
            | Group::Effect(E::Vote(_) | E::Decision(_) | E::Lapse(_) | E::Attempt(_))
            | Group::Effect(
                E::Receipt(_) | E::Overdue(_) | E::Observation(_) | E::Reconciliation(_),
            )
            | Group::Authority(A::ModeSet(_) | A::Revoked(_) | A::GrantExpired(_))
            | Group::Authority(A::Frozen(_) | A::Thawed(_) | A::Green(_) | A::Enrolment(_))
            | Group::Storage(_)
            | Group::Worker(_)
            | Group::Call(_)
            | Group::Intervention(_) => None,
        }
    }
}

impl<'a> WorkerRecord<'a> {
    fn worker(self) -> &'a Name {
        match self {
            Self::StartAttempt(attempt) => &attempt.launch.worker,
            Self::Started(launch) => &launch.worker,
            Self::Conversation(said) => &said.worker,
            Self::Ended(ended) => &ended.worker,
            Self::Removed(removed) => &removed.worker,
        }
    }

    fn launch(self) -> Option<&'a Launch> {
        match self {
            Self::StartAttempt(attempt) => Some(&attempt.launch),
            Self::Started(launch) => Some(launch),
            Self::Conversation(_) | Self::Ended(_) | Self::Removed(_) => None,
        }
    }
}

impl<'a> InterventionRecord<'a> {
    pub(crate) fn subject(self) -> Concern<'a> {
        let follows = |worker, reference: InterventionRef| {
            Concern::follows(worker, Side::Intervention, reference.into())
        };
        match self {
            Self::Attempt(it) => {
                follows(&it.target_actor, it.intervention_ref).leading(it.caller_id.as_ref())
            }
            Self::Outcome(it) => follows(&it.target_actor, it.intervention_ref),
            Self::Observation(it) => follows(&it.target_actor, it.intervention_ref),
            Self::Acknowledgement(it) => follows(&it.target_actor, it.intervention_ref),
        }
    }
}

impl<'a> EffectRecord<'a> {
    /// The effect that it is about.
    pub fn invocation(self) -> &'a Invocation {
        match self {
            Self::Request(EffectRequest { of, .. })
            | Self::Vote(EffectVote { of, .. })
            | Self::Decision(EffectDecision { of, .. })
            | Self::Lapse(EffectLapse { of, .. })
            | Self::Attempt(EffectAttempt { of, .. })
            | Self::Receipt(EffectReceipt { of, .. })
            | Self::Overdue(of)
            | Self::Observation(EffectReceipt { of, .. })
            | Self::Reconciliation(EffectReconciliation { of, .. }) => of,
        }
    }

    fn subject(self) -> Concern<'a> {
        let of = self.invocation();
        let follows = Concern::follows(&of.actor, Side::Effect, of.effect_ref.into());
        match self {
            Self::Request(_) => follows.leading(Some(&of.invocation_id)),
            Self::Attempt(attempt) => Concern { id: attempt.spent_as.as_ref(), ..follows },
            Self::Vote(_)
            | Self::Decision(_)
            | Self::Lapse(_)
            | Self::Receipt(_)
            | Self::Overdue(_)
            | Self::Observation(_)
            | Self::Reconciliation(_) => follows,
        }
    }
}

impl<'a> CallRecord<'a> {
    fn subject(self) -> Concern<'a> {
        let follows =
            |of: &'a CallName| Concern::follows(&of.actor, Side::Call, of.call_ref.into());
        match self {
            Self::Made(made) => follows(&made.of).leading(Some(&made.of.call_id)),
            Self::Ended(CallEnded { of, .. })
            | Self::Acknowledgement(CallAcknowledgement { of, .. }) => follows(of),
            Self::Gap(gap) => Concern::worker(&gap.actor),
        }
    }
}

impl<'a> AuthorityRecord<'a> {
    /// The one worker that it is about, if it is not about the whole world.
    fn worker(self) -> Option<&'a Name> {
        match self {
            Self::Frozen(latch) | Self::Thawed(latch) => latch.worker.as_ref(),
            Self::ModeSet(_)
            | Self::Granted(_)
            | Self::Revoked(_)
            | Self::GrantExpired(_)
            | Self::Green(_)
            | Self::Enrolment(_) => None,
        }
    }
}
