//! Which worker a process belongs to.

use std::sync::Arc;
use std::time::Duration;

use stepin_host::protocol::Reach;
use stepin_host::sys::identity::Lineage;
use tokio::time::{Instant, sleep};

use crate::model::Name;
use crate::orchestration::Context;
use crate::participants::desk::Desk;

impl Context {
    /// The worker among whose processes one with this lineage is.
    pub fn worker_of(&self, lineage: &Lineage) -> Option<Name> {
        let roots = self.desks.all().into_iter().filter_map(|desk| {
            let root = desk.sight.borrow().host.as_ref().map(|host| match host.reach {
                Reach::Tree => host.host_pid,
                Reach::Session => host.pid,
            });
            Some((lineage.pids.iter().position(|pid| Some(*pid) == root)?, desk))
        });
        roots.min_by_key(|(nearness, _)| *nearness).map(|(_, desk)| desk.launch.worker.clone())
    }

    /// [`Self::worker_of`], for a program that may be calling before its host has been heard from.
    pub async fn await_worker_of(&self, lineage: &Lineage) -> Option<Name> {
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
