//! Exporting, verifying and repairing the ledger, and deleting payloads.

mod export;
mod payloads;
mod repair;
mod verify;

pub use self::export::{ExportArgs, key};
pub use self::payloads::{ForgetArgs, PruneArgs};
pub use self::repair::RepairArgs;
pub use self::verify::VerifyArgs;
