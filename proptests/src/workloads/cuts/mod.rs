//! The eleven cuts, each against a real runtime, journal and PTY.

mod effects;
mod interventions;

use anyhow::Result;

use crate::accounts::call::{Deed, Request};
use crate::rig::Rig;
use crate::tally::Tally;

const WORKER: &str = "agent";

const UNKNOWN: &str = "INDETERMINATE";
const UNSURE: &str = "refusal ledger-indeterminate";

/// Makes every cut, and prints a row for each.
pub async fn run() -> Tally {
    let mut tally = Tally::default();
    row(["cut", "act", "fault", "the caller heard", "the ledger holds", "arrived"]);
    interventions::run(&mut tally).await;
    effects::run(&mut tally).await;
    tally
}

fn row([cut, act, fault, heard, ledger, arrived]: [&str; 6]) {
    println!("{cut:>3}  {act:7}  {fault:36}  {heard:34}  {ledger:34}  {arrived}");
}

/// Stops the worker's first run.
async fn stop(rig: &Rig) -> Result<()> {
    rig.expect(&Request::new(WORKER, 1, Deed::Stop), "APPLIED").await?;
    rig.settle().await
}
