//! Every kind of record. They are typed, so no caller can forge a member.

mod authority;
mod effect;
mod intervention;
mod outcome;
mod worker;
mod world;

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

pub use self::authority::*;
pub use self::effect::*;
pub use self::intervention::*;
pub use self::outcome::*;
pub use self::worker::*;
pub use self::world::*;
use super::{Digest, Key, Name, RecordId, Ref, Side};

/// A record in the ledger.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Its place, from 1 and without gaps.
    pub seq: u64,
    /// When it was appended.
    pub at: Timestamp,
    /// What it says.
    pub body: Arc<Body>,
    /// The stored line, without its newline.
    pub line: String,
}

impl Record {
    /// Its id, which is also a cursor.
    pub fn id(&self) -> RecordId {
        RecordId(self.seq)
    }
}

macro_rules! kinds {
    ($($kind:literal $variant:ident($type:ty))*) => {
        /// What a record says, without the members that the ledger adds.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(tag = "kind")]
        #[non_exhaustive]
        pub enum Body {
            $(#[doc = concat!("`", $kind, "`")] #[serde(rename = $kind)] $variant($type),)*
        }

        impl Body {
            /// Every `kind`.
            pub const KINDS: &[&str] = &[$($kind),*];

            /// The record's `kind`.
            pub fn kind(&self) -> &'static str {
                match self { $(Self::$variant(_) => $kind),* }
            }

            /// Reads the members of a record, if its kind is known.
            pub(crate) fn parse(kind: &str, json: &str) -> Option<serde_json::Result<Self>> {
                match kind {
                    $($kind => Some(serde_json::from_str(json).map(Self::$variant)),)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    "world-created@1" WorldCreated(WorldCreated)
    "world-repaired@1" WorldRepaired(WorldRepaired)
    "world-upgraded@1" WorldUpgraded(WorldUpgraded)
    "world-clock@1" ClockChanged(ClockChanged)
    "ledger-tail-set-aside@1" TailSetAside(SetAside)
    "payloads-forgotten@1" PayloadsForgotten(PayloadsForgotten)
    "worker-start-attempt@1" WorkerStartAttempt(WorkerStartAttempt)
    "worker-started@1" WorkerStarted(Launch)
    "worker-ended@1" WorkerEnded(WorkerEnded)
    "worker-removed@1" WorkerRemoved(WorkerRemoved)
    "terminal-intervention-attempt@1" InterventionAttempt(InterventionAttempt)
    "terminal-intervention-outcome@1" InterventionOutcome(InterventionOutcome)
    "terminal-intervention-observation@1" InterventionObservation(InterventionObservation)
    "terminal-intervention-acknowledgement@1" InterventionAcknowledgement(InterventionAcknowledgement)
    "capability-effect-request@1" EffectRequest(EffectRequest)
    "capability-effect-vote@1" EffectVote(EffectVote)
    "capability-effect-decision@1" EffectDecision(EffectDecision)
    "capability-effect-lapse@1" EffectLapse(EffectLapse)
    "capability-effect-attempt@1" EffectAttempt(EffectAttempt)
    "capability-effect-receipt@1" EffectReceipt(EffectReceipt)
    "capability-effect-overdue@1" EffectOverdue(Invocation)
    "capability-effect-observation@1" EffectObservation(EffectReceipt)
    "capability-effect-reconciliation@1" EffectReconciliation(EffectReconciliation)
    "authority-mode@1" ModeSet(ModeSet)
    "authority-grant@1" Granted(Granted)
    "authority-revocation@1" Revoked(Revoked)
    "authority-expiry@1" GrantExpired(GrantExpired)
    "authority-freeze@1" Frozen(Latch)
    "authority-thaw@1" Thawed(Latch)
    "authority-green@1" Green(Signal)
    "authority-enrolment@1" Enrolment(Enrolment)
}

/// Whom and what a record concerns: all that the indexes know of it. Who asked is never part of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subject<'a> {
    /// The worker or actor.
    pub worker: Option<&'a Name>,
    /// For a record that the agent can read, on which side, and in which story.
    pub story: Option<(Side, Ref)>,
    /// Whether it adds to a story that an earlier record began.
    pub follows: bool,
    /// The caller's id that it binds.
    pub id: Option<&'a Name>,
}

impl<'a> Subject<'a> {
    fn worker(worker: &'a Name) -> Self {
        Self { worker: Some(worker), ..Self::default() }
    }

    fn follows(worker: &'a Name, side: Side, reference: Ref) -> Self {
        Self { worker: Some(worker), story: Some((side, reference)), follows: true, id: None }
    }

    fn leads(worker: &'a Name, side: Side, reference: Ref, id: Option<&'a Name>) -> Self {
        Self { follows: false, id, ..Self::follows(worker, side, reference) }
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
    pub fn subject(&self) -> Subject<'_> {
        let person = |worker, reference| Subject::follows(worker, Side::Intervention, reference);
        match self {
            Self::EffectRequest(EffectRequest { of, .. }) => Subject::leads(
                &of.actor,
                Side::Effect,
                of.effect_ref.into(),
                Some(&of.invocation_id),
            ),
            Self::EffectAttempt(EffectAttempt { of, spent_as, .. }) => Subject {
                id: spent_as.as_ref(),
                ..Subject::follows(&of.actor, Side::Effect, of.effect_ref.into())
            },
            Self::Frozen(r) | Self::Thawed(r) => {
                Subject { worker: r.worker.as_ref(), ..Subject::default() }
            }
            Self::WorkerStartAttempt(r) => Subject::worker(&r.launch.worker),
            Self::WorkerStarted(r) => Subject::worker(&r.worker),
            Self::WorkerEnded(r) => Subject::worker(&r.worker),
            Self::WorkerRemoved(r) => Subject::worker(&r.worker),
            Self::InterventionAttempt(r) => Subject::leads(
                &r.target_actor,
                Side::Intervention,
                r.intervention_ref.into(),
                r.caller_id.as_ref(),
            ),
            Self::InterventionOutcome(r) => person(&r.target_actor, r.intervention_ref.into()),
            Self::InterventionObservation(r) => person(&r.target_actor, r.intervention_ref.into()),
            Self::InterventionAcknowledgement(r) => {
                person(&r.target_actor, r.intervention_ref.into())
            }
            _ => self.invocation().map_or_else(Subject::default, |of| {
                Subject::follows(&of.actor, Side::Effect, of.effect_ref.into())
            }),
        }
    }

    /// The keys under which the record is found.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        let subject = self.subject();
        let starts = matches!(self, Self::WorkerStartAttempt(_) | Self::WorkerStarted(_));
        let run = subject.worker.filter(|_| starts).cloned().map(Key::Run);
        [subject.reference().map(Key::Ref), subject.id_key(), run].into_iter().flatten()
    }

    /// The effect that this record is about.
    pub fn invocation(&self) -> Option<&Invocation> {
        match self {
            Self::EffectRequest(EffectRequest { of, .. })
            | Self::EffectVote(EffectVote { of, .. })
            | Self::EffectDecision(EffectDecision { of, .. })
            | Self::EffectLapse(EffectLapse { of, .. })
            | Self::EffectAttempt(EffectAttempt { of, .. })
            | Self::EffectReceipt(EffectReceipt { of, .. })
            | Self::EffectOverdue(of)
            | Self::EffectObservation(EffectReceipt { of, .. })
            | Self::EffectReconciliation(EffectReconciliation { of, .. }) => Some(of),
            _ => None,
        }
    }

    /// The act that this record is the attempt of.
    pub fn attempt(&self) -> Option<Ref> {
        match self {
            Self::InterventionAttempt(attempt) => Some(attempt.intervention_ref.into()),
            Self::EffectAttempt(attempt) => Some(attempt.of.effect_ref.into()),
            _ => None,
        }
    }

    /// The payloads that the record names.
    pub fn payloads(&self) -> Vec<Digest> {
        match self {
            Self::WorkerStartAttempt(r) => vec![r.launch.command_hash],
            Self::WorkerStarted(r) => vec![r.command_hash],
            Self::EffectRequest(r) => [r.payload_hash].into_iter().chain(r.claim_hash).collect(),
            Self::EffectDecision(r) => r.reason_hash.into_iter().collect(),
            Self::EffectReceipt(r) | Self::EffectObservation(r) => {
                r.result_hash.into_iter().collect()
            }
            Self::EffectReconciliation(r) => vec![r.reason_hash],
            Self::Granted(r) => vec![r.scope_hash],
            _ => Vec::new(),
        }
    }

    /// Whether the root must hold the record before anything goes ahead on it. Losing such a
    /// record could let an id run twice, or bring back authority.
    pub fn needs_root(&self) -> bool {
        match self {
            Self::InterventionAttempt(attempt) => attempt.caller_id.is_some(),
            Self::EffectAttempt(_) | Self::EffectReconciliation(_) => true,
            _ => self.changes_authority(),
        }
    }

    /// Whether the record changes who may decide.
    pub fn changes_authority(&self) -> bool {
        self.kind().starts_with("authority-")
    }
}
