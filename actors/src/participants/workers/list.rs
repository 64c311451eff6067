//! Where a worker's handle is found by its name, and where its changes are heard.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use stepin_host::protocol::Reach;
use stepin_host::sys::identity::Lineage;
use tokio::sync::{Notify, broadcast};
use tokio::time::timeout;

use super::handle::WorkerHandle;
use super::status::HostStatus;
use crate::model::state::unknown_worker;
use crate::model::{AgentId, Code, Name, Refusal};

/// A subscriber that is further behind than this needs a new snapshot.
const CHANGES_KEPT: usize = 256;

/// The listed workers. This holds only addresses, so it outlives every actor, and only the holder
/// of a name's claim changes what stands under that name.
#[derive(Clone)]
pub struct WorkerList(Arc<SharedList>);

struct SharedList {
    listed: RwLock<HashMap<Name, Arc<WorkerHandle>>>,
    claimed: Mutex<HashSet<Name>>,
    /// The embedder's own agents, which have no worker.
    embedded: Mutex<HashSet<Name>>,
    /// Sent to only under the lock of `listed`, so that a snapshot lies between two changes.
    changes: broadcast::Sender<ListChange>,
    /// Woken by whatever may show whose a process is.
    arrivals: Notify,
}

#[derive(Clone)]
pub(crate) enum ListChange {
    Changed(Arc<HostStatus>),
    Removed(Name),
}

/// The sole right to start or remove the worker of one name.
pub(crate) struct NameClaim {
    workers: WorkerList,
    pub name: Name,
}

impl WorkerList {
    pub(crate) fn new(listed: impl IntoIterator<Item = Arc<WorkerHandle>>) -> Self {
        let listed = listed.into_iter().map(|worker| (worker.name().clone(), worker));
        Self(Arc::new(SharedList {
            listed: RwLock::new(listed.collect()),
            claimed: Mutex::default(),
            embedded: Mutex::default(),
            changes: broadcast::Sender::new(CHANGES_KEPT),
            arrivals: Notify::new(),
        }))
    }

    pub(crate) fn get(&self, name: &Name) -> Option<Arc<WorkerHandle>> {
        self.0.listed.read().get(name).cloned()
    }

    /// [`Self::get`], for a name as a caller wrote it.
    pub(crate) fn named(&self, name: &str) -> Result<Arc<WorkerHandle>, Refusal> {
        let name = Name::new(name)?;
        self.get(&name).ok_or_else(|| unknown_worker(&name))
    }

    /// Whether this very run is listed.
    pub(crate) fn is_listed(&self, worker: &Arc<WorkerHandle>) -> bool {
        self.get(worker.name()).is_some_and(|listed| Arc::ptr_eq(&listed, worker))
    }

    /// By name.
    pub(crate) fn all(&self) -> Vec<Arc<WorkerHandle>> {
        by_name(&self.0.listed.read())
    }

    /// The one worker with this name, or all if there is no name.
    pub(crate) fn one_or_all(&self, name: Option<&Name>) -> Vec<Arc<WorkerHandle>> {
        name.map_or_else(|| self.all(), |name| self.get(name).into_iter().collect())
    }

    /// Each worker's status, and every change that follows those.
    pub(crate) fn subscribe(&self) -> (Vec<HostStatus>, broadcast::Receiver<ListChange>) {
        let listed = self.0.listed.write();
        let statuses = by_name(&listed).into_iter().map(|worker| worker.status().clone());
        (statuses.collect(), self.0.changes.subscribe())
    }

    /// Changes a worker's status, and tells whoever listens. Only its terminal calls this.
    pub(in crate::participants) fn publish(
        &self,
        worker: &Arc<WorkerHandle>,
        change: impl FnOnce(&mut HostStatus),
    ) {
        worker.status.send_modify(change);
        self.0.arrivals.notify_waiters();
        let listed = self.0.listed.read();
        // A terminal may outlast its run's place on the list by a moment.
        let is_listed = || listed.get(worker.name()).is_some_and(|it| Arc::ptr_eq(it, worker));
        if self.0.changes.receiver_count() > 0 && is_listed() {
            let _ = self.0.changes.send(ListChange::Changed(Arc::new(worker.status().clone())));
        }
    }

