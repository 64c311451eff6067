//! Freezing and thawing: one ordered step in the ledger, and then a bracket for each worker.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Act, Ask};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::model::commands::{Admit, Answer, Asker, CatchUp, Freeze, Red, Thaw};
use crate::model::records::{Intervention, Request, Signal};
use crate::model::{Code, Command, Component, Happened, InterventionRef, Name, Refusal};
use crate::orchestration::{Connection, Context};
use crate::participants::desk::Desk;

/// How long a freeze lets waiting hooks hear that they are denied, before it stops them.
const LAST_WORD: Duration = Duration::from_millis(250);

/// No process goes on without its attempt on record, even if the latch has been lifted.
const STILL_HELD: &str = "the workers stand still until another thaw, whatever the log says";

/// What a freeze or thaw came to for one worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Swept {
    /// The worker.
    pub worker: Name,
    /// Its bracket's answer.
    pub answer: Result<Answer, Refusal>,
}

/// The actor of each caller that is waiting to be told whether it may go ahead.
pub(crate) type Listeners = watch::Sender<Vec<Name>>;

/// Held while a caller could still act on an answer that a freeze is about to change.
pub struct Listening(Arc<Context>, Name);

impl Drop for Listening {
    fn drop(&mut self) {
        self.0.listeners.send_modify(|listeners| {
            if let Some(at) = listeners.iter().position(|actor| *actor == self.1) {
                listeners.swap_remove(at);
            }
        });
    }
}

impl Context {
    /// Latches one worker or the world, voids its authority, and stops its processes.
    pub async fn freeze(
        self: &Arc<Self>,
        person: &Connection,
        worker: Option<&str>,
    ) -> Result<Vec<Swept>, Refusal> {
        let peer = person.peer().await?;
        let worker = worker.map(Name::new).transpose()?;
        let context = self.clone();
        self.see_through(async move {
            let _freezing = context.freezing.read().await;
            context.latch(Freeze { peer, worker: worker.clone() }).await?;
            Ok(context.hold_all(Asker::Person(peer), worker.as_ref()).await)
        })
        .await
    }

    /// Freezes the world on a sentinel's RED. One that is no news does nothing.
    pub async fn red(self: &Arc<Self>, red: Signal) -> Result<Option<Vec<Swept>>, Refusal> {
        let context = self.clone();
        self.see_through(async move {
            let asker = Asker::Sentinel(red.sentinel.clone());
            let _freezing = context.freezing.read().await;
            Ok(if context.latch(Red(red)).await? {
                Some(context.hold_all(asker, None).await)
            } else {
                None
            })
        })
        .await
    }

    /// Lifts the latch of one worker, or every latch, and lets their processes go on.
    pub async fn thaw(
        self: &Arc<Self>,
        person: &Connection,
        worker: Option<&str>,
    ) -> Result<Vec<Swept>, Refusal> {
        let peer = person.peer().await?;
        let worker = worker.map(Name::new).transpose()?;
        let context = self.clone();
        self.see_through(async move {
            let silent = context.silent_hosts(worker.as_ref()).await;
            let held = context.desks_of(worker.as_ref()).into_iter().filter(|desk| desk.is_held());
            let held = held.map(|desk| desk.launch.worker.clone()).collect();
            let thawed = context.commit(Thaw { peer, worker: worker.clone(), held }).await;
            let freed = thawed.map_err(|refusal| match refusal.happened {
                Happened::Unknown => refusal.with_detail(STILL_HELD),
                _ => refusal,
            })?;
            let mut desks = context.desks_of(worker.as_ref());
            // A freeze may still be on its way to a host that does not hold yet.
            desks.retain(|desk| {
                freed.contains(&desk.launch.worker)
                    && (desk.is_held() || desk.sight.borrow().end.is_none())
            });
            let mut swept = context.sweep(&desks, &Asker::Person(peer), Intervention::Thaw).await;
            swept.extend(silent.into_iter().filter(|one| !freed.contains(&one.worker)));
            Ok(swept)
        })
        .await
    }

    /// Asks the hosts that no latch covers whether they hold, since a person may have gone to them
    /// directly. Gives those that do not say.
    async fn silent_hosts(&self, worker: Option<&Name>) -> Vec<Swept> {
        let ask = async |desk: Arc<Desk>| {
            let worker = desk.launch.worker.clone();
            let is_known = self.ledger.state(|state| state.authority.is_frozen(&worker))
                || desk.refresh(self.deadlines.witness).await;
            let message = "its host did not say whether it holds the processes";
            let refusal = Refusal::new(Code::ParticipantUnavailable, message).by(Component::Host);
            (!is_known).then_some(Swept { worker, answer: Err(refusal) })
        };
        join_all(self.desks_of(worker).into_iter().map(ask)).await.into_iter().flatten().collect()
    }

