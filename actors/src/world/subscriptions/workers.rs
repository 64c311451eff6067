//! Following the workers, or one run of one.
//!
//! An end is told only once the ledger has been offered it. So unless the ledger is failing,
//! whoever hears of it finds it there.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, watch};

use super::stream::Follower;
use super::update::Update;
use crate::model::records::End;
use crate::model::{Name, Refusal};
use crate::participants::WorkerList;
use crate::participants::workers::{HostStatus, ListChange};
use crate::views::{Stories, WorkerInfo};

/// One run of a worker, at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunUpdate {
    /// The worker.
    pub worker: WorkerInfo,
    /// How the run ended. The update that has this is the last.
    pub end: Option<End>,
}

pub(super) struct AllWorkers {
    workers: WorkerList,
    stories: Arc<Stories>,
    /// What the terminals publish, and whose requests have changed. Absent before the first
    /// snapshot.
    changes: Option<(broadcast::Receiver<ListChange>, broadcast::Receiver<Option<Name>>)>,
    /// A bracket that dies leaves its act unresolved, and no record says so.
    bracket_ends: watch::Receiver<()>,
    /// The acts that have been left so, when that was last looked at.
    stranded: BTreeMap<u64, Name>,
    /// What the subscriber has been told, and the status that that came from.
    told: BTreeMap<Name, (WorkerInfo, Arc<HostStatus>)>,
}

impl AllWorkers {
    pub fn new(workers: WorkerList, stories: Arc<Stories>) -> Self {
        let bracket_ends = stories.in_flight.watch_ends();
        Self {
            workers,
            stories,
            changes: None,
            bracket_ends,
            stranded: BTreeMap::new(),
            told: BTreeMap::new(),
        }
    }

    async fn snapshot(&mut self) -> Update<WorkerInfo> {
        // A host does not announce each second of idleness.
        join_all(self.workers.all().iter().map(|worker| worker.glance())).await;
        let (statuses, changes) = self.workers.subscribe();
        self.changes = Some((changes, self.stories.ledger.watch_effects()));
        self.told.clear();
        let workers = statuses.into_iter().filter_map(|status| self.tell(Arc::new(status)));
        Update::Snapshot(workers.collect())
    }

    /// The worker with this status, unless the subscriber has just that already.
    fn tell(&mut self, status: Arc<HostStatus>) -> Option<WorkerInfo> {
        let now = WorkerInfo::new(&status, status.offered_end, &self.stories);
        let before = self.told.insert(now.name.clone(), (now.clone(), status));
        before.is_none_or(|(before, _)| differs(&before, &now)).then_some(now)
    }

    /// Counts the requests and the unresolved acts of one worker again, or those of all.
    fn recount(&mut self, actor: Option<&Name>) -> Vec<Update<WorkerInfo>> {
        let concerned: Vec<_> = match actor {
            Some(actor) => self.told.get(actor).into_iter().collect(),
            None => self.told.values().collect(),
        };
        let statuses: Vec<_> = concerned.into_iter().map(|(_, status)| status.clone()).collect();
        statuses.into_iter().filter_map(|status| self.tell(status)).map(Update::Changed).collect()
    }

    fn recount_newly_stranded(&mut self) -> Vec<Update<WorkerInfo>> {
        let before = std::mem::replace(&mut self.stranded, self.stories.stranded());
        let mut new = self.stranded.clone();
        new.retain(|seq, _| !before.contains_key(seq));
        new.values().flat_map(|actor| self.recount(Some(actor))).collect()
    }
}

impl Follower for AllWorkers {
    type Item = Update<WorkerInfo>;

    async fn step(&mut self) -> Result<Option<Vec<Self::Item>>, Refusal> {
        let Some((statuses, requests)) = &mut self.changes else {
            return Ok(Some(vec![self.snapshot().await]));
        };
        Ok(Some(tokio::select! {
            change = statuses.recv() => match change {
                Ok(ListChange::Changed(status)) if is_ending(&status) => Vec::new(),
                Ok(ListChange::Changed(status)) => {
                    Vec::from_iter(self.tell(status).map(Update::Changed))
                }
                Ok(ListChange::Removed(name)) => {
                    Vec::from_iter(self.told.remove(&name).map(|_| Update::Removed(name)))
                }
                Err(_lagged) => vec![self.snapshot().await],
            },
            Ok(()) = self.bracket_ends.changed() => self.recount_newly_stranded(),
            actor = requests.recv() => match actor {
                Ok(actor) => self.recount(actor.as_ref()),
                Err(_lagged) => vec![self.snapshot().await],
            },
        }))
    }
}

/// It reads its run's own status, so it cannot fall behind, and hears the end however soon the
/// worker is removed or restarted.
pub(super) struct OneRun {
    status: watch::Receiver<HostStatus>,
    /// A request changes what it waits for, and its host says nothing of that.
    effects: broadcast::Receiver<Option<Name>>,
    stories: Arc<Stories>,
    told: Option<RunUpdate>,
}

impl OneRun {
    pub fn new(mut status: watch::Receiver<HostStatus>, stories: Arc<Stories>) -> Self {
        status.mark_changed();
        Self { status, effects: stories.ledger.watch_effects(), stories, told: None }
    }
}

impl Follower for OneRun {
    type Item = RunUpdate;

    async fn step(&mut self) -> Result<Option<Vec<RunUpdate>>, Refusal> {
        if self.told.as_ref().is_some_and(|told| told.end.is_some()) {
            return Ok(None);
        }
        let is_unlisted = tokio::select! {
            biased;
            changed = self.status.changed() => changed.is_err(),
            Ok(_) | Err(RecvError::Lagged(_)) = self.effects.recv() => false,
        };
        let status = self.status.borrow_and_update().clone();
        let end = if is_unlisted { status.end.or(Some(End::Lost)) } else { status.offered_end };
        let now = RunUpdate { worker: WorkerInfo::new(&status, end, &self.stories), end };
        let before = self.told.replace(now.clone());
        let is_news = before.is_none_or(|before| differs(&before.worker, &now.worker));
        Ok(Some(is_news.then_some(now).into_iter().collect()))
    }
}

fn is_ending(status: &HostStatus) -> bool {
    status.end.is_some() && status.offered_end.is_none()
}

/// Whether more has changed than the time since the last output.
fn differs(before: &WorkerInfo, now: &WorkerInfo) -> bool {
    *before != WorkerInfo { idle_s: before.idle_s, ..now.clone() }
}
