//! The bracket: admit, perform, settle. Every intervention and effect goes through it, and it is
//! where law 1 is kept: nothing is performed without a [`Permit`], which only a durable attempt makes.
//!
//! Each runs in an actor of its own. That is linked to nothing, so that no restart repeats it and its
//! death harms nobody, and it is monitored, so that its death is noticed.

mod act;
mod monitor;
mod run;

pub(crate) use self::act::{Act, Clock, Permit};
pub(crate) use self::monitor::Monitor;
pub use self::monitor::{BracketStatus, Phase};
pub use self::run::Brackets;
