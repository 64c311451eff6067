//! The model, ledger and supervised actors of [stepin](https://docs.rs/stepin).
//!
//! Programs use the `stepin` crate. This one holds its parts:
//!
//! | Module | Job |
//! |---|---|
//! | [`model`] | records and rules, as pure functions |
//! | [`ledger`] | the journal, its indexes and its signatures |
//! | [`boundary`] | a confined worker's terms, and the policy that they make on this disk |
//! | [`git`] | workers' checkouts and worktrees, by way of a confined git |
//! | [`otp`] | the supervisor and the classified call |
//! | [`participants`] | the supervised actors, each of which owns its state |
//! | [`views`] | what callers are shown |
//! | [`acts`] | what callers can change, and the bracket |
//! | [`world`] | the tree, and subscriptions to it |
//!
//! Each uses only those above it.

/// Shows each unit variant of these enums as its record spells it.
macro_rules! display_as_stored {
    ($($type:ty),*) => {$(
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    )*};
}

pub mod acts;
pub mod boundary;
pub mod git;
pub mod ledger;
pub mod model;
pub mod otp;
pub mod participants;
mod text;
pub mod views;
pub mod world;

/// 64 random bits, for an id.
pub(crate) fn entropy() -> u64 {
    // Each half of a UUID has a few fixed bits, in places where the other's are random.
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    high ^ low
}
