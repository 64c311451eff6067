//! Looking after the evidence: exporting it, deleting payloads, and repairing a sealed world.

mod keeping;
mod mentions;

pub use self::keeping::{Forgotten, Retention};
