//! The coordinator: the total order of decisions.
//!
//! It decides against durable and queued records together, and goes straight on to the next
//! command. The caller is answered when the records are durable. It never waits for a terminal, nor
//! for a read of the disk: a caller brings the stories that its command needs.

use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef};

use super::books::Books;
use super::lane::Turn;
use super::receipts::{self, Append};
use crate::ledger::Recollection;
use crate::model::records::Initiator;
use crate::model::time::Reading;
use crate::model::{
    Code, Command, Component, Facts, Key, Name, PeerId, Recalled, Ref, Refusal, Signature,
    TerminalFacts,
};
use crate::orchestration::{Context, Flight, Point};
use crate::otp::{Call, Failure, Reply};

/// A command's answer, which exists only once its records are durable.
pub(crate) struct Committed<A> {
    pub answer: A,
    /// The last record that the command could see, its own included.
    pub seq: u64,
    /// Present if the command's last record is an attempt, as is the turn if it has a lane.
    pub flight: Option<Flight>,
    pub turn: Option<Turn>,
}

pub(crate) enum Sequenced<C: Command> {
    Committed(Committed<C::Answer>),
    /// One of its stories had gone on, so it was not decided. They can be read again now.
    Outdated(C),
}

type Outcome<C> = Result<Sequenced<C>, Refusal>;

/// Any command, with its caller.
pub(crate) struct Message(Box<dyn FnOnce() -> Option<Box<dyn Job>> + Send>);

impl Message {
    pub fn new<C: Command>(command: C, recalled: Recollection, call: Call<Outcome<C>>) -> Self {
        Self(Box::new(|| Some(Box::new((command, recalled, call.start()?)))))
    }
}

trait Job: Send {
    fn refuse(self: Box<Self>, refusal: Refusal);
    fn decide(
        self: Box<Self>,
        books: &mut Books,
        context: &Context,
        clock: Reading,
    ) -> Option<Append>;
}

impl<C: Command> Job for (C, Recollection, Reply<Outcome<C>>) {
    fn refuse(self: Box<Self>, refusal: Refusal) {
        self.2.send(Err(refusal));
    }

    fn decide(
        self: Box<Self>,
        books: &mut Books,
        context: &Context,
        clock: Reading,
    ) -> Option<Append> {
        let (command, recalled, reply) = *self;
        let (records, sequenced) = if books.has_outdated(&recalled) {
            (Vec::new(), Sequenced::Outdated(command))
        } else {
            let desk = command.ordered_with().and_then(|worker| context.desks.get(worker));
            let decision = match command.decide(books.state(), &Moment { context, recalled, clock })
            {
                Ok(decision) => decision,
                Err(refusal) => {
                    reply.send(Err(refusal));
                    return None;
                }
            };
            let attempt = decision.records.last().and_then(|last| last.attempt());
            let flight = attempt.map(|attempt| context.flights.begin(attempt));
            let turn = desk.filter(|_| flight.is_some()).map(|desk| desk.lane.join());
            let seq = books.state().seq + decision.records.len() as u64;
            let committed = Committed { answer: decision.answer, seq, flight, turn };
            (decision.records, Sequenced::Committed(committed))
        };
        reply.hand_to(Component::Receipts);
        // An answer with no records waits too, for the queued ones that it may rest on.
        Some(books.enter(records, Box::new(|result| reply.send(result.map(|()| sequenced)))))
    }
}

pub(crate) struct Coordinator(pub Arc<Context>);

impl Actor for Coordinator {
    type Msg = Message;
    type State = Option<Books>;
    type Arguments = ();

    async fn pre_start(
        &self,
        _: ActorRef<Message>,
        (): (),
    ) -> Result<Option<Books>, ActorProcessingErr> {
        Ok(None)
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        books: &mut Option<Books>,
    ) -> Result<(), ActorProcessingErr> {
        let Some(job) = (message.0)() else { return Ok(()) };
        self.0.reach(Point::Deciding).await?;
        let books = match self.open(books).await {
            Ok(books) => books,
            Err(refusal) => {
                job.refuse(not_applied(refusal));
                return Ok(());
            }
        };
        let clock = self.0.ledger.clock();
        let due = self.0.ledger.due(books.state(), &clock);
        if !due.is_empty() {
            self.append(books.enter(due, Box::new(drop)));
        }
        if let Some(append) = job.decide(books, &self.0, clock) {
            self.append(append);
        }
        Ok(())
    }
}

impl Coordinator {
    /// Reloads the state if its lease has lapsed.
    async fn open<'a>(&self, books: &'a mut Option<Books>) -> Result<&'a mut Books, Refusal> {
        books.take_if(|books| books.have_lapsed());
        if let Some(books) = books {
            return Ok(books);
        }
        let leased = self.0.receipts.call(self.0.deadlines.participant, receipts::Message::Lease);
        let (lease, state) = leased.await.map_err(Failure::of_read)??;
        Ok(books.insert(Books::new(lease, state)))
    }

    fn append(&self, append: Append) {
        if let Err(Some(receipts::Message::Append(append))) =
            self.0.receipts.cast(receipts::Message::Append(append))
        {
            append.refuse("the receipts actor is being restarted");
        }
    }
}

/// The refusal of a change, for one of a read that had to come before it.
pub(crate) fn not_applied(refusal: Refusal) -> Refusal {
    if refusal.code != Code::ParticipantUnavailable {
        return refusal;
    }
    Refusal::new(Code::ParticipantNotApplied, refusal.message).by(refusal.component)
}

/// The facts at the moment of one decision.
struct Moment<'a> {
    context: &'a Context,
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
        self.context.peer_table.resolve(peer)
    }

    fn terminal(&self, worker: &Name) -> Option<TerminalFacts> {
        self.context.desks.get(worker)?.facts()
    }

    fn is_in_flight(&self, reference: Ref) -> bool {
        self.context.flights.holds(reference)
    }

    fn has_reserve(&self) -> bool {
        self.context.ledger.has_reserve()
    }

    fn sign(&self, message: &[u8]) -> Result<Signature, Refusal> {
        self.context.ledger.sign(message)
    }

    fn recalled(&self, key: &Key) -> &Recalled {
        self.recalled.story(key)
    }
}
