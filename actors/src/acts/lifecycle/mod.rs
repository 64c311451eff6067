//! Starting, restarting and removing workers.
//!
//! A start is recorded, and then its host is launched, once. No supervisor does that, since a
//! restart must never run a program again. From then on the run is its terminal's.

mod doubts;
mod preparation;
mod run;
mod start;

pub use self::run::Run;
pub(super) use self::run::{inheriting, set_variable};
pub use self::start::Lifecycle;
