//! The observer: the actor that looks at a terminal after a SHAPE whose outcome is unknown, and
//! records the size that it sees. That settles nothing.

use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use stepin_host::protocol::{Ask, Reply};

use crate::model::commands::Observe;
use crate::model::{Component, InterventionRef};
use crate::otp::{Address, Call, ChildSpec, LinkedTask, Participant};
use crate::participants::{Coordinator, Deadlines, SharedLedger, WorkerList};

/// How often an observation is tried. The world's next start tries again.
const LOOKS: usize = 5;

/// The SHAPE, and any caller who waits for the looking to be over.
type Look = (InterventionRef, Option<Call<()>>);

/// The way to the observer.
#[derive(Clone)]
pub(crate) struct Observer(Arc<Address<Look>>);

#[derive(Clone)]
struct ObserverActor {
    coordinator: Arc<Coordinator>,
    ledger: SharedLedger,
    workers: WorkerList,
    deadlines: Deadlines,
}

impl Observer {
    pub fn new() -> Self {
        Self(Arc::new(Address::new(Component::World)))
    }

    pub fn child(
        &self,
        coordinator: Arc<Coordinator>,
        ledger: SharedLedger,
        workers: WorkerList,
        deadlines: Deadlines,
    ) -> ChildSpec {
        let actor = ObserverActor { coordinator, ledger, workers, deadlines };
        ChildSpec::new(Participant::Observer, &self.0, move || actor.clone())
    }

    pub fn look_soon(&self, shape: InterventionRef) {
        let _ = self.0.cast((shape, None));
    }

    /// [`Self::look_soon`], and waits at most `patience` for the observation.
    pub async fn look(&self, shape: InterventionRef, patience: std::time::Duration) {
        let _ = self.0.call(patience, |call| (shape, Some(call))).await;
    }
}

impl Actor for ObserverActor {
    type Msg = Look;
    type State = Vec<LinkedTask>;
    type Arguments = ();

    async fn pre_start(
        &self,
        _: ActorRef<Look>,
        (): (),
    ) -> Result<Vec<LinkedTask>, ActorProcessingErr> {
        Ok(Vec::new())
    }

    async fn handle(
        &self,
        myself: ActorRef<Look>,
        (shape, call): Look,
        looks: &mut Vec<LinkedTask>,
    ) -> Result<(), ActorProcessingErr> {
        let (observer, reply) = (self.clone(), call.and_then(Call::start));
        looks.retain(|look| !look.is_finished());
        looks.push(LinkedTask::spawn(myself, async move {
            observer.observe(shape).await;
            let _ = reply.map(|reply| reply.send(()));
            Ok(())
        }));
        Ok(())
    }
}

impl ObserverActor {
    async fn observe(&self, shape: InterventionRef) {
        // Looking changes nothing, so a look that a busy or failing runtime missed is taken again.
        for _ in 0..LOOKS {
            if self.try_to_observe(shape).await != Some(false) {
                return;
            }
            tokio::time::sleep(self.deadlines.witness).await;
        }
    }

    /// Says whether it was recorded, or nothing if there is nothing to observe.
    async fn try_to_observe(&self, reference: InterventionRef) -> Option<bool> {
        let open = self.ledger.state(|state| state.interventions.get(reference).cloned())?;
        let worker = self.workers.get(&open.target_actor).filter(|_| open.unobserved.is_some())?;
        let generation =
            Some(worker.launch.worker_generation).filter(|now| *now == open.worker_generation)?;
        worker.until(self.deadlines.host, |status| status.linked || status.gone).await;
        let Ok(Reply::Status(status)) = worker.ask(self.deadlines.host, Ask::Status).await else {
            return worker.status().host.is_some().then_some(false);
        };
        let observe = Observe { reference, generation, seen: status.size };
        Some(self.coordinator.commit(observe).await.is_ok())
    }
}
