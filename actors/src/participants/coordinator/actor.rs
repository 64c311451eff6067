//! The actor, which decides one command after another.

use ractor::{Actor, ActorProcessingErr, ActorRef};

use super::books::Books;
use super::in_flight::{InFlight, OpenAttempt};
use crate::ledger::Recollection;
use crate::model::records::Initiator;
use crate::model::time::Reading;
use crate::model::{
    Code, Command, Component, Facts, Key, Name, PeerId, Recalled, Ref, Refusal, Signature,
    TerminalFacts,
};
use crate::otp::{Call, Reply, not_applied};
use crate::participants::peers::Peer;
use crate::participants::receipts::{Append, Receipts};
use crate::participants::workers::Turn;
use crate::participants::{Faults, Point, SharedLedger, WorkerList};

/// A command, with what its caller brings along for the decision. It travels in a box, since each
/// future that it passed through would otherwise keep room for a copy.
pub(super) struct Submission<C> {
    pub command: C,
    pub person: Option<Peer>,
    pub recalled: Recollection,
}

/// A command's answer, which exists only once its records are durable.
pub(crate) struct Committed<A> {
    pub answer: A,
    /// The last record that the command could see, its own included.
    pub seq: u64,
    /// Present if the command's last record is an attempt.
    pub attempt: Option<OpenAttempt>,
    /// That attempt's place in its worker's send order, if it must keep one.
    pub turn: Option<Turn>,
}

pub(super) enum Sequenced<C: Command> {
    Committed(Committed<C::Answer>),
    /// Records were added to its stories after its caller read them, so it was not decided.
    Outdated(Box<Submission<C>>),
}

type Decided<C> = Result<Sequenced<C>, Refusal>;

/// Any command, with its caller. Opening it gives nothing if the caller has given up.
pub(super) struct CoordinatorMessage(Box<dyn FnOnce() -> Option<Box<dyn Undecided>> + Send>);

impl CoordinatorMessage {
    pub fn new<C: Command>(submission: Box<Submission<C>>, call: Call<Decided<C>>) -> Self {
        Self(Box::new(|| Some(Box::new((submission, call.start()?)))))
    }
}

/// A command of any type, and the means to answer it.
trait Undecided: Send {
    fn refuse(self: Box<Self>, refusal: Refusal);
    fn decide(
        self: Box<Self>,
        books: &mut Books,
        actor: &CoordinatorActor,
        clock: Reading,
    ) -> Option<Append>;
}

impl<C: Command> Undecided for (Box<Submission<C>>, Reply<Decided<C>>) {
    fn refuse(self: Box<Self>, refusal: Refusal) {
        self.1.send(Err(refusal));
    }

    fn decide(
        self: Box<Self>,
        books: &mut Books,
        actor: &CoordinatorActor,
        clock: Reading,
    ) -> Option<Append> {
        let (submission, reply) = *self;
        let (records, sequenced) = if books.has_outdated(&submission.recalled) {
            (Vec::new(), Sequenced::Outdated(submission))
        } else {
            let Submission { command, person, recalled } = *submission;
            let worker = command.ordered_with().and_then(|worker| actor.workers.get(worker));
            let moment = Moment { actor, person, recalled, clock };
            let decision = match command.decide(books.state(), &moment) {
                Ok(decision) => decision,
                Err(refusal) => {
                    reply.send(Err(refusal));
                    return None;
                }
            };
            let attempt = decision.records.last().and_then(|last| last.attempt());
            let attempt = attempt.map(|attempt| actor.in_flight.begin(attempt));
            let turn = worker.filter(|_| attempt.is_some()).map(|worker| worker.send_order.join());
            let seq = books.state().seq + decision.records.len() as u64;
            let committed = Committed { answer: decision.answer, seq, attempt, turn };
            (decision.records, Sequenced::Committed(committed))
        };
        reply.hand_to(Component::Receipts);
        // An answer with no records waits too, for the queued ones that it may rest on.
        Some(books.enter(records, Box::new(|result| reply.send(result.map(|()| sequenced)))))
    }
}

#[derive(Clone)]
pub(super) struct CoordinatorActor {
    pub ledger: SharedLedger,
    pub receipts: Receipts,
    pub workers: WorkerList,
    pub in_flight: InFlight,
    pub faults: Faults,
}

impl Actor for CoordinatorActor {
    type Msg = CoordinatorMessage;
    type State = Option<Books>;
    type Arguments = ();

    async fn pre_start(
        &self,
        _: ActorRef<CoordinatorMessage>,
        (): (),
    ) -> Result<Option<Books>, ActorProcessingErr> {
        Ok(None)
    }

    async fn handle(
        &self,
        _: ActorRef<CoordinatorMessage>,
        message: CoordinatorMessage,
        books: &mut Option<Books>,
    ) -> Result<(), ActorProcessingErr> {
        let Some(command) = (message.0)() else { return Ok(()) };
        self.faults.reach(Point::Deciding).await?;
        let books = match self.open(books).await {
            Ok(books) => books,
            Err(refusal) => {
                command.refuse(not_applied(refusal));
                return Ok(());
            }
        };
        let clock = self.ledger.clock();
        let due = self.ledger.due(books.state(), &clock);
        if !due.is_empty() {
            self.receipts.append(books.enter(due, Box::new(drop)));
        }
        if let Some(append) = command.decide(books, self, clock) {
            self.receipts.append(append);
        }
        Ok(())
    }
}

impl CoordinatorActor {
    /// Reloads the state if its lease has lapsed.
    async fn open<'a>(&self, books: &'a mut Option<Books>) -> Result<&'a mut Books, Refusal> {
        books.take_if(|books| books.have_lapsed());
        if let Some(books) = books {
            return Ok(books);
        }
        let (lease, state) = self.receipts.lease().await?;
        Ok(books.insert(Books::new(lease, state)))
    }
}

/// The facts at the moment of one decision.
struct Moment<'a> {
    actor: &'a CoordinatorActor,
    person: Option<Peer>,
    recalled: Recollection,
    clock: Reading,
}

impl Facts for Moment<'_> {
    fn clock(&self) -> &Reading {
        &self.clock
    }

    fn entropy(&self) -> u64 {
        crate::entropy()
    }

    fn person(&self, peer: PeerId) -> Result<Initiator, Refusal> {
        let person = self.person.as_ref().filter(|person| person.id == peer);
        Ok(person.and_then(Peer::initiator).ok_or(Code::UnknownPeer)?)
    }

    fn terminal(&self, worker: &Name) -> Option<TerminalFacts> {
        self.actor.workers.get(worker)?.status().facts()
    }

    fn is_in_flight(&self, reference: Ref) -> bool {
        self.actor.in_flight.holds(reference)
    }

    fn has_reserve(&self) -> bool {
        self.actor.ledger.has_reserve()
    }

    fn sign(&self, message: &[u8]) -> Result<Signature, Refusal> {
        self.actor.ledger.sign(message)
    }

    fn recalled(&self, key: &Key) -> &Recalled {
        self.recalled.story(key)
    }
}
