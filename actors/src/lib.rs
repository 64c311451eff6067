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

pub mod ledger;
pub mod model;
pub mod orchestration;
pub mod otp;
pub mod participants;

/// 64 random bits, for an id.
pub(crate) fn entropy() -> u64 {
    // Each half of a UUID has a few fixed bits, in places where the other's are random.
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    high ^ low
}
