//! An agent's effects: asking, waiting for a decision, and carrying out at most once.

mod answer;
mod asking;
mod carry;
mod command;
mod connection;
mod decisions;
mod http;
mod kinds;
mod own;
mod ready;
mod report;
mod resolution;
mod sink;
mod withdrawal;

pub use self::answer::{EffectAnswer, Progress};
pub(crate) use self::asking::PARSERS;
pub use self::asking::{EffectRunner, Validity};
pub use self::decisions::{Decisions, Findings};
pub use self::kinds::{Exec, Http, Proposal};
pub use self::own::{Approved, Measurement, OwnAct};
pub use self::ready::AnyEffect;
pub use self::report::Account;
