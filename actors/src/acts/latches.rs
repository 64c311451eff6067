//! Freezing and thawing: one ordered step in the ledger, and then a bracket for each worker.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::{RwLock, watch};
use tokio::time::{sleep, timeout};

use super::interventions::{InterventionRunner, Swept};
use crate::boundary::ProtectedItem;
use crate::model::commands::{Answer, Asker, CatchUp, Freeze, FreezeForChange, Red, Thaw};
use crate::model::records::{Launch, Signal};
use crate::model::{Code, Command, Component, Happened, Name, Refusal};
use crate::otp::Work;
use crate::participants::peers::Peer;
use crate::participants::workers::WorkerHandle;
use crate::participants::{Coordinator, Deadlines, PersonConnection, SharedLedger, WorkerList};

/// How long a freeze lets waiting hooks hear that they are denied, before it stops them.
const LAST_WORD: Duration = Duration::from_millis(250);

/// No process goes on without its attempt on record, even if the latch has been lifted.
const STILL_HELD: &str = "the workers stand still until another thaw, whatever the log says";

/// Sets and lifts latches, and sees to it that the hosts follow.
pub struct Latches {
    pub(crate) coordinator: Arc<Coordinator>,
    pub(crate) interventions: Arc<InterventionRunner>,
    pub(crate) workers: WorkerList,
    pub(crate) ledger: SharedLedger,
    pub(crate) work: Work,
    pub(crate) deadlines: Deadlines,
    /// Shared by each freeze until its workers have been told.
    pub(crate) freezing: RwLock<()>,
    /// The agent of each caller that is waiting to be told whether it may go ahead.
    pub(crate) listeners: watch::Sender<Vec<Name>>,
}

/// Held while a caller could still act on an answer that a freeze is about to change.
pub struct Listening(watch::Sender<Vec<Name>>, Name);

impl Drop for Listening {
    fn drop(&mut self) {
        self.0.send_modify(|listeners| {
            if let Some(at) = listeners.iter().position(|actor| *actor == self.1) {
                listeners.swap_remove(at);
            }
        });
    }
}

impl Latches {
    /// Latches one worker or the world, voids its authority, and stops its processes.
    pub async fn freeze(
        self: &Arc<Self>,
        person: &PersonConnection,
        worker: Option<&str>,
    ) -> Result<Vec<Swept>, Refusal> {
        let (peer, latches) = (person.peer().await?, self.clone());
        let worker = worker.map(Name::new).transpose()?;
        let freeze = async move {
            let _freezing = latches.freezing.read().await;
            let latch = Freeze { peer: peer.id, worker: worker.clone() };
            latches.latch(latch, Some(peer.clone())).await?;
            Ok(latches.hold_all((Asker::Person(peer.id), Some(peer)), worker.as_ref()).await)
        };
        self.work.see_through(freeze).await
    }

    /// Freezes the world on a sentinel's RED. One that is no news does nothing.
    pub async fn red(self: &Arc<Self>, red: Signal) -> Result<Option<Vec<Swept>>, Refusal> {
        let latches = self.clone();
        let freeze = async move {
            let asker = Asker::Sentinel(red.sentinel.clone());
            let _freezing = latches.freezing.read().await;
            if !latches.latch(Red(red), None).await? {
                return Ok(None);
            }
            Ok(Some(latches.hold_all((asker, None), None).await))
        };
        self.work.see_through(freeze).await
    }

    /// Freezes a run because these protected paths have changed.
    pub(crate) async fn freeze_for_change(
        self: &Arc<Self>,
        run: Launch,
        changed: &[ProtectedItem],
    ) -> Result<(), Refusal> {
        let (latches, changed) =
            (self.clone(), serde_json::to_vec(changed).expect("paths serialise"));
        let freeze = async move {
            let (payloads, name) = (latches.ledger.hold_payloads().await, run.worker.clone());
            // A latch without the list is worth more than none.
            let changed_hash = payloads.put(changed).await.ok();
            let _freezing = latches.freezing.read().await;
            latches.latch(FreezeForChange { run, changed_hash }, None).await?;
            drop(payloads);
            latches.hold_all((Asker::Boundary, None), Some(&name)).await;
            Ok(())
        };
        self.work.see_through(freeze).await
    }

    /// Lifts the latch of one worker, or every latch, and lets their processes go on.
    pub async fn thaw(
        self: &Arc<Self>,
        person: &PersonConnection,
        worker: Option<&str>,
    ) -> Result<Vec<Swept>, Refusal> {
        let (peer, latches) = (person.peer().await?, self.clone());
        let worker = worker.map(Name::new).transpose()?;
        self.work.see_through(async move { latches.lift(peer, worker).await }).await
    }

    /// Notes that a caller of `actor` waits to hear whether it may go ahead.
    pub fn listening(&self, actor: &Name) -> Listening {
        self.listeners.send_modify(|listeners| listeners.push(actor.clone()));
        Listening(self.listeners.clone(), actor.clone())
    }

