//! Notices: those changes to the workers and the requests that may want a person's attention.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio::sync::broadcast;

use super::stream::Follower;
use crate::model::activity::{Doing, Need};
use crate::model::records::End;
use crate::model::{EffectRef, Name, Refusal};
use crate::participants::workers::{HostStatus, ListChange};
use crate::participants::{SharedLedger, WorkerList};
use crate::views::Requests;

/// Something that may want a person's attention. It is never stored.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// A worker rang its bell.
    Bell {
        /// The worker.
        worker: Name,
        /// Its terminal's title, which is the agent's text.
        title: String,
    },
    /// An agent's new request awaits a decision.
    Request {
        /// The agent.
        actor: Name,
        /// The request.
        reference: EffectRef,
    },
    /// An agent's program has begun to wait for a person. A request has its own notice instead.
    Waiting {
        /// The worker.
        worker: Name,
        /// What for.
        need: Need,
    },
    /// An agent's program has ended its turn.
    Idle {
        /// The worker.
        worker: Name,
    },
    /// A worker's run ended.
    Ended {
        /// The worker.
        worker: Name,
        /// How it ended.
        end: End,
    },
}

/// What is no news any more. After a snapshot, whatever is not in here still gets its notice.
#[derive(Default)]
pub(super) struct Known {
    runs: HashMap<Name, KnownRun>,
    requests: HashMap<Name, HashSet<EffectRef>>,
}

#[derive(Clone, Copy, Default)]
struct KnownRun {
    generation: u64,
    bells: u64,
    has_ended: bool,
    doing: Option<Doing>,
}

impl Known {
    /// All that is so at this moment.
    pub fn now(workers: &WorkerList, requests: &Requests) -> Self {
        let mut known = Self::default();
        known.take_workers(&workers.subscribe().0);
        known.take_requests(requests, None);
        known
    }

    fn take_workers(&mut self, all: &[HostStatus]) -> Vec<Notice> {
        let listed: HashSet<_> = all.iter().map(|status| &status.launch.worker).collect();
        self.runs.retain(|name, _| listed.contains(name));
        all.iter().flat_map(|status| self.take_worker(status)).collect()
    }

    fn take_worker(&mut self, status: &HostStatus) -> Vec<Notice> {
        let (worker, (bells, title)) = (|| status.launch.worker.clone(), &status.bells);
        let generation = status.launch.worker_generation;
        let doing = status.doing();
        let has_ended = status.offered_end.is_some();
        let now = KnownRun { generation, bells: *bells, has_ended, doing };
        let before = self.runs.insert(worker(), now).filter(|it| it.generation == generation);
        let before = before.unwrap_or_default();
        let bell = (*bells > before.bells)
            .then(|| Notice::Bell { worker: worker(), title: title.clone() });
        let end = status.offered_end.filter(|_| !before.has_ended);
        let has_worked = status.agent.as_ref().is_some_and(|agent| agent.turns > 0);
        let activity = match (before.doing, doing) {
            (before, now) if before == now || has_ended => None,
            (_, Some(Doing::Waiting(need))) => Some(Notice::Waiting { worker: worker(), need }),
            (Some(_), Some(Doing::Idle)) if has_worked => Some(Notice::Idle { worker: worker() }),
            _ => None,
        };
        let end = end.map(|end| Notice::Ended { worker: worker(), end });
        [bell, activity, end].into_iter().flatten().collect()
    }

    fn take_requests(&mut self, requests: &Requests, actor: Option<&Name>) -> Vec<Notice> {
        let before: HashSet<_> = match actor {
            Some(actor) => self.requests.remove(actor).unwrap_or_default(),
            None => self.requests.drain().flat_map(|(_, references)| references).collect(),
        };
        let pending =
            requests.unsummarised(actor).into_iter().map(|(it, _)| (it.actor, it.reference));
        let notice = |(actor, reference): (Name, EffectRef)| {
            self.requests.entry(actor.clone()).or_default().insert(reference);
            (!before.contains(&reference)).then_some(Notice::Request { actor, reference })
        };
        pending.filter_map(notice).collect()
    }
}

pub(super) struct Notices {
    workers: WorkerList,
    requests: Arc<Requests>,
    known: Known,
    statuses: broadcast::Receiver<ListChange>,
    effects: broadcast::Receiver<Option<Name>>,
    /// What the first snapshot has found.
    unsent: Vec<Notice>,
}

impl Notices {
    /// It listens from now on, before it is first read.
    pub fn new(
        mut known: Known,
        workers: WorkerList,
        requests: Arc<Requests>,
        ledger: &SharedLedger,
    ) -> Self {
        let ((all, statuses), effects) = (workers.subscribe(), ledger.watch_effects());
        let unsent = [known.take_workers(&all), known.take_requests(&requests, None)].concat();
        Self { workers, requests, known, statuses, effects, unsent }
    }
}

impl Follower for Notices {
    type Item = Notice;

    async fn step(&mut self) -> Result<Option<Vec<Notice>>, Refusal> {
        if !self.unsent.is_empty() {
            return Ok(Some(std::mem::take(&mut self.unsent)));
        }
        Ok(Some(tokio::select! {
            change = self.statuses.recv() => match change {
                Ok(ListChange::Changed(status)) => self.known.take_worker(&status),
                Ok(ListChange::Removed(name)) => {
                    self.known.runs.remove(&name);
                    Vec::new()
                }
                Err(_lagged) => {
                    let all;
                    (all, self.statuses) = self.workers.subscribe();
                    self.known.take_workers(&all)
                }
            },
            // After a lag, as after a change of authority, every agent's requests are looked at.
            actor = self.effects.recv() => {
                self.known.take_requests(&self.requests, actor.ok().flatten().as_ref())
            }
        }))
    }
}
