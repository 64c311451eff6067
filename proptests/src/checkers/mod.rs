//! The checkers. They know the laws, and nothing of which fault was injected.
//!
//! Each passes over kinds of record that it does not know.

mod acts;
mod answers;
mod authority;
mod breaches;
mod causes;
mod copies;
mod dissent;
mod effects;
mod expiry;
mod laws;
mod live;
mod records;
mod seals;
mod signature;
mod stillness;
mod storage;
mod succession;
#[cfg(test)]
mod tests;
mod upkeep;

pub use self::breaches::{Breaches, Violation};
pub use self::copies::check_copies;
pub use self::laws::{LOST, REPEATED, check, check_repaired, check_storage, verify};
pub use self::live::question;
pub use self::stillness::holds;
pub use self::upkeep::{check_status, check_upkeep};
