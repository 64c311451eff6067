//! What is so in a running world, by the journal's bytes, the kernel and the workload's own deeds.
//!
//! The runtime is never asked, since an answer could bring a stale status up to date.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use stepin::WorkerState;

use super::journal::*;
use super::{process, read_files};

/// One run whose start is in the journal.
pub struct TrueRun {
    pub worker: String,
    pub generation: u64,
    pub pid: u32,
    pub state: WorkerState,
    pub size: Option<(u32, u32)>,
    pub is_listed: bool,
    pub has_recorded_end: bool,
}

#[derive(Default)]
pub struct Truth {
    pub journal: RawJournal,
    /// Oldest first.
    pub runs: Vec<TrueRun>,
    /// How many programs have really started.
    pub programs: usize,
    /// The requests that await a decision: the record of each, by its reference.
    pub pending: BTreeMap<String, u64>,
    /// The workers that are frozen by name, and the empty name for the world.
    pub latches: BTreeSet<String>,
    /// The title that the workload gave each process.
    pub titles: HashMap<u32, String>,
    /// The workload has let the time of every request up to this record run out.
    pub outlasted: u64,
    pub brackets_killed: u64,
}

impl Truth {
    /// Looks again. Runs must start one at a time, so that `pids` are in the journal's order.
    pub fn look(&mut self, home: &Path, pids: &[u32]) {
        let known = self.journal.entries.len();
        self.journal.read_on(&read_files(&home.join("ledger")));
        for record in &self.journal.entries[known..] {
            let (worker, generation) = record.run();
            let of_worker = self.runs.iter_mut().filter(|run| run.worker == worker);
            match record.kind() {
                STARTED => {
                    of_worker.for_each(|run| run.is_listed = false);
                    self.runs.push(TrueRun::new(worker, generation));
                }
                ENDED => {
                    of_worker.for_each(|run| run.has_recorded_end |= run.generation == generation);
                }
                REMOVED => of_worker.for_each(|run| run.is_listed = false),
                REQUEST => _ = self.pending.insert(record.text("/effect_ref").into(), record.seq),
                DECISION | LAPSE => _ = self.pending.remove(record.text("/effect_ref")),
                LATCH => _ = self.latches.insert(worker.into()),
                THAW => self.latches.retain(|latch| !worker.is_empty() && latch != worker),
                _ => {}
            }
        }
        self.programs = pids.len();
        // The number of a process that has ended may be another's by now.
        let live = |(run, _): &(&mut TrueRun, _)| run.state != WorkerState::Exited;
        for (run, &pid) in self.runs.iter_mut().zip(pids).filter(live) {
            (run.pid, run.state, run.size) = (pid, process::state(pid), process::size(pid));
        }
    }

    pub fn listed(&self) -> impl Iterator<Item = &TrueRun> {
        self.runs.iter().filter(|run| run.is_listed)
    }

    pub fn run_of(&self, worker: &str) -> Option<&TrueRun> {
        self.listed().find(|run| run.worker == worker)
    }

    pub fn is_latched(&self, worker: &str) -> bool {
        self.latches.contains("") || self.latches.contains(worker)
    }

    /// The records of this agent's pending requests.
    pub fn pending_of(&self, actor: &str) -> Vec<&RawRecord> {
        let requests = self.pending.values().filter_map(|seq| self.journal.get(*seq));
        requests.filter(|request| request.text("/actor") == actor).collect()
    }
}

impl TrueRun {
    fn new(worker: &str, generation: u64) -> Self {
        let (worker, state) = (worker.into(), WorkerState::Running);
        let (is_listed, has_recorded_end) = (true, false);
        Self { worker, generation, pid: 0, state, size: None, is_listed, has_recorded_end }
    }

    pub fn has_ended(&self) -> bool {
        self.state == WorkerState::Exited
    }
}
