//! Receipts: the journal's one writer.
//!
//! The actor hands each message to a thread. That takes whatever has gathered during its last sync
//! as the next batch, so that many appends share one.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::task::spawn_blocking;
use tokio_util::task::AbortOnDropHandle;

use crate::ledger::Ledger;
use crate::model::records::Body;
use crate::model::{Code, Component, Key, Ref, Refusal, State};
use crate::orchestration::{Context, Point};
use crate::otp::Call;

/// A batch takes no further append once it has this many records.
const MAX_BATCH: usize = 1024;
/// How long the writer stays awake for what usually follows a lone record.
const LINGER: Duration = Duration::from_micros(150);
/// How long after a record its checkpoint is made.
const TEND_AFTER: Duration = Duration::from_millis(250);

pub(crate) enum Message {
    Append(Append),
    /// Gives the durable state, once all earlier appends have ended, and a lease to append to it.
    Lease(Call<Result<(Lease, State), Refusal>>),
    /// Counts a story's records, once all earlier appends have ended.
    Witness(Ref, Call<Option<usize>>),
}

/// The right to append to a state. It lapses when any append under it fails or is lost, since all
/// those behind that one were decided against records that may not exist.
#[derive(Clone, Default)]
pub(crate) struct Lease {
    lapsed: Arc<AtomicBool>,
    /// The death of the actor that gave it, which its thread may be slow to notice.
    dead: Arc<AtomicBool>,
}

impl Lease {
    pub fn has_lapsed(&self) -> bool {
        self.lapsed.load(Ordering::Acquire) || self.dead.load(Ordering::Acquire)
    }

    fn lapse(&self) {
        self.lapsed.store(true, Ordering::Release);
    }
}

type Done = Box<dyn FnOnce(Result<(), Refusal>) + Send>;

pub(crate) struct Append {
    lease: Lease,
    after: u64,
    records: Vec<Arc<Body>>,
    done: Option<Done>,
}

impl Append {
    /// `done` hears once `records` are durable after the record `after`, or may not be.
    pub fn new(lease: Lease, after: u64, records: Vec<Arc<Body>>, done: Done) -> Self {
        Self { lease, after, records, done: Some(done) }
    }

    fn finish(mut self, result: Result<(), Refusal>) {
        if result.is_err() {
            self.lease.lapse();
        }
        self.done.take().into_iter().for_each(|done| done(result.clone()));
    }

    /// Fails an append that was never tried.
    pub fn refuse(self, why: &str) {
        self.finish(Err(Refusal::new(Code::ParticipantNotApplied, why).by(Component::Receipts)));
    }
}

impl Drop for Append {
    fn drop(&mut self) {
        if self.done.is_some() {
            self.lease.lapse();
        }
    }
}

pub(crate) struct Receipts(pub Arc<Context>);

pub(crate) struct Writing {
    queue: mpsc::Sender<Message>,
    dead: Arc<AtomicBool>,
    _upkeep: AbortOnDropHandle<()>,
}

impl Drop for Writing {
    fn drop(&mut self) {
        self.dead.store(true, Ordering::Release);
    }
}

impl Actor for Receipts {
    type Msg = Message;
    type State = Writing;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        (): (),
    ) -> Result<Writing, ActorProcessingErr> {
        let ((queue, queued), dead) = (mpsc::channel(), Arc::<AtomicBool>::default());
        let writer = Writer {
            ledger: self.0.ledger.clone(),
            dead: dead.clone(),
            lease: Lease::default(),
            owner: myself,
        };
        let mut newest = self.0.writer_thread.lock();
        let predecessor = newest.take();
        *newest = Some(thread::Builder::new().name("stepin-writer".into()).spawn(move || {
            // A killed actor's thread may still be writing, and no witness can be asked until it ends.
            let _ = predecessor.map(thread::JoinHandle::join);
            writer.run(&queued);
        })?);
        let _upkeep = AbortOnDropHandle::new(tokio::spawn(upkeep(self.0.ledger.clone())));
        Ok(Writing { queue, dead, _upkeep })
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        writing: &mut Writing,
    ) -> Result<(), ActorProcessingErr> {
        if matches!(message, Message::Append(_)) {
            self.0.reach(Point::Appending).await?;
        }
        writing.queue.send(message).map_err(|_| "the writer's thread has ended".into())
    }
}

