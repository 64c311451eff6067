//! What the cuts of interventions and of effects have in common.

use anyhow::Result;

use crate::accounts::call::{Intent, Verb};
use crate::rig::Rig;

pub const WORKER: &str = "agent";

pub const UNKNOWN: &str = "INDETERMINATE";
pub const UNSURE: &str = "refusal ledger-indeterminate";

/// Prints one row of the table of cuts.
pub fn row([cut, act, fault, heard, ledger, arrived]: [&str; 6]) {
    println!("{cut:>3}  {act:7}  {fault:36}  {heard:34}  {ledger:34}  {arrived}");
}

/// Stops the worker's first run.
pub async fn stop(rig: &Rig) -> Result<()> {
    rig.expect(&Intent::new(WORKER, 1, Verb::Stop), "APPLIED").await?;
    rig.settle().await
}
