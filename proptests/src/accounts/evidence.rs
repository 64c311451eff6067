//! The accounts side by side, joined by call and by a worker's run.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::Files;
use super::call::LoggedCall;
use super::diary::History;
use super::journal::{RawJournal, RawRecord, RecordedAct, START};
use super::outside::Ran;
use super::witness::Testimony;

/// All that the checkers see.
pub struct Evidence {
    pub files: Files,
    pub journal: RawJournal,
    pub testimonies: Vec<Testimony>,
    pub history: History,
    /// Each effect, as often as it ran.
    pub runs: Vec<Ran>,
}

/// One call, with the attempts that it caused. The laws allow one at most for each worker.
pub struct Case<'a> {
    pub call: &'a LoggedCall,
    pub acts: Vec<RecordedAct<'a>>,
}

/// One run of a worker, by all accounts.
#[derive(Default)]
pub struct Life<'a> {
    pub acts: Vec<RecordedAct<'a>>,
    pub testimony: Option<&'a Testimony>,
    /// Whether it is a restart, whose terminal begins with the size that the last one had.
    pub is_restart: bool,
}

impl Evidence {
    pub fn new(files: Files, testimonies: Vec<Testimony>, history: History) -> Self {
        Self { journal: RawJournal::read(&files), files, testimonies, history, runs: Vec::new() }
    }

    /// Each call by its number, and the attempts that no call accounts for.
    ///
    /// An attempt bears its connection's label. A connection makes one call at a time, and none
    /// after one that gave it no reference, so the join is exact even where no answer came.
    pub fn cases(&self) -> (BTreeMap<u64, Case<'_>>, Vec<RecordedAct<'_>>) {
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

    /// The last call of each connection, by label. Only that can be other than an intervention.
    pub fn last_calls(&self) -> HashMap<&str, &LoggedCall> {
        self.history.calls.values().map(|call| (call.label.as_str(), call)).collect()
    }

    /// Each witness that spoke, with the record that asked for it to be run.
    ///
    /// A restart runs the same command, and so the same label. Its witness is the one that began
    /// after it was asked for.
    pub fn starts(&self) -> Vec<(&Testimony, Option<&RawRecord>)> {
        let (starts, calls): (Vec<_>, _) =
            (self.journal.of_kind(START).collect(), self.last_calls());
        let mut spoke: Vec<_> =
            self.testimonies.iter().filter(|witness| witness.pid != 0).collect();
        // Two restarts can be asked for at once, so the youngest witness chooses first.
        spoke.sort_by_key(|witness| Reverse(witness.stirred.first()));
        let mut taken = HashSet::new();
        let mut start_of = |witness: &Testimony| {
            let first = *starts.iter().find(|start| start.label() == witness.label)?;
            let is_its = |start: &&RawRecord| {
                let asked = calls.get(start.label()).map(|call| &call.began.awake);
                start.json["command_hash"] == first.json["command_hash"]
                    && asked.is_some_and(|asked| Some(asked) < witness.stirred.first())
                    && taken.insert(start.seq)
            };
            Some(starts.iter().copied().rfind(is_its).unwrap_or(first))
        };
        spoke.into_iter().map(|witness| (witness, start_of(witness))).collect()
    }

    /// Each run that was acted on or witnessed, by worker and generation.
    pub fn lives(&self) -> BTreeMap<(&str, u64), Life<'_>> {
        let mut lives = BTreeMap::<_, Life>::new();
        for act in self.journal.acts() {
            lives.entry(act.target()).or_default().acts.push(act);
        }
        for (testimony, start) in self.starts() {
            if let Some(start) = start {
                let life = lives.entry(start.run()).or_default();
                (life.testimony, life.is_restart) =
                    (Some(testimony), start.label() != testimony.label);
            }
        }
        lives
    }
}
