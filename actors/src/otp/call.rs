//! The classified call.
//!
//! ractor cannot tell a message that killed its actor from one that was still queued when the
//! actor died, and it still runs a message after its caller has timed out. So each call carries a
//! ticket that moves once, from queued to either started or cancelled.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use ractor::{ActorRef, Message};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot, watch};
use tokio::time::timeout;

use crate::model::{Code, Component, Refusal};

/// Mailboxes are unbounded, so this bounds the calls that wait in one.
const MAX_QUEUED: usize = 4096;

#[derive(Clone, Copy)]
enum Ticket {
    Queued,
    /// This component has the work in hand.
    Started(Component),
    Cancelled,
}

/// The part of a message by which its actor takes it up.
pub struct Call<T> {
    reply: Reply<T>,
    component: Component,
    _queued: OwnedSemaphorePermit,
}

/// The means to answer a call that has been started.
pub struct Reply<T> {
    ticket: Arc<Mutex<Ticket>>,
    answer: oneshot::Sender<T>,
}

impl<T> Call<T> {
    /// Takes the call up, unless its caller has been told that it never will be.
    pub fn start(self) -> Option<Reply<T>> {
        let mut ticket = self.reply.ticket.lock();
        if matches!(*ticket, Ticket::Cancelled) {
            return None;
        }
        *ticket = Ticket::Started(self.component);
        drop(ticket);
        Some(self.reply)
    }

    /// Takes the call up, if it may, and answers with what `work` gives.
    pub fn answer(self, work: impl FnOnce() -> T) {
        if let Some(reply) = self.start() {
            reply.send(work());
        }
    }
}

impl<T> Reply<T> {
    /// Answers. A caller that has given up never sees it.
    pub fn send(self, answer: T) {
        let _ = self.answer.send(answer);
    }

    /// Whether its caller still waits.
    pub fn is_awaited(&self) -> bool {
        !self.answer.is_closed()
    }

    /// Notes that `component` finishes the work, so that a failure from here on names it.
    pub fn hand_to(&self, component: Component) {
        *self.ticket.lock() = Ticket::Started(component);
    }
}

/// What became of a call that got no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// Too many were waiting, so it was not sent.
    Overloaded(Component),
    /// It never started, and never will.
    NeverStarted(Component),
    /// Its actor died after starting it.
    Died(Component),
    /// Its deadline passed after it started.
    TimedOut(Component),
}

impl Failure {
    /// The refusal for a call that changes nothing.
    pub fn of_read(self) -> Refusal {
        self.refusal(Code::ParticipantUnavailable)
    }

    /// The refusal for a call that changes something. `never_landed` is the witness. It is asked
    /// only of a dead actor's work, and can only narrow the answer.
    pub async fn of_mutation(self, never_landed: impl Future<Output = bool>) -> Refusal {
        self.refusal(match self {
            Self::Overloaded(_) | Self::NeverStarted(_) => Code::ParticipantNotApplied,
            Self::Died(_) if never_landed.await => Code::ParticipantNotApplied,
            Self::Died(_) | Self::TimedOut(_) => Code::ParticipantIndeterminate,
        })
    }

    fn refusal(self, code: Code) -> Refusal {
        let (code, component, how) = match self {
            Self::Overloaded(component) => {
                (Code::Overloaded, component, "has too many calls waiting")
            }
            Self::NeverStarted(component) => (code, component, "never took the call up"),
            Self::Died(component) => (code, component, "died during the call"),
            Self::TimedOut(component) => (code, component, "did not finish in time"),
        };
        Refusal::new(code, format!("the {component} actor {how}")).by(component)
    }
}

/// The refusal of a change, for that of a read which had to come before it.
pub fn not_applied(refusal: Refusal) -> Refusal {
    if refusal.code != Code::ParticipantUnavailable {
        return refusal;
    }
    Refusal::new(Code::ParticipantNotApplied, refusal.message).by(refusal.component)
}

enum Occupant<M> {
    /// It has not started yet, or is being restarted.
    Awaited,
    Present(ActorRef<M>),
    Gone,
}

/// Where a participant is found across its restarts. Names would be global to the process.
pub struct Address<M> {
    component: Component,
    occupant: watch::Sender<Occupant<M>>,
    queue: Arc<Semaphore>,
}

impl<M: Message> Address<M> {
    /// An address whose actor has yet to start.
    pub fn new(component: Component) -> Self {
        Self {
            component,
            occupant: watch::Sender::new(Occupant::Awaited),
            queue: Arc::new(Semaphore::new(MAX_QUEUED)),
        }
    }

    /// Makes `actor` the one that gets messages.
    pub fn occupy(&self, actor: ActorRef<M>) {
        self.occupant.send_modify(|occupant| {
            if !matches!(occupant, Occupant::Gone) {
                *occupant = Occupant::Present(actor);
            }
        });
    }

    /// Refuses every later call at once.
    pub fn close(&self) {
        self.occupant.send_replace(Occupant::Gone);
    }

    /// Whether it has been closed.
    pub fn is_closed(&self) -> bool {
        matches!(*self.occupant.borrow(), Occupant::Gone)
    }

    /// Sends without waiting, or hands back a message that was not delivered.
    pub fn cast(&self, message: M) -> Result<(), Option<M>> {
        match &*self.occupant.borrow() {
            Occupant::Present(actor) => actor.send_message(message).map_err(|error| match error {
                ractor::MessagingErr::SendErr(message) => Some(message),
                _ => None,
            }),
            Occupant::Awaited | Occupant::Gone => Err(Some(message)),
        }
    }

    /// Calls the actor, waiting out a restart if one is under way. It is delivered at most once.
    pub async fn call<T>(
        &self,
        deadline: Duration,
        message: impl FnOnce(Call<T>) -> M,
    ) -> Result<T, Failure> {
        let component = self.component;
        let _queued =
            self.queue.clone().try_acquire_owned().map_err(|_| Failure::Overloaded(component))?;
        let ticket = Arc::new(Mutex::new(Ticket::Queued));
        let (answer, answered) = oneshot::channel();
        let call = Call { reply: Reply { ticket: ticket.clone(), answer }, component, _queued };
        let exchange = async {
            self.deliver(message(call)).await;
            answered.await
        };
        let after_start = match timeout(deadline, exchange).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(_)) => Failure::Died,
            Err(_) => Failure::TimedOut,
        };
        match std::mem::replace(&mut *ticket.lock(), Ticket::Cancelled) {
            Ticket::Started(holder) => Err(after_start(holder)),
            Ticket::Queued | Ticket::Cancelled => Err(Failure::NeverStarted(component)),
        }
    }

    async fn deliver(&self, message: M) {
        let Err(Some(mut message)) = self.cast(message) else { return };
        let mut occupant = self.occupant.subscribe();
        while !matches!(*occupant.borrow_and_update(), Occupant::Gone) {
            let Err(Some(undelivered)) = self.cast(message) else { return };
            message = undelivered;
            let _ = occupant.changed().await;
        }
    }
}
