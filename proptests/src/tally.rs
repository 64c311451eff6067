//! The counts and violations that a command of the harness ends with.

use std::collections::BTreeMap;

use stepin::Code;

use crate::accounts::Evidence;
use crate::accounts::call::Verb;
use crate::accounts::journal::*;
use crate::checkers::{self, Violation};

/// What a workload counted, and what it found.
#[derive(Default)]
pub struct Tally {
    pub counts: BTreeMap<String, usize>,
    pub violations: Vec<Violation>,
}

impl Tally {
    pub fn add(&mut self, name: impl Into<String>, count: usize) {
        *self.counts.entry(name.into()).or_default() += count;
    }

    /// Counts what a world went through, so that a run which reached nothing shows.
    pub fn add_up(&mut self, evidence: &Evidence) {
        let Evidence { journal, history, runs, .. } = evidence;
        self.add("acknowledged", history.acknowledged());
        self.add("effects_run", runs.len());
        self.add("freezes", journal.of_kind(LATCH).count());
        self.add("reconciled", journal.of_kind(RECONCILIATION).count());
        self.add("held_still", checkers::holds(evidence).len());
        self.add("clock_shifts", history.shifts.len());
        let records = |kind, at, word: &str| {
            journal
                .of_kind(kind)
                .filter(|it| it.json.get(at).is_some_and(|it| word.is_empty() || it == word))
                .count()
        };
        self.add(
            "expired",
            records(LAPSE, "why", "expired") + journal.of_kind(GRANT_EXPIRY).count(),
        );
        self.add("withdrawn", records(LAPSE, "why", "withdrawn"));
        self.add("joined", records(EFFECT_ATTEMPT, "spent_as", ""));
        self.add(
            "contested",
            journal.of_kind(REQUEST).filter(|it| it.json["contested"] == true).count(),
        );
        for (name, code) in [
            ("ids_of_others", Code::InvocationSpent),
            ("unknown_writes", Code::LedgerIndeterminate),
        ] {
            self.add(name, history.heard.values().filter(|it| it.code() == Some(code)).count());
        }
        for (name, verb, done) in
            [("restarts", Verb::Restart, "started"), ("typed_attached", Verb::Type, "APPLIED")]
        {
            let heard = history
                .heard
                .iter()
                .filter(|(number, _)| history.calls[number].request.verb == verb);
            self.add(name, heard.filter(|(_, heard)| heard.brief().starts_with(done)).count());
        }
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
