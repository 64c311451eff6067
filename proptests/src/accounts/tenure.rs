//! Which agent had each name when. The diary says who ran anew and who restarted, so this does not
//! rest on the product's `worker_ref`.

use std::collections::{HashMap, HashSet};

use super::Evidence;
use super::call::Verb;
use super::journal::{ENDED, REMOVED, START, STARTED};

/// For each name, the records at which it changed hands, oldest first.
pub struct Tenures<'a>(HashMap<&'a str, Vec<Handover>>);

#[derive(Clone, Copy)]
enum Handover {
    /// A new worker took the name at `seq`, having been asked for at `start`.
    Taken {
        start: u64,
        seq: u64,
    },
    Removed {
        seq: u64,
    },
}

impl Handover {
    fn seq(self) -> u64 {
        let (Self::Taken { seq, .. } | Self::Removed { seq }) = self;
        seq
    }
}

impl<'a> Tenures<'a> {
    pub fn of(evidence: &'a Evidence) -> Self {
        let restarts = evidence.history.calls.values().filter(|c| c.request.verb == Verb::Restart);
        let restarts: HashSet<_> = restarts.map(|call| call.label.as_str()).collect();
        let (mut changes, mut starting) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for entry in &evidence.journal.entries {
            let (seq, (name, generation)) = (entry.seq, entry.run());
            let change = match entry.kind() {
                START if !restarts.contains(entry.label()) => {
                    starting.insert(name, (seq, generation));
                    None
                }
                // A start that a crash cut short can be restarted before its end is on record.
                STARTED | ENDED
                    if starting.get(name).is_some_and(|(_, new)| *new <= generation) =>
                {
                    let start = starting.remove(name).filter(|_| !entry.says_not_started());
                    start.map(|(start, _)| Handover::Taken { start, seq })
                }
                REMOVED => Some(Handover::Removed { seq }),
                _ => None,
            };
            changes.entry(name).or_default().extend(change);
        }
        Self(changes)
    }

    /// The last record up to `seq` at which the name changed hands, or zero.
    pub fn changed(&self, name: &str, seq: u64) -> u64 {
        self.last(name, seq).map_or(0, Handover::seq)
    }

    /// Where the worker began that has the name at `seq`, if one has it.
    pub fn began(&self, name: &str, seq: u64) -> Option<u64> {
        if let Handover::Taken { start, .. } = self.last(name, seq)? { Some(start) } else { None }
    }

    /// Whether a new worker took the name after the record `after`, and had been asked for by `by`.
    pub fn was_taken(&self, name: &str, after: u64, by: u64) -> bool {
        self.all(name)
            .iter()
            .any(|it| matches!(it, &Handover::Taken { start, seq } if after < seq && start <= by))
    }

    fn last(&self, name: &str, seq: u64) -> Option<Handover> {
        self.all(name).iter().rfind(|change| change.seq() <= seq).copied()
    }

    fn all(&self, name: &str) -> &[Handover] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }
}