    pub(crate) fn claim(&self, name: Name) -> Result<NameClaim, Refusal> {
        if self.0.claimed.lock().insert(name.clone()) {
            Ok(NameClaim { workers: self.clone(), name })
        } else {
            Err(Refusal::new(Code::NameInUse, format!("{name} is being started or removed")))
        }
    }

    /// The agent that has this name now.
    pub fn agent_named(&self, name: &Name) -> AgentId {
        let listed = self.get(name).map(|worker| worker.launch.agent());
        listed.unwrap_or_else(|| AgentId { name: name.clone(), worker_ref: None })
    }

    /// Notes that the embedder runs an agent of this name itself, unless a worker has the name.
    /// That agent can then be given grants, until one does.
    pub fn embed(&self, name: &Name) {
        if self.get(name).is_none() {
            self.0.embedded.lock().insert(name.clone());
        }
    }

    pub(crate) fn is_embedded(&self, name: &Name) -> bool {
        self.0.embedded.lock().contains(name)
    }

    /// The agent among whose worker's processes one with this lineage is.
    pub fn agent_of(&self, lineage: &Lineage) -> Option<AgentId> {
        let listed = self.0.listed.read();
        let roots = listed.values().filter_map(|worker| {
            let root = worker.status().host.as_ref().map(|host| match host.reach {
                Reach::Tree => host.host_pid,
                Reach::Session => host.pid,
            });
            Some((lineage.pids.iter().position(|pid| Some(*pid) == root)?, worker))
        });
        roots.min_by_key(|(nearness, _)| *nearness).map(|(_, worker)| worker.launch.agent())
    }

    /// [`Self::agent_of`], for a program that may be calling before its host has been heard from.
    pub async fn await_agent_of(&self, lineage: &Lineage, deadline: Duration) -> Option<AgentId> {
        let known = async {
            loop {
                let (arrival, is_starting) = (self.0.arrivals.notified(), self.is_any_starting());
                match self.agent_of(lineage) {
                    None if is_starting => arrival.await,
                    found => return found,
                }
            }
        };
        timeout(deadline, known).await.ok().flatten()
    }

    fn is_any_starting(&self) -> bool {
        let is_unheard = |worker: &Arc<WorkerHandle>| {
            let status = worker.status();
            status.host.is_none() && status.end.is_none()
        };
        let is_claimed = !self.0.claimed.lock().is_empty();
        is_claimed || self.0.listed.read().values().any(is_unheard)
    }
}

fn by_name(listed: &HashMap<Name, Arc<WorkerHandle>>) -> Vec<Arc<WorkerHandle>> {
    let mut all: Vec<_> = listed.values().cloned().collect();
    all.sort_unstable_by(|a, b| a.name().cmp(b.name()));
    all
}

impl NameClaim {
    /// The worker that is listed under the name.
    pub fn current(&self) -> Option<Arc<WorkerHandle>> {
        self.workers.get(&self.name)
    }

    /// Lists `worker`, or nobody, under the name. Gives the one that was there.
    pub(in crate::participants) fn replace(
        &self,
        worker: Option<Arc<WorkerHandle>>,
    ) -> Option<Arc<WorkerHandle>> {
        let SharedList { listed, embedded, changes, .. } = &*self.workers.0;
        let mut listed = listed.write();
        match worker {
            // Subscribers hear of it once its terminal has published.
            Some(worker) => {
                embedded.lock().remove(&self.name);
                listed.insert(self.name.clone(), worker)
            }
            None => {
                let _ = changes.send(ListChange::Removed(self.name.clone()));
                listed.remove(&self.name)
            }
        }
    }
}

impl Drop for NameClaim {
    fn drop(&mut self) {
        self.workers.0.claimed.lock().remove(&self.name);
        self.workers.0.arrivals.notify_waiters();
    }
}
