//! Tasks under supervision.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef};
use tokio_util::task::AbortOnDropHandle;

use super::{Address, ChildSpec, Participant};
use crate::model::Component;

/// A task that shares its actor's fate: it ends when this is dropped with the actor's state, and
/// it kills the actor if it fails or panics.
#[must_use = "the task ends when this is dropped"]
pub struct LinkedTask(AbortOnDropHandle<()>);

impl LinkedTask {
    /// Runs `work` beside `owner`.
    pub fn spawn(
        owner: impl Into<ActorCell>,
        work: impl Future<Output = Result<(), ActorProcessingErr>> + Send + 'static,
    ) -> Self {
        let owner = owner.into();
        Self(AbortOnDropHandle::new(tokio::spawn(async move {
            let ended = AssertUnwindSafe(work).catch_unwind().await;
            if let Err(cause) = ended.unwrap_or_else(|_| Err("it panicked".into())) {
                tracing::warn!(%cause, "a task failed, and takes its actor with it");
                owner.kill();
            }
        })))
    }

    /// Whether it has come to its end.
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }
}

/// A child that takes no messages, and only runs the future that `work` makes at each start.
pub fn task_child<F: Future<Output = ()> + Send + 'static>(
    participant: Participant,
    work: impl Fn() -> F + Send + Sync + 'static,
) -> ChildSpec {
    let work: Start = Arc::new(move || work().boxed());
    let address = Arc::new(Address::new(Component::World));
    ChildSpec::new(participant, &address, move || TaskActor(work.clone()))
}

type Start = Arc<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>;

struct TaskActor(Start);

impl Actor for TaskActor {
    type Msg = ();
    type State = LinkedTask;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<()>,
        (): (),
    ) -> Result<LinkedTask, ActorProcessingErr> {
        Ok(LinkedTask::spawn(myself, self.0().map(Ok)))
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc;

    use super::*;
    use crate::otp::{RestartLimit, Supervisor};

    #[tokio::test]
    async fn a_task_that_panics_is_started_again() {
        let (started, mut starts) = mpsc::unbounded_channel();
        let count = Arc::new(parking_lot::Mutex::new(0));
        let work = move || {
            *count.lock() += 1;
            let (nth, started) = (*count.lock(), started.clone());
            async move {
                started.send(nth).unwrap();
                assert!(nth > 1, "the first one panics");
            }
        };
        let children = Box::new(move || vec![task_child(Participant::Expiry, work.clone())]);
        let supervisor =
            Supervisor { children, limit: RestartLimit::default(), census: Arc::default() };
        let (supervisor, _) = Supervisor::spawn(None, supervisor, ()).await.unwrap();
        assert_eq!([starts.recv().await, starts.recv().await], [Some(1), Some(2)]);
        supervisor.stop(None);
    }
}
