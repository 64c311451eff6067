//! A person's standing settings for confined workers: reading them, and changing them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Bytes, Destination, HostPattern};
use tokio::sync::{Mutex, watch};

use super::lifecycle::inheriting;
use crate::boundary::{ProjectSettings, SettingsFile, Surroundings, project_of};
use crate::model::approval::Class;
use crate::model::commands::Approve;
use crate::model::{Code, EffectRef, Refusal, Terms, Unknown};
use crate::participants::{Coordinator, PersonConnection, SharedLedger, WorkerList};
use crate::views::Requests;

/// Where a setting holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Holds {
    /// In one project: a repository with its worktrees, or else a directory.
    InProject,
    /// In every project.
    Everywhere,
}

/// Owns `projects.json`.
pub struct Projects {
    pub(crate) coordinator: Arc<Coordinator>,
    pub(crate) requests: Arc<Requests>,
    pub(crate) workers: WorkerList,
    pub(crate) ledger: SharedLedger,
    pub(crate) writing: Mutex<()>,
    /// Told after each change.
    pub(crate) changes: watch::Sender<()>,
}

impl Projects {
    /// The settings that hold for a worker that is started in `directory`.
    pub async fn settings(&self, directory: Bytes) -> Result<ProjectSettings, Refusal> {
        self.of_project(self.project_at(directory).await?).await
    }

    /// Adds to those settings, and then takes from them.
    pub async fn change(
        &self,
        directory: Bytes,
        holds: Holds,
        add: Terms,
        remove: Terms,
    ) -> Result<ProjectSettings, Refusal> {
        let project = self.project_at(directory).await?;
        let checked = self.ledger.read(move |ledger| {
            let around = Surroundings::of(&inheriting([""]), ledger.private_paths(), None);
            Ok((around.check_given(add)?, Surroundings::as_on_disk(remove)?))
        });
        let (add, remove) = checked.await?;
        self.write(project, holds, add, remove).await
    }

    /// Approves a request for a host, and keeps that host in the settings.
    pub async fn keep_host(
        &self,
        person: &PersonConnection,
        reference: EffectRef,
        hash: String,
        holds: Holds,
    ) -> Result<(), Refusal> {
        let shown = self.requests.show(reference).await?;
        let not_a_host =
            || Refusal::new(Code::RequestInvalid, "only a request for a host can be kept");
        let destination = serde_json::from_slice::<Destination>(shown.payload()?.canonical()).ok();
        let destination =
            destination.filter(|_| shown.request.class == Class::Network).ok_or_else(not_a_host)?;
        let worker = self.workers.named(shown.request.actor.as_str())?;
        let project = self.ledger.recipe(&worker.launch).await?.project.ok_or_else(not_a_host)?;
        // A file that cannot be read is found before anything is approved.
        self.of_project(project.as_path().into()).await?;
        self.coordinator.commit_for(person, |peer| Approve { peer, reference, hash }).await?;

        let mut add = Terms::default();
        // A person who has seen the name's local address has as good as given that name.
        let list = if destination.address.is_some() { &mut add.hosts } else { &mut add.kept_hosts };
        list.insert(HostPattern::from(&destination));
        let written = self.write(project.as_path().into(), holds, add, Terms::default()).await;
        written
            .map(drop)
            .map_err(|refusal| Unknown::after("the request was approved", refusal).into())
    }

    pub(crate) async fn of_project(&self, project: PathBuf) -> Result<ProjectSettings, Refusal> {
        self.ledger.read(move |ledger| Ok(SettingsFile::read(&ledger.home())?.of(&project))).await
    }

    async fn project_at(&self, directory: Bytes) -> Result<PathBuf, Refusal> {
        let find = move |directory: &Path| {
            let missing = |error| {
                Refusal::new(Code::TermsInvalid, format!("{}: {error}", directory.display()))
            };
            let home = std::env::home_dir().and_then(|it| it.canonicalize().ok());
            Ok(project_of(&directory.canonicalize().map_err(missing)?, home.as_deref()))
        };
        self.ledger.read(move |_| find(directory.as_path())).await
    }

    async fn write(
        &self,
        project: PathBuf,
        holds: Holds,
        add: Terms,
        remove: Terms,
    ) -> Result<ProjectSettings, Refusal> {
        let _alone = self.writing.lock().await;
        let written = self.ledger.change(move |ledger| {
            let mut file = SettingsFile::read(&ledger.home())?;
            let terms = file.terms_mut(Some(&*project).filter(|_| holds == Holds::InProject))?;
            terms.add(&add);
            terms.remove(&remove);
            let unsaved = |error| {
                let message = format!("the settings may not have been saved: {error}");
                Refusal::new(Code::ParticipantIndeterminate, message)
            };
            file.write(&ledger.home()).map_err(unsaved)?;
            Ok(file.of(&project))
        });
        let written = written.await;
        self.changes.send_replace(());
        written
    }
}
