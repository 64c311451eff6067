//! Which agent a caller is.

use std::sync::Arc;
use std::time::Duration;

use stepin_host::protocol::Reach;
use stepin_host::sys::identity::Lineage;
use tokio::time::{Instant, sleep};

use crate::model::{AgentId, Name};
use crate::orchestration::Context;
use crate::participants::desk::Desk;

impl Context {
    /// The agent that has this name now.
    pub fn agent_named(&self, name: &Name) -> AgentId {
        let listed = self.desks.get(name).map(|desk| desk.launch.agent());
        listed.unwrap_or_else(|| AgentId { name: name.clone(), worker_ref: None })
    }

    /// Notes that the embedder runs an agent of this name itself, unless a worker has the name. That
    /// agent can then be given grants, until one does.
    pub fn embed(&self, name: &Name) {
        if self.desks.get(name).is_none() {
            self.embedded.lock().insert(name.clone());
        }
    }
    /// The worker among whose processes one with this lineage is.
    pub fn worker_of(&self, lineage: &Lineage) -> Option<AgentId> {
        let roots = self.desks.all().into_iter().filter_map(|desk| {
            let root = desk.sight.borrow().host.as_ref().map(|host| match host.reach {
                Reach::Tree => host.host_pid,
                Reach::Session => host.pid,
            });
            Some((lineage.pids.iter().position(|pid| Some(*pid) == root)?, desk))
        });
        roots.min_by_key(|(nearness, _)| *nearness).map(|(_, desk)| desk.launch.agent())
    }

    /// [`Self::worker_of`], for a program that may be calling before its host has been heard from.
    pub async fn await_worker_of(&self, lineage: &Lineage) -> Option<AgentId> {
        if let found @ Some(_) = self.worker_of(lineage) {
            return found;
        }
        let due = Instant::now() + self.deadlines.participant;
        let unheard = |desk: &Arc<Desk>| {
            let sight = desk.sight.borrow();
            sight.host.is_none() && sight.end.is_none()
        };
        loop {
            let starting = !self.claimed.lock().is_empty() || self.desks.all().iter().any(unheard);
            let found = self.worker_of(lineage);
            if found.is_some() || !starting || Instant::now() >= due {
                return found;
            }
            sleep(Duration::from_millis(2)).await;
        }
    }
}
