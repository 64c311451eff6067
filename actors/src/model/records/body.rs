//! The one list of the kinds of record.
//!
//! Kinds come in groups. Code that depends on the kind matches on [`Body::group`], with no
//! wildcard. It can pass over a whole group in one arm, and the compiler still names it when a
//! group that it looks into gains a kind.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::{
    CallAcknowledgement, CallEnded, CallGap, CallMade, ClockChanged, Conversation, EffectAttempt,
    EffectDecision, EffectLapse, EffectReceipt, EffectReconciliation, EffectRequest, EffectVote,
    Enrolment, GrantExpired, Granted, InterventionAcknowledgement, InterventionAttempt,
    InterventionObservation, InterventionOutcome, Invocation, Latch, Launch, ModeSet,
    PayloadsForgotten, Revoked, SetAside, Signal, WorkerEnded, WorkerRemoved, WorkerStartAttempt,
    WorldCreated, WorldRepaired, WorldUpgraded,
};
use crate::model::RecordId;

/// The records of one story, in order, each with its `seq`.
pub type Recalled = [(u64, Arc<Body>)];

/// A record in the ledger.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Its position in the ledger, from 1 and without gaps.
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
    ($($(#[$doc:meta])* $group:ident($of_group:ident) {
        $($kind:literal $variant:ident($type:ty) as $short:ident)*
    })*) => {
        /// What a record says, without the members that the ledger adds.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(tag = "kind")]
        pub enum Body {
            $($(#[doc = concat!("`", $kind, "`")] #[serde(rename = $kind)] $variant($type),)*)*
        }

        /// A [`Body`], sorted first by what it is about.
        #[derive(Clone, Copy, Debug)]
        pub enum Group<'a> {
            $($(#[$doc])* $group($of_group<'a>),)*
        }

        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug)]
            pub enum $of_group<'a> {
                $(#[doc = concat!("`", $kind, "`")] $short(&'a $type),)*
            }
        )*

        impl Body {
            /// Every `kind`.
            pub const KINDS: &[&str] = &[$($($kind,)*)*];

            /// The record's `kind`.
            pub fn kind(&self) -> &'static str {
                match self { $($(Self::$variant(_) => $kind,)*)* }
            }

            /// The same record, within its group.
            #[inline]
            pub fn group(&self) -> Group<'_> {
                match self {
                    $($(Self::$variant(it) => Group::$group($of_group::$short(it)),)*)*
                }
            }

            /// Reads the members of a record, if its kind is known.
            pub(crate) fn parse(kind: &str, json: &str) -> Option<serde_json::Result<Self>> {
                match kind {
                    $($($kind => Some(serde_json::from_str(json).map(Self::$variant)),)*)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    /// About the world itself.
    World(WorldRecord) {
        "world-created@1" WorldCreated(WorldCreated) as Created
        "world-repaired@1" WorldRepaired(WorldRepaired) as Repaired
        "world-upgraded@1" WorldUpgraded(WorldUpgraded) as Upgraded
        "world-clock@1" ClockChanged(ClockChanged) as ClockChanged
    }
    /// About bytes that left the ledger or the payloads.
    Storage(StorageRecord) {
        "ledger-tail-set-aside@1" TailSetAside(SetAside) as TailSetAside
        "payloads-forgotten@1" PayloadsForgotten(PayloadsForgotten) as PayloadsForgotten
    }
    /// About a worker's life.
    Worker(WorkerRecord) {
        "worker-start-attempt@1" WorkerStartAttempt(WorkerStartAttempt) as StartAttempt
        "worker-started@1" WorkerStarted(Launch) as Started
        "worker-conversation@1" Conversation(Conversation) as Conversation
        "worker-ended@1" WorkerEnded(WorkerEnded) as Ended
        "worker-removed@1" WorkerRemoved(WorkerRemoved) as Removed
    }
    /// About a person's act on a worker.
    Intervention(InterventionRecord) {
        "terminal-intervention-attempt@1" InterventionAttempt(InterventionAttempt) as Attempt
        "terminal-intervention-outcome@1" InterventionOutcome(InterventionOutcome) as Outcome
        "terminal-intervention-observation@1" InterventionObservation(InterventionObservation) as Observation
        "terminal-intervention-acknowledgement@1" InterventionAcknowledgement(InterventionAcknowledgement) as Acknowledgement
    }
    /// About an agent's request, and what came of it.
    Effect(EffectRecord) {
        "capability-effect-request@1" EffectRequest(EffectRequest) as Request
        "capability-effect-vote@1" EffectVote(EffectVote) as Vote
        "capability-effect-decision@1" EffectDecision(EffectDecision) as Decision
        "capability-effect-lapse@1" EffectLapse(EffectLapse) as Lapse
        "capability-effect-attempt@1" EffectAttempt(EffectAttempt) as Attempt
        "capability-effect-receipt@1" EffectReceipt(EffectReceipt) as Receipt
        "capability-effect-overdue@1" EffectOverdue(Invocation) as Overdue
        "capability-effect-observation@1" EffectObservation(EffectReceipt) as Observation
        "capability-effect-reconciliation@1" EffectReconciliation(EffectReconciliation) as Reconciliation
    }
    /// About a tool call that nobody decided.
    Call(CallRecord) {
        "tool-call@1" CallMade(CallMade) as Made
        "tool-call-end@1" CallEnded(CallEnded) as Ended
        "tool-call-acknowledgement@1" CallAcknowledgement(CallAcknowledgement) as Acknowledgement
        "tool-call-gap@1" CallGap(CallGap) as Gap
    }
    /// About who may decide.
    Authority(AuthorityRecord) {
        "authority-mode@1" ModeSet(ModeSet) as ModeSet
        "authority-grant@1" Granted(Granted) as Granted
        "authority-revocation@1" Revoked(Revoked) as Revoked
        "authority-expiry@1" GrantExpired(GrantExpired) as GrantExpired
        "authority-freeze@1" Frozen(Latch) as Frozen
        "authority-thaw@1" Thawed(Latch) as Thawed
        "authority-green@1" Green(Signal) as Green
        "authority-enrolment@1" Enrolment(Enrolment) as Enrolment
    }
}
