//! The bracket: admit, perform, settle. Every intervention and effect goes through it.
//!
//! Each runs in an actor of its own, linked to nothing, so that no restart repeats it and its death
//! harms nobody. Its caller is its monitor.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::context::stopped;
use super::{Context, Killed, Point};
use crate::model::{Admission, Code, Command, Refusal};
use crate::participants::coordinator::Committed;
use crate::participants::lane::Turn;

/// Brackets under way at once.
const CAPACITY: usize = 1024;
/// Further room, for acts that only take away.
const URGENT_CAPACITY: usize = 2 * CAPACITY;

/// One kind of act.
pub(super) trait Act: Send + 'static {
    /// Appends the attempt.
    type Admit: Command<Answer = Admission<Self::Ticket, Self::Standing>>;
    /// What admitting hands to performing.
    type Ticket: Send + 'static;
    /// What admitting answers when there is nothing to perform.
    type Standing: Into<Self::Answer> + Send + 'static;
    /// What performing measures.
    type Measured: Send + Sync;
    /// What the caller hears.
    type Answer: Send + 'static;

    /// Whether it must get through when the runtime is overloaded.
    fn is_urgent(&self) -> bool {
        false
    }

    fn perform(
        self,
        permit: Permit<'_, Self::Ticket>,
        context: &Arc<Context>,
    ) -> impl Future<Output = Self::Measured> + Send;

    /// Appends the outcome, if there is one to append yet.
    fn settle(measured: &Self::Measured) -> Option<impl Command<Answer = ()> + use<Self>>;

    fn answer(
        measured: Self::Measured,
        recorded: Result<(), Refusal>,
        context: &Arc<Context>,
    ) -> Self::Answer;
}

/// The right to perform one act, once. Only a durable attempt makes one, and it cannot be cloned.
pub(super) struct Permit<'a, T> {
    pub ticket: T,
    /// The attempt's place in the ledger.
    pub seq: u64,
    pub turn: Option<Turn>,
    pub clock: &'a Clock,
    _minted_here: Seal,
}

struct Seal;

/// A bracket's deadline.
pub(super) struct Clock {
    due: Mutex<Instant>,
    allowance: Duration,
}

impl Clock {
    /// Starts the deadline anew, `expected` from now.
    pub fn extend(&self, expected: Duration) {
        *self.due.lock() = Instant::now() + expected + self.allowance;
    }

    async fn limit<T>(&self, mut work: impl Future<Output = T> + Unpin) -> Option<T> {
        loop {
            let due = *self.due.lock();
            match timeout_at(due, &mut work).await {
                Ok(done) => return Some(done),
                Err(_) if *self.due.lock() > due => {}
                Err(_) => return None,
            }
        }
    }
}

/// Runs `act` in a bracket. `None` means that the bracket died or ran out of time, and that nothing
/// more will be appended for it.
pub(super) async fn run<A: Act>(
    context: &Arc<Context>,
    admit: A::Admit,
    act: A,
) -> Result<Option<A::Answer>, Refusal> {
    let _token = context.work.token();
    if context.work.is_closed() {
        return Err(stopped(Code::ParticipantNotApplied));
    } else if context.work.len() > if act.is_urgent() { URGENT_CAPACITY } else { CAPACITY } {
        return Err(Code::Overloaded.into());
    }
    let (reply, replied) = oneshot::channel();
    // Boxed, since ractor copies its state from one future to the next.
    let job = Box::new(Job { context: context.clone(), admit, act, reply, _token });
    if Bracket::spawn(None, Bracket(PhantomData), job).await.is_err() {
        return Err(Refusal::new(Code::ParticipantNotApplied, "no bracket could be started"));
    }
    replied.await.ok().transpose()
}

async fn phases<A: Act>(
    context: &Arc<Context>,
    clock: &Clock,
    admit: A::Admit,
    act: A,
) -> Result<Result<A::Answer, Refusal>, Killed> {
    context.reach(Point::BeforeAdmit).await?;
    let (ticket, seq, turn, flight) = match context.sequence(admit).await {
        Ok(Committed { answer: Admission::Go(ticket), seq, turn, flight }) => {
            (ticket, seq, turn, flight)
        }
        Ok(Committed { answer: Admission::Answered(answer), .. }) => return Ok(Ok(answer.into())),
        Err(refusal) => return Ok(Err(refusal)),
    };

    context.reach(Point::BeforeSend).await?;
    let measured =
        act.perform(Permit { ticket, seq, turn, clock, _minted_here: Seal }, context).await;

    context.reach(Point::BeforeSettle).await?;
    let recorded = match A::settle(&measured) {
        Some(settle) => context.commit(settle).await,
        None => Ok(()),
    };
    drop(flight);

    context.reach(Point::BeforeReply).await?;
    Ok(Ok(A::answer(measured, recorded, context)))
}

struct Job<A: Act> {
    context: Arc<Context>,
    admit: A::Admit,
    act: A,
    reply: oneshot::Sender<Result<A::Answer, Refusal>>,
    _token: TaskTrackerToken,
}

struct Bracket<A>(PhantomData<fn(A)>);

impl<A: Act> Actor for Bracket<A> {
    type Msg = ();
    type State = Option<Box<Job<A>>>;
    type Arguments = Box<Job<A>>;

    async fn pre_start(
        &self,
        _: ActorRef<()>,
        job: Box<Job<A>>,
    ) -> Result<Self::State, ActorProcessingErr> {
        Ok(Some(job))
    }

    async fn post_start(
        &self,
        myself: ActorRef<()>,
        job: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        myself.stop(None);
        let Some(Job { context, admit, act, reply, _token }) = job.take().map(|job| *job) else {
            return Ok(());
        };
        let allowance = context.deadlines.bracket;
        let clock = Clock { due: Mutex::new(Instant::now() + allowance), allowance };
        tokio::select! {
            biased;
            () = context.halted.cancelled() => {}
            answer = clock.limit(Box::pin(phases(&context, &clock, admit, act))) => {
                let _ = reply.send(answer.ok_or("the bracket ran out of time")??);
            }
        }
        Ok(())
    }
}
