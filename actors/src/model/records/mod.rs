//! Every kind of record. They are typed, so no caller can forge a member.

mod authority;
pub(super) mod body;
mod call;
mod effect;
mod intervention;
mod outcome;
mod questions;
mod worker;
mod world;

pub use self::authority::{
    Enrolment, GrantExpired, Granted, Latch, Member, Mode, ModeSet, Revoked, Role, Signal,
};
pub use self::body::{
    AuthorityRecord, Body, CallRecord, EffectRecord, Group, InterventionRecord, Record,
    StorageRecord, WorkerRecord, WorldRecord,
};
pub use self::call::{CallAcknowledgement, CallEnded, CallGap, CallMade, CallName, CallOutcome};
pub use self::effect::{
    Decider, EffectAttempt, EffectDecision, EffectLapse, EffectReceipt, EffectReconciliation,
    EffectRequest, EffectVote, Executor, Finding, Invocation, Lapse, Ruling, Stance,
};
pub use self::intervention::{
    Basis, Initiator, InitiatorKind, Intervention, InterventionAcknowledgement,
    InterventionAttempt, InterventionObservation, InterventionOutcome, Observation, Request,
    Target,
};
pub use self::outcome::{Attester, Outcome, Reason, Verdict};
pub use self::questions::Concern;
pub use self::worker::{
    AgentProgram, Conversation, End, Launch, Oversight, WorkerEnded, WorkerRemoved,
    WorkerStartAttempt,
};
pub(crate) use self::world::foreign_format;
pub use self::world::{
    Boot, Checkpoint, ClockChanged, DamageKind, FORMAT, Head, PayloadsForgotten, SetAside,
    WorldCreated, WorldRepaired, WorldUpgraded,
};
