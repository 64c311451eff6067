//! The workloads. Each drives a world under some faults, and hands its evidence to the checkers.

pub mod cuts;
pub mod index;
pub mod ledger;
pub mod load;
pub mod power;
pub mod repair;
pub mod soak;

use std::collections::BTreeMap;

use crate::checkers::Violation;

/// What a workload counted, and what it found.
#[derive(Default)]
pub struct Tally {
    pub counts: BTreeMap<&'static str, usize>,
    pub violations: Vec<Violation>,
}

impl Tally {
    pub fn add(&mut self, name: &'static str, count: usize) {
        *self.counts.entry(name).or_default() += count;
    }

    pub fn count(&self, name: &str) -> usize {
        self.counts.get(name).copied().unwrap_or(0)
    }

    /// Takes in and prints what one run found, or the error that ended it.
    pub fn judge(&mut self, run: &str, found: anyhow::Result<Vec<Violation>>) {
        let found = found.unwrap_or_else(|error| vec![Violation::of_run(&error)]);
        for violation in found.iter().take(8) {
            println!("VIOLATION in {run}: {violation}");
        }
        self.violations.extend(found);
    }
}
