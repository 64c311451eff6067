//! Exporting, verifying and repairing the ledger, and deleting payloads.

mod export;
mod payloads;
mod repair;
mod verify;

pub use self::export::{Export, key};
pub use self::payloads::{Forget, Prune};
pub use self::repair::Repair;
pub use self::verify::Verify;
