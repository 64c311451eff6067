//! Starting, restarting and removing workers.
//!
//! A start is recorded, and then its host is launched, once. No supervisor does that, since a
//! restart must never run a program again. From then on the run is its terminal's.

mod doubts;
mod outfitting;
mod plan;
mod run;
mod start;

pub(crate) use self::run::inheriting;
pub use self::run::{Run, with_absolute_paths};
pub use self::start::Lifecycle;
