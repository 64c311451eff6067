//! Evidence for someone who does not trust its maker: exports, and their verification.

mod derived;
mod export;
mod inventory;
mod lanes;
mod pass;
mod reading;
mod report;
mod verify;

pub(super) use self::inventory::{Inventory, Item};
pub use self::report::{Flaw, Verification};
pub use self::verify::Verify;
