//! A one-for-one supervisor.
//!
//! Children start in order and stop in reverse. One that ends, for any reason, is started again
//! alone. One that ends too often takes its supervisor down, which passes the fault to its parent.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SpawnErr, SupervisionEvent};
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Address, Call, Census, Participant};

/// How often one child may be restarted before its supervisor gives up.
#[derive(Clone, Copy, Debug)]
pub struct RestartLimit {
    /// At most this many restarts…
    pub restarts: usize,
    /// …within this time.
    pub within: Duration,
}

impl Default for RestartLimit {
    fn default() -> Self {
        Self { restarts: 20, within: Duration::from_secs(2) }
    }
}

type Started = Result<(ActorCell, JoinHandle<()>), SpawnErr>;

/// How to start a child.
pub struct ChildSpec {
    participant: Participant,
    start: Box<dyn Fn(ActorCell) -> BoxFuture<'static, Started> + Send + Sync>,
}

impl ChildSpec {
    /// A child that is made by `actor`, and found at `address`.
    pub fn new<A: Actor<Arguments = ()>>(
        participant: Participant,
        address: &Arc<Address<A::Msg>>,
        actor: impl Fn() -> A + Send + Sync + 'static,
    ) -> Self {
        let address = address.clone();
        let start = move |supervisor| {
            let (address, actor) = (address.clone(), actor());
            let start = async move {
                let (child, task) = A::spawn_linked(None, actor, (), supervisor).await?;
                address.occupy(child.clone());
                Ok((child.get_cell(), task))
            };
            start.boxed()
        };
        Self { participant, start: Box::new(start) }
    }
}

/// Ends a child for good, and starts another in its place if one is given.
pub struct Order {
    /// The child to end, if it exists.
    pub participant: Participant,
    /// Its successor.
    pub successor: Option<ChildSpec>,
    /// Answered once both are done.
    pub call: Call<()>,
}

/// The actor.
pub struct Supervisor {
    /// The children that it starts with.
    pub children: Box<dyn Fn() -> Vec<ChildSpec> + Send + Sync>,
    /// When it gives up.
    pub limit: RestartLimit,
    /// Where it notes its children.
    pub census: Arc<Census>,
}

/// A running child.
pub struct Child {
    spec: ChildSpec,
    cell: ActorCell,
    task: JoinHandle<()>,
    restarts: VecDeque<Instant>,
    /// Shared with its task. The child is gone once both have let go.
    life: Arc<DropGuard>,
}

impl Supervisor {
    async fn start(
        &self,
        myself: &ActorRef<Order>,
        spec: ChildSpec,
        restarts: VecDeque<Instant>,
    ) -> Result<Child, SpawnErr> {
        // The children of a killed supervisor may still be dying, and must not undo their
        // successors.
        self.census.gone(&spec.participant).await;
        let (cell, task) = (spec.start)(myself.get_cell()).await?;
        let gone = CancellationToken::new();
        self.census.started(&spec.participant, cell.clone(), gone.clone());
        let life = Arc::new(gone.drop_guard());
        let running = life.clone();
        let task = tokio::spawn(task.map(move |_| drop(running)));
        Ok(Child { spec, cell, task, restarts, life })
    }
}

impl Child {
    /// Every child is written to be killed at any point, so there is no gentler way to stop one.
    async fn end(self) {
        self.cell.kill();
        let _ = self.task.await;
    }
}

impl Actor for Supervisor {
    type Msg = Order;
    type State = Vec<Child>;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<Order>,
        (): (),
    ) -> Result<Vec<Child>, ActorProcessingErr> {
        let mut children = Vec::new();
        for spec in (self.children)() {
            children.push(self.start(&myself, spec, VecDeque::new()).await?);
        }
        Ok(children)
    }

    async fn post_stop(
        &self,
        _: ActorRef<Order>,
        children: &mut Vec<Child>,
    ) -> Result<(), ActorProcessingErr> {
        while let Some(child) = children.pop() {
            child.end().await;
        }
        Ok(())
    }

    async fn handle(
        &self,
        myself: ActorRef<Order>,
        order: Order,
        children: &mut Vec<Child>,
    ) -> Result<(), ActorProcessingErr> {
        let Some(reply) = order.call.start() else { return Ok(()) };
        if let Some(at) =
            children.iter().position(|child| child.spec.participant == order.participant)
        {
            children.remove(at).end().await;
        }
        self.census.removed(&order.participant);
        if let Some(spec) = order.successor {
            children.push(self.start(&myself, spec, VecDeque::new()).await?);
        }
        reply.send(());
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Order>,
        event: SupervisionEvent,
        children: &mut Vec<Child>,
    ) -> Result<(), ActorProcessingErr> {
        let (cell, cause) = match event {
            SupervisionEvent::ActorFailed(cell, error) => (cell, error.to_string()),
            SupervisionEvent::ActorTerminated(cell, state, reason) => {
                // Left in the event, it would be dropped only once its successor is at work.
                drop(state);
                (cell, reason.unwrap_or_default())
            }
            _ => return Ok(()),
        };
        let Some(at) = children.iter().position(|child| child.cell.get_id() == cell.get_id())
        else {
            return Ok(());
        };
        let Child { spec, task, mut restarts, life, .. } = children.remove(at);
        // A failure's event comes before the child's state is dropped.
        let _ = task.await;
        drop(life);
        restarts.retain(|restart| restart.elapsed() < self.limit.within);
        if restarts.len() >= self.limit.restarts {
            return Err(
                format!("{} ended too often, at last with: {cause}", spec.participant).into()
            );
        }
        tracing::warn!(participant = %spec.participant, cause, "restarting");
        restarts.push_back(Instant::now());
        children.insert(at, self.start(&myself, spec, restarts).await?);
        Ok(())
    }
}
