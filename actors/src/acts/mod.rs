//! Everything that a caller can change, and the bracket that each act on the outside goes through.
//!
//! Each kind has one type that carries it out, and whose fields are all that it calls.

pub(crate) mod agent_state;
mod attestations;
pub(crate) mod bracket;
pub(crate) mod connections;
pub(crate) mod effects;
mod grants;
mod host_call;
pub(crate) mod interventions;
mod latches;
mod lifecycle;
mod projects;
mod retention;
mod seats;
pub(crate) mod watch;
mod worktrees;

pub use self::attestations::{AgentEvent, Attestation, Attestations, Spool, ToolCall, WhichCalls};
pub use self::bracket::{BracketPhase, BracketStatus, Brackets};
pub use self::effects::{
    Account, AnyEffect, Approved, Decisions, EffectAnswer, EffectRunner, Exec, Findings, Http,
    Measurement, OwnAct, Progress, Proposal, Validity,
};
pub use self::grants::{GrantInfo, Granting, Grants};
pub use self::interventions::{Deed, InterventionRunner, MAX_TEXT, Swept};
pub use self::latches::{Latches, Listening};
pub(crate) use self::lifecycle::inheriting;
pub use self::lifecycle::{Lifecycle, Run, with_absolute_paths};
pub use self::projects::{Holds, Projects};
pub use self::retention::{Forgotten, Retention};
pub use self::seats::Seats;
pub use self::worktrees::Worktrees;
