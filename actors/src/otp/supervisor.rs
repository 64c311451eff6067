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

use super::{Address, Call, Census, Participant, Reply};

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
    /// Set once it has been ordered to end: its successor, and who waits for that.
    ordered: Option<(Option<ChildSpec>, Vec<Reply<()>>)>,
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
        Ok(Child { spec, cell, task, restarts, life, ordered: None })
    }

    /// Carries out an order, once the child that it names is gone.
    async fn replace(
        &self,
        myself: &ActorRef<Order>,
        participant: &Participant,
        (successor, replies): (Option<ChildSpec>, Vec<Reply<()>>),
        children: &mut Vec<Child>,
    ) -> Result<(), ActorProcessingErr> {
        self.census.removed(participant);
        if let Some(spec) = successor {
            children.push(self.start(myself, spec, VecDeque::new()).await?);
        }
        replies.into_iter().for_each(|reply| reply.send(()));
        Ok(())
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
        // Every child is written to be killed at any point, so there is no gentler way to stop one.
        while let Some(child) = children.pop() {
            child.cell.kill();
            let _ = child.task.await;
        }
        Ok(())
    }

    async fn handle(
        &self,
        myself: ActorRef<Order>,
        order: Order,
        children: &mut Vec<Child>,
    ) -> Result<(), ActorProcessingErr> {
        let Order { participant, successor, call } = order;
        let Some(reply) = call.start() else { return Ok(()) };
        let Some(child) = children.iter_mut().find(|it| it.spec.participant == participant) else {
            return self.replace(&myself, &participant, (successor, vec![reply]), children).await;
        };
        // The child's state comes with the event of its end, so the rest must wait for that.
        let (next, replies) = child.ordered.get_or_insert_default();
        *next = successor;
        replies.push(reply);
        child.cell.kill();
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
        let Child { spec, task, mut restarts, life, ordered, .. } = children.remove(at);
        // A failure's event comes before the child's state is dropped.
        let _ = task.await;
        drop(life);
        if let Some(order) = ordered {
            return self.replace(&myself, &spec.participant, order, children).await;
        }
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

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;

    use super::*;
    use crate::model::Component;

    /// Its state says when it is made and dropped.
    #[derive(Clone)]
    struct Noting(Arc<Mutex<Vec<&'static str>>>);

    struct Noted(Noting);

    impl Drop for Noted {
        fn drop(&mut self) {
            self.0.0.lock().push("dropped");
        }
    }

    impl Actor for Noting {
        type Msg = Call<()>;
        type State = Noted;
        type Arguments = ();

        async fn pre_start(
            &self,
            _: ActorRef<Call<()>>,
            (): (),
        ) -> Result<Noted, ActorProcessingErr> {
            self.0.lock().push("made");
            Ok(Noted(self.clone()))
        }

        async fn handle(
            &self,
            _: ActorRef<Call<()>>,
            call: Call<()>,
            _: &mut Noted,
        ) -> Result<(), ActorProcessingErr> {
            call.answer(|| ());
            Ok(())
        }
    }

    #[tokio::test]
    async fn an_ordered_successor_starts_only_once_its_predecessors_state_is_gone() {
        let (orders, child) =
            (Address::new(Component::World), Arc::new(Address::new(Component::World)));
        let supervisor = Supervisor {
            children: Box::new(Vec::new),
            limit: RestartLimit::default(),
            census: Arc::default(),
        };
        orders.occupy(Supervisor::spawn(None, supervisor, ()).await.unwrap().0);
        let (actor, patience) = (Noting(Arc::default()), Duration::from_secs(60));
        for _ in 0..2 {
            let (participant, actor) = (Participant::Peers, actor.clone());
            let successor =
                Some(ChildSpec::new(participant.clone(), &child, move || actor.clone()));
            orders.call(patience, |call| Order { participant, successor, call }).await.unwrap();
            child.call(patience, |call| call).await.unwrap();
        }
        assert_eq!(*actor.0.lock(), ["made", "dropped", "made"]);
    }
}
