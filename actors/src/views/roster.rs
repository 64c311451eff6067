//! What can be asked about the listed workers without changing them.

use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Ask, Bytes, Reply};

use super::worker_info::WorkerInfo;
use crate::model::{Code, Refusal};
use crate::participants::workers::{HostFiles, WorkerHandle};
use crate::participants::{SharedLedger, WorkerList};

/// Describes workers, each as its host says that it is now.
pub struct Roster {
    pub(crate) workers: WorkerList,
    pub(crate) ledger: SharedLedger,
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

    /// A worker's screen as text. It can be read after the program has ended.
    pub async fn screen(&self, name: &str) -> Result<String, Refusal> {
        let Reply::Screen(text) = self.workers.named(name)?.ask(self.deadline, Ask::Screen).await?
        else {
            let message = "the host's reply was not a screen";
            return Err(Refusal::new(Code::ParticipantUnavailable, message));
        };
        Ok(text)
    }

    async fn look_at(&self, worker: &WorkerHandle) -> WorkerInfo {
        worker.glance().await;
        WorkerInfo::now(worker, &self.ledger)
    }
}
