//! The model, ledger and supervised actors of [stepin](https://docs.rs/stepin).
//!
//! Programs use the `stepin` crate. This one holds its parts:
//!
//! | Module | Job |
//! |---|---|
//! | [`model`] | records and rules, as pure functions |
//! | [`ledger`] | the journal, its indexes and its signatures |
//! | [`otp`] | the supervisor and the classified call |
//! | [`participants`] | the supervised actors, which only carry messages |
//! | [`orchestration`] | the tree, the bracket, and each thing that a caller can do |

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

pub mod ledger;
pub mod model;
pub mod orchestration;
pub mod otp;
pub mod participants;
mod text;

/// 64 random bits, for an id.
pub(crate) fn entropy() -> u64 {
    // Each half of a UUID has a few fixed bits, in places where the other's are random.
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    high ^ low
}
