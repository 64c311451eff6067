//! What can be asked about the listed workers without changing them.

use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::join_all;

use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Ask, Exit, Reply, Size};

use crate::model::records::End;
use crate::model::{Code, Name, Refusal};
use crate::orchestration::context::stopped;
use crate::orchestration::{Aim, Context};
use crate::participants::desk::Desk;

/// A host that takes longer than this to describe itself is listed as it was last seen.
const GLANCE: Duration = Duration::from_millis(250);

/// A worker at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WorkerInfo {
    /// Its name, which is its actor's.
    pub name: Name,
    /// How often that name has been run.
    pub generation: u64,
    /// What it is doing.
    pub state: WorkerState,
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
    /// The title that it set. This is the agent's text.
    pub title: String,
    /// Whether it rang its bell since a person last attached or typed.
    pub bell: bool,
    /// Seconds since its last output.
    pub idle_s: Option<u64>,
    /// Its exit status as a shell gives it, once it has one.
    pub status: Option<u8>,
    /// Whether it runs under Landlock.
    pub confined: bool,
}

impl WorkerInfo {
    /// This run, as the target of an act.
    pub fn aim(&self) -> Aim {
        Aim::new(&self.name, self.generation)
    }

    /// Its terminal's size, while it has a host.
    pub fn size(&self) -> Option<Size> {
        Some(Size::new(self.rows?, self.cols?))
    }
}

/// What a worker is doing.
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

impl Context {
    /// Every listed worker, by name.
    pub async fn workers(&self) -> Vec<WorkerInfo> {
        join_all(self.desks.all().iter().map(|desk| self.look_at(desk))).await
    }

    /// One listed worker.
    pub async fn worker(&self, name: &str) -> Result<WorkerInfo, Refusal> {
        Ok(self.look_at(&*self.desk(name)?).await)
    }

    /// Where the host of a worker's current run listens.
    pub fn host_socket(&self, name: &str) -> Result<PathBuf, Refusal> {
        Ok(self.socket_of(&*self.desk(name)?))
    }

    /// The generation of a worker's current run.
    pub fn generation_of(&self, name: &str) -> Result<u64, Refusal> {
        Ok(self.desk(name)?.launch.worker_generation)
    }

    /// A worker's screen as text. It can be read after the program has ended.
    pub async fn screen(&self, name: &str) -> Result<String, Refusal> {
        match self.desk(name)?.read(self.deadlines.host, Ask::Screen).await? {
            Reply::Screen(text) => Ok(text),
            _ => {
                Err(Refusal::new(Code::ParticipantUnavailable, "the host's reply was not a screen"))
            }
        }
    }

    /// Waits for a worker's current run to end. A lost one has no known exit.
    pub async fn wait(&self, name: &str) -> Result<Option<Exit>, Refusal> {
        let mut sight = self.desk(name)?.sight.subscribe();
        let ended = self
            .halted
            .run_until_cancelled(sight.wait_for(|sight| sight.end.is_some() && sight.reported));
        let end = match ended.await.ok_or_else(|| stopped(Code::ParticipantUnavailable))? {
            Ok(sight) => sight.end,
            Err(_) => None,
        };
        // A run that was removed at once has its end there all the same.
        Ok(if let Some(End::Exited(exit)) = end.or_else(|| sight.borrow().end) {
            Some(exit)
        } else {
            None
        })
    }

    /// Asks a worker's host how it is, and describes the worker.
    pub(crate) async fn look_at(&self, desk: &Desk) -> WorkerInfo {
        let _ = desk.read(GLANCE, Ask::Status).await;
        self.describe(desk)
    }

    pub(crate) fn describe(&self, desk: &Desk) -> WorkerInfo {
        let sight = desk.sight.borrow().clone();
        let status = sight.host.as_ref().map(|host| &host.status);
        let (state, exit) = match sight.end {
            Some(End::Exited(exit)) => (WorkerState::Exited, Some(exit)),
            Some(End::Lost | End::NotStarted) => (WorkerState::Lost, None),
            None if status.is_some_and(|status| status.frozen) => (WorkerState::Frozen, None),
            None => (WorkerState::Running, None),
        };
        let now = self.now();
        let pending = self.ledger.state(|state| {
            let waiting = state.effects.waiting_of(&desk.launch.worker);
            waiting.filter(|effect| effect.is_pending(now)).count()
        });
        WorkerInfo {
            name: desk.launch.worker.clone(),
            generation: desk.launch.worker_generation,
            state,
            rows: status.map(|status| status.size.rows),
            cols: status.map(|status| status.size.cols),
            pid: sight.host.as_ref().map(|host| host.pid),
            host_pid: sight.host.as_ref().map(|host| host.host_pid),
            pending: pending as u64,
            title: status.map(|status| status.title.clone()).unwrap_or_default(),
            bell: status.is_some_and(|status| status.bell),
            idle_s: status.map(|status| status.idle_s),
            status: exit.map(Exit::status),
            confined: desk.launch.confined,
        }
    }
}
