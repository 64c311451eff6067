//! A worker as callers see it, and as they name it for an act.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Bytes, Confinement, Exit, Size};

use super::stories::Stories;
use crate::model::Name;
use crate::model::activity::{Activity, Doing, Need};
use crate::model::records::{AgentProgram, End};
use crate::participants::workers::{HostStatus, WorkerHandle};

/// A worker at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WorkerInfo {
    /// Its name, which is its actor's.
    pub name: Name,
    /// How often that name has been run.
    pub generation: u64,
    /// Whether it runs.
    pub state: WorkerState,
    /// What its agent's program is doing, if it has one that says.
    pub activity: Option<Activity>,
    /// What it waits for. One that is starting may wait for its hook.
    pub waiting_for: Option<Need>,
    /// Since when its program has said so.
    pub activity_since: Option<Timestamp>,
    /// How many prompts that program has had in this run.
    pub turns: u64,
    /// That program, if stepin has given it hooks.
    pub agent_program: Option<AgentProgram>,
    /// Its terminal's rows, while it has a host.
    pub rows: Option<u32>,
    /// Its terminal's columns, while it has a host.
    pub cols: Option<u32>,
    /// Its program's process.
    pub pid: Option<u32>,
    /// The process that its host runs in.
    pub host_pid: Option<u32>,
    /// How many of its requests await a decision.
    pub pending: u64,
    /// How many of its agent's acts and tool calls are unresolved.
    pub unknown: u64,
    /// Where it was started. It is empty if the ledger cannot say. Escape it for a terminal.
    pub directory: Bytes,
    /// The title that it set. This is the agent's text.
    pub title: String,
    /// Whether it rang its bell since a person last attached or typed.
    pub bell: bool,
    /// Seconds since its last output.
    pub idle_s: Option<u64>,
    /// Its exit status as a shell gives it, once it has one.
    pub status: Option<u8>,
    /// Whether it has ended after a person asked for it to be stopped.
    pub stopped: bool,
    /// Whether it is confined.
    pub confined: bool,
    /// How far. It is `None` for a run that 0.1.0 confined, which was less than `Basic`.
    pub confinement: Confinement,
    /// Whether it is frozen because a protected path has changed.
    pub protected_path_changed: bool,
}

/// Whether a worker runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WorkerState {
    /// Its program runs.
    Running,
    /// Its processes are held still.
    Frozen,
    /// Its program has ended.
    Exited,
    /// Its host cannot be reached, and nobody saw its program end.
    Lost,
}

display_as_stored!(WorkerState);

/// The run of a worker that a caller means to act on.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Aim {
    pub(crate) worker: String,
    pub(crate) generation: Option<u64>,
    pub(crate) id: Option<String>,
}

impl WorkerInfo {
    /// This run, as the target of an act.
    pub fn aim(&self) -> Aim {
        Aim::new(&self.name, self.generation)
    }

    /// Whether its program still runs, frozen or not.
    pub fn is_live(&self) -> bool {
        matches!(self.state, WorkerState::Running | WorkerState::Frozen)
    }

    /// Its terminal's size, while it has a host.
    pub fn size(&self) -> Option<Size> {
        Some(Size::new(self.rows?, self.cols?))
    }

    /// The worker as its terminal last published it.
    pub(crate) fn now(worker: &WorkerHandle, stories: &Stories) -> Self {
        let status = worker.status().clone();
        Self::new(&status, status.end, stories)
    }

    /// A worker with this status, taken to have come to `end`.
    pub(crate) fn new(status: &HostStatus, end: Option<End>, stories: &Stories) -> Self {
        let (launch, host) = (&status.launch, status.host.as_ref());
        let (state, exit) = match end {
            Some(End::Exited(exit)) => (WorkerState::Exited, Some(exit)),
            Some(End::Lost | End::NotStarted) => (WorkerState::Lost, None),
            None if status.is_held() => (WorkerState::Frozen, None),
            None => (WorkerState::Running, None),
        };
        let (ledger, now) = (&stories.ledger, stories.ledger.now());
        let (pending, protected_path_changed) = ledger.state(|state| {
            let pending = state.effects.waiting_of(&launch.worker).filter(|it| it.is_pending(now));
            (pending.count(), state.authority.changed.contains_key(&launch.worker))
        });
        let (unknown, stopped) = ledger.state(|state| {
            let listed = state.workers.get(&launch.worker);
            let agent = listed.filter(|it| it.launch.worker_ref == launch.worker_ref);
            let unknown = agent.map_or(0, |it| stories.count_unresolved_of(it, state, now));
            (unknown, agent.is_some_and(|it| it.launch == **launch && it.stop.is_some()))
        });
        let doing = status.doing().filter(|_| end.is_none()).map(|doing| match doing {
            Doing::Starting | Doing::Working if pending > 0 => Doing::Waiting(Need::Approval),
            doing => doing,
        });
        let is_held_back = doing == Some(Doing::Starting) && status.is_held_back();
        let (activity, need) = doing.map(Doing::split).unzip();
        Self {
            activity,
            waiting_for: need.flatten().or(is_held_back.then_some(Need::Hook)),
            activity_since: doing.and(status.agent.as_ref()).and_then(|it| Some(it.reading?.1)),
            turns: status.agent.as_ref().map_or(0, |agent| agent.turns),
            agent_program: launch.agent_program.clone(),
            name: launch.worker.clone(),
            generation: launch.worker_generation,
            state,
            rows: status.size().map(|size| size.rows),
            cols: status.size().map(|size| size.cols),
            pid: host.map(|host| host.pid),
            host_pid: host.map(|host| host.host_pid),
            pending: pending as u64,
            unknown,
            directory: Bytes::clone(&status.directory),
            stopped: stopped && exit.is_some(),
            title: host.map(|host| host.status.title.clone()).unwrap_or_default(),
            bell: host.is_some_and(|host| host.status.bell),
            idle_s: host.map(|host| host.status.idle_s),
            status: exit.map(Exit::status),
            confined: launch.confined,
            confinement: launch.confinement,
            protected_path_changed,
        }
    }
}

impl Aim {
    /// This worker, as long as it is still in this generation.
    pub fn new(worker: impl ToString, generation: u64) -> Self {
        Self { generation: Some(generation), ..Self::current(worker) }
    }

    /// This worker, in whichever generation it is when the act begins.
    pub fn current(worker: impl ToString) -> Self {
        Self { worker: worker.to_string(), generation: None, id: None }
    }

    /// Gives the act an id. Once it has an attempt, a repeat of the id gets the recorded state and
    /// executes nothing, so a caller who lost the reply can safely ask again.
    pub fn with_id(self, id: impl ToString) -> Self {
        Self { id: Some(id.to_string()), ..self }
    }
}

/// [`Aim::current`].
impl From<&str> for Aim {
    fn from(worker: &str) -> Self {
        Self::current(worker)
    }
}
