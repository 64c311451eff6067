//! The accounts side by side, joined by call and by a worker's run.

use std::collections::{BTreeMap, HashMap};

use super::Files;
use super::call::Call;
use super::diary::History;
use super::journal::{Act, Entry, Journal, START};
use super::witness::Testimony;

/// All that the checkers see.
pub struct Evidence {
    pub files: Files,
    pub journal: Journal,
    pub testimonies: Vec<Testimony>,
    pub history: History,
    /// The mark of each effect, as often as it ran.
    pub runs: Vec<String>,
}

/// One call, with the attempts that it caused. The laws allow one at most for each worker.
pub struct Case<'a> {
    pub call: &'a Call,
    pub acts: Vec<Act<'a>>,
}

/// One run of a worker, by all accounts.
#[derive(Default)]
pub struct Life<'a> {
    pub acts: Vec<Act<'a>>,
    pub testimony: Option<&'a Testimony>,
}

impl Evidence {
    pub fn new(files: Files, testimonies: Vec<Testimony>, history: History) -> Self {
        Self { journal: Journal::read(&files), files, testimonies, history, runs: Vec::new() }
    }

    /// Each call by its number, and the attempts that no call accounts for.
    ///
    /// An attempt bears its connection's label. A connection makes one call at a time, and none
    /// after one that gave it no reference, so the join is exact even where no answer came.
    pub fn cases(&self) -> (BTreeMap<u64, Case<'_>>, Vec<Act<'_>>) {
        let (mut cases, mut strays, mut owners) = (BTreeMap::new(), Vec::new(), HashMap::new());
        for call in self.history.calls.values() {
            let reference =
                self.history.heard.get(&call.number).and_then(super::call::Heard::reference);
            owners.entry((call.label.as_str(), reference)).or_insert(call.number);
            cases.insert(call.number, Case { call, acts: Vec::new() });
        }
        for act in self.journal.acts() {
            let label = act.attempt.label();
            let reference = act.reference().to_owned();
            let owner = owners.get(&(label, Some(reference))).or(owners.get(&(label, None)));
            match owner.and_then(|number| cases.get_mut(number)) {
                Some(case) => case.acts.push(act),
                None => strays.push(act),
            }
        }
        (cases, strays)
    }

    /// The record that asked for this witness to be run.
    pub fn start_of(&self, testimony: &Testimony) -> Option<&Entry> {
        self.journal.of_kind(START).find(|s| s.label() == testimony.label)
    }

    /// Each run that was acted on or witnessed, by worker and generation.
    pub fn lives(&self) -> BTreeMap<(&str, u64), Life<'_>> {
        let mut lives = BTreeMap::<_, Life>::new();
        for act in self.journal.acts() {
            lives.entry(act.target()).or_default().acts.push(act);
        }
        for testimony in &self.testimonies {
            if let Some(start) = self.start_of(testimony) {
                let run = (start.text("/worker"), start.number("/worker_generation"));
                lives.entry(run).or_default().testimony = Some(testimony);
            }
        }
        lives
    }
}
