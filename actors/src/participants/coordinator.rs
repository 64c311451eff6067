//! The coordinator: the total order of decisions.
//!
//! It decides against durable and queued records together, and goes straight on to the next
//! command. The caller is answered when the records are durable. It never waits for a terminal.

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::Timestamp;
use ractor::{Actor, ActorProcessingErr, ActorRef};

use super::lane::Turn;
use super::receipts::{self, Append, Lease};
use crate::model::records::{Body, Initiator};
use crate::model::{
    Code, Command, Component, Facts, Key, Name, PeerId, Ref, Refusal, Signature, State,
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

/// The records of one story, each with its `seq`.
type Recalled = Vec<(u64, Arc<Body>)>;

type Outcome<C> = Result<Committed<<C as Command>::Answer>, Refusal>;

/// Any command, with its caller.
pub(crate) struct Message(Box<dyn FnOnce() -> Option<Box<dyn Job>> + Send>);

impl Message {
    pub fn new<C: Command>(command: C, call: Call<Outcome<C>>) -> Self {
        Self(Box::new(|| Some(Box::new((command, call.start()?)))))
    }
}

trait Job: Send {
    fn recall(&self) -> Option<Key>;
    fn refuse(self: Box<Self>, refusal: Refusal);
    fn decide(self: Box<Self>, books: &mut Books, facts: &Moment<'_>) -> Option<Append>;
}

impl<C: Command> Job for (C, Reply<Outcome<C>>) {
    fn recall(&self) -> Option<Key> {
        self.0.recall()
    }

    fn refuse(self: Box<Self>, refusal: Refusal) {
        self.1.send(Err(refusal));
    }

    fn decide(self: Box<Self>, books: &mut Books, facts: &Moment<'_>) -> Option<Append> {
        let (command, reply) = *self;
        let desk = command.lane().and_then(|worker| facts.context.desks.get(worker));
        let decision = match command.decide(&books.state, facts) {
            Ok(decision) => decision,
            Err(refusal) => {
                reply.send(Err(refusal));
                return None;
            }
        };
        let after = books.state.seq;
        let records = decision.records.into_iter().map(Arc::new).collect::<Vec<_>>();
        for record in &records {
            books.state.apply(record);
            books.queued.push_back((books.state.seq, record.clone()));
        }
        let flight = records
            .last()
            .and_then(|last| last.attempt())
            .map(|attempt| facts.context.flights.begin(attempt));
        let turn = desk.filter(|_| flight.is_some()).map(|desk| desk.lane.join());
        let committed = Committed { answer: decision.answer, seq: books.state.seq, flight, turn };
        reply.hand_to(Component::Receipts);
        // An answer with no records waits too, for the queued ones that it may rest on.
        let done = Box::new(|result: Result<(), Refusal>| reply.send(result.map(|()| committed)));
        Some(Append::new(books.lease.clone(), after, records, done))
    }
}

/// What the coordinator decides against.
pub(crate) struct Books {
    lease: Lease,
    state: State,
    /// The records in `state` that were not yet durable when it last looked.
    queued: VecDeque<(u64, Arc<Body>)>,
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
        match self.prepare(books, job.recall()).await {
            Ok((books, recalled)) => {
                let Some(append) = job.decide(books, &Moment { context: &self.0, recalled }) else {
                    return Ok(());
                };
                if let Err(Some(receipts::Message::Append(append))) =
                    self.0.receipts.cast(receipts::Message::Append(append))
                {
                    append.refuse("the receipts actor is being restarted");
                }
            }
            Err(refusal) if refusal.code == Code::ParticipantUnavailable => {
                job.refuse(
                    Refusal::new(Code::ParticipantNotApplied, refusal.message)
                        .by(refusal.component),
                );
            }
            Err(refusal) => job.refuse(refusal),
        }
        Ok(())
    }
}

impl Coordinator {
    /// Reloads the state if its lease has lapsed, and recalls the story under `key`.
    async fn prepare<'a>(
        &self,
        books: &'a mut Option<Books>,
        key: Option<Key>,
    ) -> Result<(&'a mut Books, Recalled), Refusal> {
        books.take_if(|books| books.lease.has_lapsed());
        let books = match books {
            Some(books) => books,
            None => {
                let leased = self
                    .0
                    .receipts
                    .call(self.0.deadlines.participant, receipts::Message::Lease)
                    .await;
                let (lease, state) = leased.map_err(Failure::of_read)??;
                books.insert(Books { lease, state, queued: VecDeque::new() })
            }
        };
        // Whatever leaves the queue here is in the indexes before they are read below.
        let durable = self.0.ledger.head();
        books.queued.drain(..books.queued.partition_point(|(seq, _)| *seq <= durable));
        let Some(key) = key else { return Ok((books, Vec::new())) };
        let stored = self.0.read({
            let key = key.clone();
            move |ledger| ledger.story(&key)
        });
        let stored = tokio::time::timeout(self.0.deadlines.participant, stored).await;
        let stored = stored.map_err(|_| Failure::TimedOut(Component::Receipts).of_read())??;
        let story = books.continue_story(
            &key,
            stored.into_iter().map(|record| (record.seq, record.body)).collect(),
        );
        Ok((books, story))
    }
}

impl Books {
    /// A stored story, with what is queued of it, or the newer story that is queued under its key.
    fn continue_story(&self, key: &Key, mut story: Recalled) -> Recalled {
        for (seq, body) in &self.queued {
            let (subject, last) = (body.subject(), story.last());
            if last.is_some_and(|(known, _)| known >= seq) {
                continue;
            }
            let continues = subject.follows
                && last.is_some_and(|(_, last)| last.subject().reference() == subject.reference());
            let begins = !subject.follows
                && [subject.id_key(), subject.reference().map(Key::Ref)]
                    .iter()
                    .flatten()
                    .any(|own| own == key);
            if begins {
                story.clear();
            }
            story.extend((begins || continues).then(|| (*seq, body.clone())));
        }
        story
    }
}

/// The facts at the moment of one decision.
struct Moment<'a> {
    context: &'a Context,
    recalled: Recalled,
}

impl Facts for Moment<'_> {
    fn now(&self) -> Timestamp {
        Timestamp::now()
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

    fn recalled(&self) -> &[(u64, Arc<Body>)] {
        &self.recalled
    }
}
