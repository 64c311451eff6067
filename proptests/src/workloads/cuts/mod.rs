//! The eleven cuts, each against a real runtime, journal and PTY.

mod effects;
mod interventions;
mod shared;

use self::shared::row;
use crate::tally::Tally;

/// Makes every cut, and prints a row for each.
pub async fn run() -> Tally {
    let mut tally = Tally::default();
    row(["cut", "act", "fault", "the caller heard", "the ledger holds", "arrived"]);
    interventions::run(&mut tally).await;
    effects::run(&mut tally).await;
    tally
}
