//! Receipts: the journal's one writer. The actor hands each message to a thread, which may block.

mod append;
mod writer;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::task::spawn_blocking;
use tokio_util::task::AbortOnDropHandle;

pub(crate) use self::append::{Append, Done, Lease};
use self::writer::Writer;
use crate::ledger::Ledger;
use crate::model::{Ref, Refusal, State};
use crate::orchestration::{Context, Point};
use crate::otp::Call;

/// How long after a record its checkpoint is made.
const TEND_AFTER: Duration = Duration::from_millis(250);

pub(crate) enum Message {
    Append(Append),
    /// Gives the durable state, once all earlier appends have ended, and a lease to append to it.
    Lease(Call<Result<(Lease, State), Refusal>>),
    /// Counts a story's records, once all earlier appends have ended.
    Witness(Ref, Call<Option<usize>>),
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
        let (queue, queued) = mpsc::channel();
        let dead = Arc::<AtomicBool>::default();
        let writer =
            Writer::new(self.0.ledger_writer.clone(), dead.clone(), myself, self.0.work.clone());
        let mut newest = self.0.writer_thread.lock();
        let predecessor = newest.take();
        *newest = Some(thread::Builder::new().name("stepin-writer".into()).spawn(move || {
            // A killed actor's thread may still be writing, and no witness can be asked until it
            // ends.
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

/// Tends the ledger a moment after records arrive. While none do, it never wakes.
async fn upkeep(ledger: Arc<Ledger>) {
    let (mut head, mut pause) = (ledger.watch(None), TEND_AFTER);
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
