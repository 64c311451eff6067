//! The workloads. Each drives a world under some faults, and hands its evidence to the checkers.

pub mod authority;
pub mod cuts;
pub mod index;
mod ledger;
mod load;
pub mod power;
mod repair;
pub mod soak;
mod steward;
