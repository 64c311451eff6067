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
//! let worker = person.run(Run::new(["cat"]).name("agent")).await?;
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
//! | [`Person`] | run workers and step in |
//! | [`Agent`] | read what was done to it |
//! | [`Reader`] | read everything, and change nothing |
//!
//! [`faults`] breaks a world on purpose, for tests. Supervision needs unwinding, so do not build
//! with `panic = "abort"`.

mod api;
pub mod faults;
pub mod server;

pub use ractor;
pub use stepin_actors::ledger::{
    Assurance, Damage, Flaw, Home, Limits, Page, Query, RepairPlan, Report, Root, Story, Verify,
    storage,
};
pub use stepin_actors::model::approval::escape;
pub use stepin_actors::model::interventions::Answer;
pub use stepin_actors::model::records::{self, Outcome, Record};
pub use stepin_actors::model::view::AgentRecord;
pub use stepin_actors::model::{
    Code, Component, Digest, Happened, Hex, Name, PeerId, PublicKey, RecordId, Ref, RefKind,
    Refusal, Signature,
};
pub use stepin_actors::orchestration::{
    Aim, Deadlines, Forgotten, MAX_TEXT, Notice, Refused, Run, Status, WorkerInfo, WorkerState,
};
pub use stepin_actors::otp::{Participant, ParticipantStatus, RestartLimit};
pub use stepin_host::protocol::{Exit, Reach, Size};
pub use stepin_host::{Launcher, run_if_host, viewer};

pub use self::api::{Agent, Builder, Person, Reader, Tail, World};
pub use self::server::serve;
