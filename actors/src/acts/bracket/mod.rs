//! The bracket: admit, perform, settle. Every intervention and effect goes through it.
//!
//! It keeps law 1 (attempt first) and law 4 (never repeat): nothing is performed without a
//! [`Permit`], which only a durable attempt makes, and which performing consumes.
//!
//! Each runs in an actor of its own. That is linked to nothing, so that no restart repeats it and
//! its death harms nobody, and it is monitored, so that its death is noticed.

mod act;
mod monitor;
mod run;

pub(crate) use self::act::{Act, BracketClock, Permit};
pub(crate) use self::monitor::Monitor;
pub use self::monitor::{BracketPhase, BracketStatus};
pub use self::run::Brackets;
