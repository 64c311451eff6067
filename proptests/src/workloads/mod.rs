//! The workloads. Each drives a world under some faults, and hands its evidence to the checkers.

pub mod authority;
pub mod connections;
pub mod cuts;
pub mod homes;
pub mod index;
mod ledger;
mod load;
mod orphans;
pub mod power;
mod repair;
pub mod scenes;
pub mod soak;
mod steward;
pub mod subscribers;

use futures_util::{Stream, StreamExt, stream};

/// Runs several small worlds at once, since each mostly waits, and gives their results in order.
fn at_once<F: Future>(worlds: impl Iterator<Item = F>) -> impl Stream<Item = F::Output> {
    stream::iter(worlds).buffered(8)
}
