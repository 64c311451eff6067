//! Freezing and thawing: one ordered step in the ledger, and then a bracket for each worker.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Act, Ask};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::model::authority::{Freeze, Red, Thaw};
use crate::model::interventions::{Admit, Answer, Asker};
use crate::model::records::{Intervention, Request, Signal};
use crate::model::{Name, RefKind, Refusal};
use crate::orchestration::{Connection, Context};
use crate::participants::desk::Desk;

/// How long a freeze lets waiting hooks hear that they are denied, before it stops them.
const LAST_WORD: Duration = Duration::from_millis(250);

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
            context.commit(Freeze { peer, worker: worker.clone() }).await?;
            Ok(context.hold_all(Asker::Person(peer), worker.as_ref()).await)
        })
        .await
    }

    /// Freezes the world on a sentinel's RED. One that is no news does nothing.
    pub async fn red(self: &Arc<Self>, red: Signal) -> Result<Option<Vec<Swept>>, Refusal> {
        let context = self.clone();
        self.see_through(async move {
            let asker = Asker::Sentinel(red.sentinel.clone());
            Ok(if context.commit(Red(red)).await? {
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
            let is_held = |desk: &Arc<Desk>| {
                desk.sight.borrow().host.as_ref().is_some_and(|host| host.status.frozen)
            };
            let held = context.desks_of(worker.as_ref()).into_iter().filter(is_held);
            let held = held.map(|desk| desk.launch.worker.clone()).collect();
            let freed = context.commit(Thaw { peer, worker: worker.clone(), held }).await?;
            let mut desks = context.desks_of(worker.as_ref());
            // A freeze may still be on its way to a host that does not hold yet.
            desks.retain(|desk| {
                freed.contains(&desk.launch.worker)
                    && (is_held(desk) || desk.sight.borrow().end.is_none())
            });
            Ok(context.sweep(&desks, &Asker::Person(peer), Intervention::Thaw).await)
        })
        .await
    }

    /// Notes that a caller of `actor` waits to hear whether it may go ahead.
    pub fn listening(self: &Arc<Self>, actor: &Name) -> Listening {
        self.listeners.send_modify(|listeners| listeners.push(actor.clone()));
        Listening(self.clone(), actor.clone())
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
            let reference = self.mint(RefKind::Intervention);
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
