//! What can be asked about the listed workers without changing them.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Ask, Bytes, Reply};

use super::stories::Stories;
use super::worker_info::WorkerInfo;
use crate::boundary::ProtectedItem;
use crate::model::{Code, Recipe, Refusal, Terms, Worktree};
use crate::participants::workers::{HostFiles, WorkerHandle};
use crate::participants::{SharedLedger, WorkerList};

/// Describes workers, each as its host says that it is now.
pub struct Roster {
    pub(crate) workers: WorkerList,
    pub(crate) ledger: SharedLedger,
    pub(crate) stories: Arc<Stories>,
    /// For a host to give its screen.
    pub(crate) deadline: Duration,
}

/// A worker, and where a viewer finds its host.
#[derive(Debug, Serialize, Deserialize)]
pub struct Located {
    /// The worker.
    pub worker: WorkerInfo,
    socket: Bytes,
}

/// What a worker may do.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Boundary {
    /// Its working directory.
    pub directory: Bytes,
    /// The terms of its launch, with those of the settings and its place. `None` if it is not
    /// confined.
    pub terms: Option<Terms>,
    /// What its adapter has done that a person would not expect. Escape these for a terminal.
    pub remarks: Vec<String>,
    /// The worktree of stepin's that it is in.
    pub worktree: Option<Worktree>,
}

impl Boundary {
    /// Whether the worker can write in its own directory.
    pub fn can_write_its_directory(&self) -> bool {
        self.terms.as_ref().is_none_or(|terms| terms.make_writable(self.directory.as_path()))
    }
}

impl Located {
    /// Where its host listens.
    pub fn socket(&self) -> PathBuf {
        self.socket.as_path().into()
    }
}

impl Roster {
    /// Every listed worker, by name.
    pub async fn all(&self) -> Vec<WorkerInfo> {
        join_all(self.workers.all().iter().map(|worker| self.look_at(worker))).await
    }

    /// One listed worker.
    pub async fn locate(&self, name: &str) -> Result<Located, Refusal> {
        let worker = self.workers.named(name)?;
        let socket = HostFiles::of(&worker.launch, &self.ledger.home()).socket.into();
        Ok(Located { worker: self.look_at(&worker).await, socket })
    }

    /// One listed worker's boundary.
    pub async fn boundary(&self, name: &str) -> Result<Boundary, Refusal> {
        let worker = self.workers.named(name)?;
        let Recipe { directory, terms, remarks, worktree, .. } =
            self.ledger.recipe(&worker.launch).await?;
        Ok(Boundary { directory, terms, remarks, worktree })
    }

    /// What one listed worker is frozen for having changed, if it is.
    pub async fn changes(&self, name: &str) -> Result<Option<Vec<ProtectedItem>>, Refusal> {
        let worker = self.workers.named(name)?;
        let latch = self.ledger.state(|state| state.authority.changed.get(worker.name()).copied());
        let listed = self.ledger.text(latch.flatten()).await;
        Ok(latch.map(|_| listed.and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default()))
    }

    /// A worker's screen as text. It can be read after the program has ended.
    pub async fn screen(&self, name: &str) -> Result<String, Refusal> {
        self.text(name, Ask::Screen).await
    }

    /// The same, with its scrollback before it. A host of version 1 gives none.
    pub async fn history(&self, name: &str) -> Result<String, Refusal> {
        let is_old = self.workers.named(name)?.status().version() == Some(1);
        self.text(name, if is_old { Ask::Screen } else { Ask::History }).await
    }

    async fn text(&self, name: &str, ask: Ask) -> Result<String, Refusal> {
        let Reply::Screen(text) = self.workers.named(name)?.ask(self.deadline, ask).await? else {
            let message = "the host's reply was not a screen";
            return Err(Refusal::new(Code::ParticipantUnavailable, message));
        };
        Ok(text)
    }

    async fn look_at(&self, worker: &WorkerHandle) -> WorkerInfo {
        worker.glance().await;
        WorkerInfo::now(worker, &self.stories)
    }
}
