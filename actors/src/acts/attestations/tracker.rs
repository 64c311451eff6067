//! What one run's program has said so far.
//!
//! It is kept in a file beside the host's socket, so that it outlives the runtime. That needs no
//! sync: whatever loses the file ends the run too, and the ledger knows which calls were open.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::events::{ToolCall, WhichCalls};
use crate::model::activity::Gauge;
use crate::model::commands::MAX_OPEN_CALLS;
use crate::model::records::CallOutcome;
use crate::model::{Digest, Name};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::acts) struct Tracker {
    pub(super) gauge: Gauge,
    /// How the calls end that are still open when a sign ends a turn.
    pub(super) left_open: Option<CallOutcome>,
    pub(super) has_checked_in: bool,
    /// The uptime of the latest word on its activity. An earlier one tells nothing of the present.
    pub(super) latest: Duration,
    /// How much of the spool has been taken.
    pub(super) spooled: u64,
    /// Oldest first.
    open: Vec<Tracked>,
    /// The id of the call that its program last asked the person about.
    prompted: Option<Name>,
    /// The process of the agent's own program, and then its ancestors.
    lineage: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Tracked {
    call: ToolCall,
    /// The uptime at which it was made.
    made: Duration,
    is_detached: bool,
}

impl Tracker {
    pub fn new(gauge: Gauge, left_open: Option<CallOutcome>) -> Self {
        Self { gauge, left_open, ..Self::default() }
    }

    /// It blocks.
    pub(super) fn read(file: &Path) -> Option<Self> {
        let bytes = std::fs::read(file).ok()?;
        serde_json::Deserializer::from_slice(&bytes).into_iter().next()?.ok()
    }

    /// It blocks. The rest of a longer text stays behind this one, since a file system may flush a
    /// file that has been cut or replaced, which takes longer than all else here.
    pub fn write(&self, file: &Path) -> io::Result<()> {
        let mut file = File::options().write(true).create(true).truncate(false).open(file)?;
        file.write_all(&serde_json::to_vec(self)?)
    }

    /// A name for the program with this `lineage`, if the agent's own program has started it.
    pub(super) fn subagent_with(&mut self, lineage: &[u32]) -> Option<Name> {
        let (own, ancestors) = lineage.split_first()?;
        if self.lineage.first().is_some_and(|program| ancestors.contains(program)) {
            return Some(Name::opaque("process", (*own).into()));
        }
        // A hook that outlives its program is left to an ancestor, of which every later one descends.
        if !self.lineage.contains(own) {
            self.lineage = lineage.into();
        }
        None
    }

    pub(super) fn is_in_call(&self) -> bool {
        self.open.iter().any(|it| !it.is_detached && it.call.subagent.is_none())
    }

    pub(super) fn track(&mut self, call: ToolCall, made: Duration) {
        if self.open.iter().all(|it| it.call.id != call.id) {
            self.open.drain(..(self.open.len() + 1).saturating_sub(MAX_OPEN_CALLS));
            self.open.push(Tracked { call, made, is_detached: false });
        }
    }

    pub(super) fn detach(&mut self, key: &Name, task: Name) {
        if let Some(tracked) = self.open.iter_mut().rfind(|it| it.call.key == *key) {
            (tracked.call.key, tracked.is_detached) = (task, true);
        }
    }

    /// Of two calls that are alike, nobody can say which one is meant.
    pub(super) fn note_prompt(&mut self, fingerprint: Digest) {
        let mut alike =
            self.open.iter().filter(|it| it.call.fingerprint == fingerprint && !it.is_detached);
        self.prompted =
            alike.next().filter(|_| alike.next().is_none()).map(|it| it.call.id.clone());
    }

    /// The id of the newest call with this key, of those that had been made by the uptime `at`.
    pub(super) fn id_of(&self, key: &Name, at: Duration) -> Option<Name> {
        self.made_by(at).rfind(|it| it.call.key == *key).map(|it| it.call.id.clone())
    }

    /// The same for several calls.
    pub(super) fn ids_of(&self, which: &WhichCalls, at: Duration) -> Vec<Name> {
        let is_meant = |it: &&Tracked| match which {
            WhichCalls::Foreground(subagent) => !it.is_detached && it.call.subagent == *subagent,
            WhichCalls::Subagent(name) => it.call.subagent.as_ref() == Some(name),
            WhichCalls::Prompted => self.prompted.as_ref() == Some(&it.call.id),
            WhichCalls::Everything => true,
        };
        self.made_by(at).filter(is_meant).map(|it| it.call.id.clone()).collect()
    }

    pub(super) fn forget(&mut self, ids: &[Name]) {
        self.open.retain(|it| !ids.contains(&it.call.id));
    }

    fn made_by(&self, at: Duration) -> impl DoubleEndedIterator<Item = &Tracked> {
        self.open.iter().filter(move |it| it.made <= at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_descendant_of_the_program_is_a_subagent_even_after_an_orphaned_hook() {
        let mut tracker = Tracker::default();
        let speakers: [&[u32]; 5] = [&[3, 2, 1], &[4, 3, 2, 1], &[1], &[5, 2, 1], &[6, 5, 2, 1]];
        let are_subagents = speakers.map(|lineage| tracker.subagent_with(lineage).is_some());
        assert_eq!(are_subagents, [false, true, false, false, true]);
    }
}
