//! What has been done in a checkout.

use serde::{Deserialize, Serialize};

/// How much a worker's checkout has changed since its work began.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Work {
    /// Its branch, or else its commit. This is the agent's text.
    pub branch: String,
    /// The lines that were added, committed or not, with those of new files.
    pub added: u64,
    /// The lines that were removed.
    pub removed: u64,
}