struct Writer {
    ledger: Arc<Ledger>,
    /// Set when the actor dies. A dead actor starts nothing, and answers nobody.
    dead: Arc<AtomicBool>,
    lease: Lease,
    owner: ActorRef<Message>,
}

impl Writer {
    fn run(mut self, queue: &mpsc::Receiver<Message>) {
        let (mut next, mut imminent) = (None, false);
        while let Some(message) =
            next.take().or_else(|| next_message(queue, std::mem::take(&mut imminent)))
            && !self.dead.load(Ordering::Acquire)
        {
            match message {
                Message::Append(first) => {
                    let (mut records, mut batch) = (first.records.len(), vec![first]);
                    while records < MAX_BATCH && next.is_none() {
                        match queue.try_recv() {
                            Ok(Message::Append(append)) => {
                                records += append.records.len();
                                batch.push(append);
                            }
                            Ok(other) => next = Some(other),
                            Err(_) => break,
                        }
                    }
                    imminent = records == 1;
                    self.commit(batch);
                }
                Message::Lease(call) => {
                    if let Some(reply) = call.start() {
                        self.lease.lapse();
                        self.lease = Lease { lapsed: Arc::default(), dead: self.dead.clone() };
                        reply.send(
                            self.ledger.writable_state().map(|state| (self.lease.clone(), state)),
                        );
                    }
                }
                Message::Witness(reference, call) => {
                    if let Some(reply) = call.start() {
                        // After a failed write, only a recovery shows what landed.
                        let story = self
                            .ledger
                            .writable_state()
                            .and_then(|_| self.ledger.story(&Key::Ref(reference)));
                        reply.send(story.ok().map(|records| records.len()));
                    }
                }
            }
        }
    }

    fn commit(&self, mut batch: Vec<Append>) {
        let void = |append: &mut Append| {
            !Arc::ptr_eq(&append.lease.lapsed, &self.lease.lapsed) || self.lease.has_lapsed()
        };
        for append in batch.extract_if(.., void) {
            append.refuse("an append ahead of this one failed");
        }
        let Some(after) = batch.first().map(|first| first.after) else { return };
        let records: Vec<_> =
            batch.iter_mut().flat_map(|append| std::mem::take(&mut append.records)).collect();
        let result = self.ledger.append(after, &records);
        if !self.dead.load(Ordering::Acquire) {
            batch.into_iter().for_each(|append| append.finish(result.clone()));
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.lease.lapse();
        // If the thread has panicked, its actor must be restarted with it.
        self.owner.kill();
    }
}

/// Waits for the next message. If that is `imminent`, waking this thread would take as long.
fn next_message(queue: &mpsc::Receiver<Message>, imminent: bool) -> Option<Message> {
    let began = Instant::now();
    while imminent && began.elapsed() < LINGER {
        match queue.try_recv() {
            Ok(message) => return Some(message),
            Err(_) => thread::yield_now(),
        }
    }
    queue.recv().ok()
}

/// Tends the ledger a moment after records arrive. While none do, it never wakes.
async fn upkeep(ledger: Arc<Ledger>) {
    let (mut head, mut pause) = (ledger.watch(), TEND_AFTER);
    loop {
        tokio::time::sleep(pause).await;
        head.mark_unchanged();
        let ledger = ledger.clone();
        if spawn_blocking(move || ledger.tend()).await.unwrap_or(false) {
            pause = TEND_AFTER;
            let _ = head.changed().await;
        } else {
            // Something is wrong with the disk. New records still get their checkpoint in time.
            pause = TEND_AFTER * 3;
            let _ = tokio::time::timeout(Duration::from_secs(5), head.changed()).await;
        }
    }
}
