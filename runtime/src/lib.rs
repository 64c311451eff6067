//! Supervises AI agents' terminals, and keeps an honest record of each time a person steps in.
//!
//! Each act is recorded before it is sent, sent at most once, and then recorded as it was measured:
//! APPLIED, REFUSED or INDETERMINATE. A fault comes back as a classified [`Refusal`]. Linux only.
//!
//! ```
//! use stepin::{Outcome, Query, Run, Size, World};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let home = tempfile::tempdir()?;
//! let world = World::builder(&home).start().await?;
//! let person = world.person();
//!
//! let worker = person.run(Run::new(["cat"]).name("agent").unconfined()).await?;
//! let answer = person.shape(worker.aim(), Size::new(40, 120)).await?;
//! assert_eq!(answer.outcome(), Outcome::Applied);
//!
//! // The agent can learn of it: an attempt, and an outcome.
//! let inbox = world.agent("agent")?.inbox(Query::newest()).await?;
//! assert_eq!(inbox.total, 2);
//!
//! world.shutdown().await;
//! # Ok(())
//! # }
//! ```
//!
//! | Handle | Can |
//! |---|---|
//! | [`World`] | give out the others, and shut down |
//! | [`Person`] | run workers, step in, decide effects, and hand over or take back authority |
//! | [`Agent`] | read what was done to it, and ask for effects |
//! | [`Council`] | take the signed votes of seats, and the signals of sentinels |
//! | [`Reader`] | read everything, and change nothing |
//!
//! Each of their [`requests`] can also be made over a socket, with [`rpc`]. [`attach`] drives a
//! viewer, and [`agents`] adapts agents' programs. [`faults`] breaks a world on purpose, for tests.
//! Supervision needs unwinding, so do not build with `panic = "abort"`.

pub mod agents;
mod api;
pub mod attach;
pub mod faults;
pub mod offer;
pub mod rpc;
pub mod words;

pub use ractor;
pub use stepin_actors::acts::{
    Account, AgentEvent, Approved, Attestation, BracketPhase, BracketStatus, EffectAnswer, Exec,
    Findings, Forgotten, GrantInfo, Granting, Holds, Http, MAX_TEXT, Measurement, OwnAct, Progress,
    Proposal, Run, Spool, Swept, ToolCall, Validity, WhichCalls,
};
pub use stepin_actors::boundary::{ProjectSettings, ProtectedItem, SignIn, is_credential};
pub use stepin_actors::git::{
    BranchFate, ChangedFile, Cleanup, Detail, Diff, Remainder, RemainderKind, Work, WorktreeFate,
};
pub use stepin_actors::ledger::{
    Assurance, Damage, Flaw, Home, Limits, PAYLOAD_QUOTA, Page, Query, RepairPlan, Root, SecretKey,
    Story, Verification, Verify, storage,
};
pub use stepin_actors::model::activity::{Activity, Doing, Need, Period, Sign};
pub use stepin_actors::model::approval::{self, Class, escape};
pub use stepin_actors::model::commands::{Answer, Reported, Vote};
pub use stepin_actors::model::proof::{self, Proof};
pub use stepin_actors::model::records::{self, Outcome, Record};
pub use stepin_actors::model::scope::{Preset, UnknownPreset};
pub use stepin_actors::model::state::{Authority, Grant, Sentinel, SigningContext};
pub use stepin_actors::model::view::AgentRecord;
pub use stepin_actors::model::{
    BootId, CallRef, Code, Component, Digest, EffectRef, GrantRef, Happened, Incarnation,
    InterventionRef, LocusRef, Name, PeerId, PublicKey, RecordId, Ref, RefKind, RefPrefix, Refusal,
    Signature, Terms, WorkerRef, Worktree, WorldRef,
};
pub use stepin_actors::otp::{Participant, ParticipantStatus, RestartLimit};
pub use stepin_actors::participants::Deadlines;
pub use stepin_actors::views::{
    Aim, Boundary, Claim, EffectState, Located, MAX_SAVED_OUTPUT, News, NewsSubject, Performed,
    RequestInfo, Shown, ShownCall, WorkerInfo, WorkerState,
};
pub use stepin_actors::world::{Listed, Notice, Refused, RunUpdate, Status, Subscription, Update};
pub use stepin_host::confine::{Obstacle, Support};
pub use stepin_host::protocol::{
    Bytes, Confinement, Cue, Exit, HostPattern, InvalidHost, Reach, Scrollback, Size, Stream,
};
pub use stepin_host::{Launcher, run_if_host, viewer};

pub use self::api::{
    Agent, Audience, Builder, Caller, Calls, Council, Declared, Person, Reader, Request, Signer,
    Topic, World, requests,
};
pub use self::rpc::serve;

/// Runs the manual's example as a test.
#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct Manual;

/// Runs the example of a fault as a test.
#[cfg(doctest)]
#[doc = include_str!("../../docs/guarantees.md")]
struct Guarantees;