    /// Runs for as long as the world does, and sees to it that a latch reaches the hosts however it
    /// came to be durable. After a failed write, that may be only with a later recovery.
    pub(crate) async fn keep(self: Arc<Self>) {
        let mut changes = self.ledger.watch_authority();
        // One may have become durable while this was being restarted.
        changes.mark_changed();
        while changes.changed().await.is_ok() {
            // A freeze that is under way tells its workers itself, with a record for each.
            match self.freezing.try_write().map(|_alone| self.unheld()) {
                Ok(workers) => self.hold_latches(&workers).await,
                Err(_) => {
                    changes.mark_changed();
                    sleep(LAST_WORD).await;
                }
            }
        }
    }

    async fn lift(&self, peer: Peer, name: Option<Name>) -> Result<Vec<Swept>, Refusal> {
        let concerned = || self.workers.one_or_all(name.as_ref());
        let silent = self.silent_hosts(concerned()).await;
        let held = concerned().into_iter().filter(|worker| worker.status().is_held());
        let held = held.map(|worker| worker.name().clone()).collect();
        let thaw = Thaw { peer: peer.id, worker: name.clone(), held };
        let freed = self.coordinator.commit_as(&peer, thaw).await;
        let freed = freed.map_err(|refusal| match refusal.happened {
            Happened::Unknown => refusal.with_detail(STILL_HELD),
            Happened::Nothing => refusal,
        })?;
        let mut workers = concerned();
        // A freeze may still be on its way to a host that does not hold yet.
        workers.retain(|worker| {
            let status = worker.status();
            freed.contains(worker.name()) && (status.is_held() || status.end.is_none())
        });
        let asker = (Asker::Person(peer.id), Some(peer));
        let thaw = async |worker: &Arc<WorkerHandle>| Swept {
            answer: self.interventions.hold(worker, false, asker.clone()).await,
            worker: worker.name().clone(),
        };
        let mut swept = join_all(workers.iter().map(thaw)).await;
        swept.extend(silent.into_iter().filter(|one| !freed.contains(&one.worker)));
        Ok(swept)
    }

    /// Asks the hosts that no latch covers whether they hold, since a person may have gone to them
    /// directly. Gives those that do not say.
    async fn silent_hosts(&self, workers: Vec<Arc<WorkerHandle>>) -> Vec<Swept> {
        let ask = async |worker: Arc<WorkerHandle>| {
            let is_known = self.is_latched(&worker) || worker.refresh(self.deadlines.witness).await;
            let message = "its host did not say whether it holds the processes";
            let refusal = Refusal::new(Code::ParticipantUnavailable, message).by(Component::Host);
            (!is_known).then(|| Swept { worker: worker.name().clone(), answer: Err(refusal) })
        };
        join_all(workers.into_iter().map(ask)).await.into_iter().flatten().collect()
    }

    /// Commits a command that sets a latch. If that fails and the latch stands all the same, the
    /// hosts hold it before the caller hears.
    async fn latch<C: Command>(&self, command: C, by: Option<Peer>) -> Result<C::Answer, Refusal> {
        let latched = self.coordinator.sequence(command, by).await.map(|done| done.answer);
        if latched.as_ref().is_err_and(|refusal| refusal.happened == Happened::Unknown) {
            // Any command has the ledger recovered, which shows what landed.
            let _ = timeout(self.deadlines.witness, self.coordinator.commit(CatchUp)).await;
            self.hold_latches(&self.unheld()).await;
        }
        latched
    }

    async fn hold_all(&self, asker: (Asker, Option<Peer>), name: Option<&Name>) -> Vec<Swept> {
        // A hook that is stopped before it answers runs into its caller's timeout, which allows the
        // tool.
        let have_heard = |all: &Vec<Name>| name.map_or(all.is_empty(), |name| !all.contains(name));
        let _ = timeout(LAST_WORD, self.listeners.subscribe().wait_for(have_heard)).await;
        let freeze = async |worker: Arc<WorkerHandle>| {
            let answer = self.interventions.hold(&worker, true, asker.clone()).await;
            // The latch must hold though its bracket died, or its person left before the attempt.
            if !matches!(answer, Ok(Answer::Settled(_) | Answer::Unrecorded { .. })) {
                worker.hold_latch(&self.ledger, self.deadlines.witness).await;
            }
            Swept { worker: worker.name().clone(), answer }
        };
        join_all(self.workers.one_or_all(name).into_iter().map(freeze)).await
    }

    async fn hold_latches(&self, workers: &[Arc<WorkerHandle>]) {
        join_all(workers.iter().map(|it| it.hold_latch(&self.ledger, self.deadlines.witness)))
            .await;
    }

    /// The workers under a latch that their hosts do not hold.
    fn unheld(&self) -> Vec<Arc<WorkerHandle>> {
        let mut workers = self.workers.all();
        workers.retain(|worker| self.is_latched(worker) && !worker.status().is_held());
        workers
    }

    fn is_latched(&self, worker: &WorkerHandle) -> bool {
        self.ledger.state(|state| state.authority.is_frozen(worker.name()))
    }
}
