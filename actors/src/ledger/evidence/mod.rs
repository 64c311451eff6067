//! Evidence for someone who does not trust its maker: exports, and their verification.

mod derived;
mod export;
mod inventory;
mod parallel;
mod reading;
mod report;
mod verifier;
mod verify;

pub(super) use self::inventory::{Inventory, ListedFile};
pub use self::report::{Flaw, Verification};
pub use self::verify::Verify;
