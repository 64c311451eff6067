//! Workers: starting, ending and removing them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::records::{Body, End, Launch, WorkerEnded, WorkerRemoved, WorkerStartAttempt};
use super::{Code, Command, Decision, Digest, Facts, Name, PeerId, Refusal, State};

/// The latest run of every name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Workers(BTreeMap<Name, Worker>);

/// A name's latest run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worker {
    /// The run.
    pub launch: Launch,
    /// How far it has come.
    pub phase: Phase,
    /// Whether it has been listed since before a repair, which may have set its effects aside.
    pub predates_repair: bool,
    /// The highest generation that the name has been given, also to a program that never started.
    pub last_generation: u64,
    /// While it is starting, the listed run that comes back if its program never does.
    replaces: Option<Box<Worker>>,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// It was asked for, and no host has shown it running.
    Starting,
    /// A host has it.
    Running,
    /// It is over.
    Ended(End),
    /// It is over, and off the list.
    Removed,
}

impl Workers {
    /// The worker with this name, unless it was removed or never ran.
    pub fn listed(&self, name: &Name) -> Result<&Worker, Refusal> {
        self.0.get(name).filter(|worker| worker.is_listed()).ok_or_else(|| unknown(name))
    }

    /// Every listed worker, by name.
    pub fn all_listed(&self) -> impl Iterator<Item = &Worker> {
        self.0.values().filter(|worker| worker.is_listed())
    }

    /// The latest run of this name, listed or not.
    pub fn latest(&self, name: &Name) -> Option<&Worker> {
        self.0.get(name)
    }

    pub(super) fn apply(&mut self, body: &Body) {
        match body {
            Body::WorkerStartAttempt(attempt) => self.begin(&attempt.launch, Phase::Starting),
            Body::WorkerStarted(launch) => self.begin(launch, Phase::Running),
            Body::WorkerEnded(ended) => self.end(&ended.worker, Phase::Ended(ended.end)),
            Body::WorkerRemoved(removed) => self.end(&removed.worker, Phase::Removed),
            Body::WorldRepaired(_) => {
                self.0.values_mut().for_each(|worker| worker.predates_repair = true);
            }
            _ => {}
        }
    }

    fn begin(&mut self, launch: &Launch, phase: Phase) {
        let before = self.0.remove(&launch.worker);
        // A run that turns up with no start of its own had that set aside.
        let turned_up = phase == Phase::Running
            && before.as_ref().is_none_or(|before| before.launch != *launch);
        let before = before.filter(|before| before.phase != Phase::Removed);
        let predates_repair = turned_up || before.as_ref().is_some_and(|it| it.predates_repair);
        let replaces = before.filter(|before| phase == Phase::Starting && before.is_listed());
        let worker = Worker {
            launch: launch.clone(),
            phase,
            predates_repair,
            last_generation: launch.worker_generation,
            replaces: replaces.map(|before| Box::new(Worker { replaces: None, ..before })),
        };
        self.0.insert(launch.worker.clone(), worker);
    }

    fn end(&mut self, name: &Name, phase: Phase) {
        let Some(worker) = self.0.get_mut(name) else { return };
        match worker.replaces.take().filter(|_| phase == Phase::Ended(End::NotStarted)) {
            Some(before) => (worker.launch, worker.phase) = (before.launch, before.phase),
            None => worker.phase = phase,
        }
    }
}

impl Worker {
    fn is_listed(&self) -> bool {
        !matches!(self.phase, Phase::Removed | Phase::Ended(End::NotStarted))
    }

    /// Whether its program may be running. A start that a crash cut short counts only if a host
    /// has turned up for it.
    fn is_live(&self, facts: &dyn Facts) -> bool {
        self.phase == Phase::Running
            || facts.terminal(&self.launch.worker).is_some_and(|host| !host.exited)
    }
}

/// The refusal for a name that no listed worker has.
pub fn unknown(name: &Name) -> Refusal {
    Refusal::new(Code::WorkerUnknown, format!("no worker is named {name}"))
}

/// Records that a program is about to be run, as the name's next generation.
#[derive(Debug)]
pub struct Start {
    /// Who asks.
    pub peer: PeerId,
    /// The worker's name.
    pub name: Name,
    /// The hash of its working directory.
    pub directory: Digest,
    /// The payload that holds its command.
    pub command_hash: Digest,
    /// Whether it is to be confined.
    pub confined: bool,
}

impl Command for Start {
    type Answer = Launch;

    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<Launch>, Refusal> {
        let initiator = facts.person(self.peer)?;
        let before = state.workers.latest(&self.name);
        if before.is_some_and(|worker| worker.is_live(facts)) {
            return Err(Refusal::new(
                Code::NameInUse,
                format!("a worker named {} is running", self.name),
            ));
        }
        if state.authority.is_frozen(&self.name) {
            return Err(Refusal::new(
                Code::WorkerFrozen,
                format!("a freeze holds {}, so it cannot be started", self.name),
            ));
        }
        let locus =
            Digest::of(format!("{}\n{}", state.world()?.world_ref, self.directory).as_bytes());
        let launch = Launch {
            worker: self.name,
            worker_ref: before.map_or_else(
                || Name::opaque("wk", facts.entropy()),
                |run| run.launch.worker_ref.clone(),
            ),
            worker_generation: before.map_or(1, |run| run.last_generation + 1),
            locus_ref: Name::opaque("lc", locus.prefix()),
            command_hash: self.command_hash,
            confined: self.confined,
        };
        Decision::new(
            [Body::WorkerStartAttempt(WorkerStartAttempt { launch: launch.clone(), initiator })],
            launch,
        )
    }
}

/// Records what was seen of a run, as far as the ledger does not hold it already.
#[derive(Clone, Debug)]
pub struct Seen {
    /// The run.
    pub launch: Launch,
    /// Its end, or else it runs.
    pub end: Option<End>,
}

impl Command for Seen {
    /// Whether the end was news.
    type Answer = bool;

    fn decide(self, state: &State, _: &dyn Facts) -> Result<Decision<bool>, Refusal> {
        let Launch { worker, worker_generation, .. } = self.launch.clone();
        let phase = match state.workers.latest(&worker) {
            Some(known) if known.launch.worker_generation == worker_generation => known.phase,
            Some(known) if known.last_generation >= worker_generation => Phase::Removed,
            // A repair set its start aside.
            _ => Phase::Starting,
        };
        let ran = matches!(self.end, None | Some(End::Exited(_)));
        let started = (phase == Phase::Starting && ran).then_some(Body::WorkerStarted(self.launch));
        let end = self.end.filter(|_| matches!(phase, Phase::Starting | Phase::Running));
        let ended =
            end.map(|end| Body::WorkerEnded(WorkerEnded { worker, worker_generation, end }));
        Decision::new(started.into_iter().chain(ended), end.is_some())
    }
}

/// Takes an ended worker off the list.
#[derive(Debug)]
pub struct Remove {
    /// Who asks.
    pub peer: PeerId,
    /// The worker.
    pub name: Name,
}

impl Command for Remove {
    type Answer = ();

    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<()>, Refusal> {
        let initiator = facts.person(self.peer)?;
        let worker = state.workers.listed(&self.name)?;
        if worker.is_live(facts) {
            return Err(Refusal::new(
                Code::WorkerRunning,
                format!("{} is still running", self.name),
            ));
        }
        let worker_generation = worker.launch.worker_generation;
        Decision::new(
            [Body::WorkerRemoved(WorkerRemoved {
                worker: self.name,
                worker_generation,
                initiator,
            })],
            (),
        )
    }
}