    /// Notes that a caller of `actor` waits to hear whether it may go ahead.
    pub fn listening(self: &Arc<Self>, actor: &Name) -> Listening {
        self.listeners.send_modify(|listeners| listeners.push(actor.clone()));
        Listening(self.clone(), actor.clone())
    }

    /// Runs for as long as the world does, and sees to it that a latch reaches the hosts however it
    /// came to be durable. After a failed write, that may be only with a later recovery.
    pub(crate) async fn keep_latches(&self) {
        let mut changes = self.ledger.watch_authority();
        while changes.changed().await.is_ok() {
            // A freeze that is under way tells its workers itself, with a record for each.
            match self.freezing.try_write().map(|_alone| self.unheld()) {
                Ok(desks) => drop(join_all(desks.iter().map(|desk| self.hold_latch(desk))).await),
                Err(_) => {
                    changes.mark_changed();
                    sleep(LAST_WORD).await;
                }
            }
        }
    }

    /// Commits a command that sets a latch. If that fails and the latch stands all the same, the
    /// hosts hold it before the caller hears.
    async fn latch<C: Command>(&self, command: C) -> Result<C::Answer, Refusal> {
        let latched = self.commit(command).await;
        if latched.as_ref().is_err_and(|refusal| refusal.happened == Happened::Unknown) {
            // Any command has the ledger recovered, which shows what landed.
            let _ = timeout(self.deadlines.witness, self.commit(CatchUp)).await;
            join_all(self.unheld().iter().map(|desk| self.hold_latch(desk))).await;
        }
        latched
    }

    /// The workers under a latch that their hosts do not hold.
    fn unheld(&self) -> Vec<Arc<Desk>> {
        let mut desks = self.desks.all();
        desks.retain(|desk| {
            !desk.is_held()
                && self.ledger.state(|state| state.authority.is_frozen(&desk.launch.worker))
        });
        desks
    }

    /// Has a host hold a latch that stands. That repeats no act: the latch is a state.
    pub(crate) async fn hold_latch(&self, desk: &Desk) {
        let stands = self
            .ledger
            .state(|state| state.authority.is_frozen(&desk.launch.worker).then_some(state.seq));
        if let Some((seq, host)) = stands.zip(desk.facts()) {
            let _ = desk
                .read(
                    self.deadlines.witness,
                    Ask::Act { seq, basis: host.attachment, act: Act::Freeze },
                )
                .await;
        }
    }

    fn desks_of(&self, worker: Option<&Name>) -> Vec<Arc<Desk>> {
        worker
            .map_or_else(|| self.desks.all(), |worker| self.desks.get(worker).into_iter().collect())
    }

    async fn hold_all(self: &Arc<Self>, asker: Asker, worker: Option<&Name>) -> Vec<Swept> {
        // A hook that is stopped before it answers runs into its caller's timeout, which allows the
        // tool.
        let have_heard =
            |all: &Vec<Name>| worker.map_or(all.is_empty(), |worker| !all.contains(worker));
        let _ = timeout(LAST_WORD, self.listeners.subscribe().wait_for(have_heard)).await;
        self.sweep(&self.desks_of(worker), &asker, Intervention::Freeze).await
    }

    async fn sweep(
        self: &Arc<Self>,
        desks: &[Arc<Desk>],
        asker: &Asker,
        intervention: Intervention,
    ) -> Vec<Swept> {
        let one = async |desk: &Arc<Desk>| {
            let worker = desk.launch.worker.clone();
            let generation = desk.launch.worker_generation;
            let reference = self.mint(InterventionRef::mint);
            let request = Request::default();
            let asker = asker.clone();
            let admit = Admit {
                reference,
                asker,
                worker: worker.clone(),
                generation,
                intervention,
                request,
                caller_id: None,
            };
            let act = if intervention == Intervention::Freeze { Act::Freeze } else { Act::Thaw };
            let answer = self.bracket_intervention(admit, act).await;
            // The latch must hold though its bracket died, or its person left before the attempt.
            if intervention == Intervention::Freeze
                && !matches!(answer, Ok(Answer::Settled(_) | Answer::Unrecorded { .. }))
            {
                self.hold_latch(desk).await;
            }
            Swept { worker, answer }
        };
        join_all(desks.iter().map(one)).await
    }
}
