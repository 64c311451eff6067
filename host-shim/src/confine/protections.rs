//! How far this kernel can confine a worker.

use serde::{Deserialize, Serialize};

use crate::sys::restrictions::landlock_version;

/// What this kernel's Landlock can enforce.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Protections {
    /// The version of Landlock's interface, or 0 without Landlock.
    pub abi: u32,
    /// Hidden files cannot be read, and only listed paths written or truncated.
    pub files: bool,
    /// Processes outside the worker cannot be traced, nor their memory read.
    pub tracing: bool,
    /// Processes outside the worker cannot be signalled.
    pub signals: bool,
}

impl Protections {
    /// Asks the kernel.
    pub fn of_this_kernel() -> Self {
        let abi = landlock_version();
        Self { abi, files: abi >= 3, tracing: abi >= 1, signals: abi >= 6 }
    }
}
