//! The counts and violations that a command of the harness ends with.

use std::collections::BTreeMap;

use crate::accounts::Evidence;
use crate::accounts::journal::{EFFECT_ATTEMPT, RECONCILIATION};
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

    /// Counts what a world went through, so that a run which reached nothing shows.
    pub fn add_up(&mut self, Evidence { journal, history, runs, .. }: &Evidence) {
        self.add("acknowledged", history.acknowledged());
        self.add("effects_run", runs.len());
        self.add("freezes", journal.of_kind("authority-freeze@1").count());
        self.add("reconciled", journal.of_kind(RECONCILIATION).count());
        for name in ["by_person", "by_grant", "by_quorum"] {
            let deciders = journal.of_kind(EFFECT_ATTEMPT).map(|a| a.text("/decided_by/kind"));
            self.add(name, deciders.filter(|decider| name.ends_with(decider)).count());
        }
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
