//! Records and rules. Nothing here waits, reads a clock or touches a disk.
//!
//! Each domain has commands, whose [`Command::decide`] turns the state into records or a refusal,
//! and an `apply`, which folds a record into the state. Live appends and replay share that fold.

pub mod approval;
pub mod audit;
pub mod authority;
mod code;
mod command;
pub mod custody;
pub mod effects;
mod ids;
pub mod interventions;
mod name;
pub mod proof;
pub mod records;
mod refusal;
pub mod scope;
mod state;
pub mod time;
pub mod view;
pub mod workers;

pub use self::code::Code;
pub use self::command::{Admission, Command, Decision, Facts, Key, Recalled, Side, TerminalFacts};
pub use self::ids::{Digest, Hex, PeerId, PublicKey, RecordId, Ref, RefKind, Signature};
pub use self::name::Name;
pub use self::refusal::{Component, Happened, Refusal, Unknown};
pub use self::state::{State, WorldState};
pub use self::workers::AgentId;
