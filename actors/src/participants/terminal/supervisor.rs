//! The supervisor of the terminals, which keeps one for each listed worker.

use std::sync::Arc;
use std::time::Duration;

use super::actor::{TerminalActor, TerminalParts};
use crate::model::{Component, Name};
use crate::otp::{Address, Census, ChildSpec, Order, Participant, RestartLimit, Supervisor};

use crate::participants::workers::{NameClaim, WorkerHandle};

const RETRY: Duration = Duration::from_millis(5);

#[derive(Clone)]
pub(crate) struct Terminals {
    address: Arc<Address<Order>>,
    parts: Arc<TerminalParts>,
}

impl Terminals {
    pub fn new(parts: TerminalParts) -> Self {
        Self { address: Arc::new(Address::new(Component::Terminal)), parts: Arc::new(parts) }
    }

    pub fn child(&self, limit: RestartLimit, census: Arc<Census>) -> ChildSpec {
        let parts = self.parts.clone();
        ChildSpec::new(Participant::Terminals, &self.address, move || {
            let parts = parts.clone();
            let children = move || {
                parts.workers.all().into_iter().map(|worker| terminal(&parts, worker)).collect()
            };
            Supervisor { children: Box::new(children), limit, census: census.clone() }
        })
    }

    /// Lists a new run under a name, with a terminal, or lists none. The run that was there loses
    /// its terminal and its host.
    pub async fn replace(&self, claim: &NameClaim, worker: Option<Arc<WorkerHandle>>) {
        let hosts = &self.parts.hosts;
        // That host is closed through its socket.
        if let Some(before) = claim.current() {
            hosts.mend(&before).await;
        }
        let before = claim.replace(worker.clone());
        if before.is_some() || worker.is_some() {
            self.order(&claim.name, worker).await;
        }
        if let Some(before) = before {
            before.terminal.close();
            hosts.close(&before.launch).await;
        }
    }

    /// Gives a worker a new terminal, and so a new link.
    pub async fn renew(&self, worker: &Arc<WorkerHandle>) {
        self.order(worker.name(), Some(worker.clone())).await;
    }

    /// Refuses every later call to any terminal at once.
    pub fn close(&self) {
        self.address.close();
        self.parts.workers.all().iter().for_each(|worker| worker.terminal.close());
    }

    async fn order(&self, name: &Name, worker: Option<Arc<WorkerHandle>>) {
        let order = |call| Order {
            participant: Participant::Terminal(name.clone()),
            successor: worker.clone().map(|worker| terminal(&self.parts, worker)),
            call,
        };
        let deadline = self.parts.deadlines.participant;
        // An order can be given twice, and a supervisor that dies may have carried out only a part.
        while self.address.call(deadline, order).await.is_err() && !self.address.is_closed() {
            tokio::time::sleep(RETRY).await;
        }
    }
}

fn terminal(parts: &Arc<TerminalParts>, worker: Arc<WorkerHandle>) -> ChildSpec {
    let (participant, address) =
        (Participant::Terminal(worker.name().clone()), worker.terminal.clone());
    let actor = TerminalActor { parts: parts.clone(), worker };
    ChildSpec::new(participant, &address, move || actor.clone())
}
