//! The actor, whose life is that of the writer's thread and of the ledger's upkeep.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use parking_lot::FairMutex;
use ractor::{Actor, ActorProcessingErr, ActorRef};

use super::writer::{WriterMessage, WriterThread};
use crate::ledger::LedgerWriter;
use crate::otp::{LinkedTask, Work};
use crate::participants::{Faults, Point, SharedLedger};

/// How long after a record its checkpoint is made.
const TEND_AFTER: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(super) struct ReceiptsActor {
    pub writer: Arc<FairMutex<LedgerWriter>>,
    pub ledger: SharedLedger,
    pub work: Work,
    pub faults: Faults,
}

pub(super) struct Writing {
    queue: mpsc::Sender<WriterMessage>,
    dead: Arc<AtomicBool>,
    _upkeep: LinkedTask,
}

impl Drop for Writing {
    fn drop(&mut self) {
        self.dead.store(true, Ordering::Release);
    }
}

impl Actor for ReceiptsActor {
    type Msg = WriterMessage;
    type State = Writing;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<WriterMessage>,
        (): (),
    ) -> Result<Writing, ActorProcessingErr> {
        let (queue, queued) = mpsc::channel();
        let dead = Arc::<AtomicBool>::default();
        let thread = WriterThread::new(dead.clone(), myself.get_cell(), self.work.clone());
        let writer = self.writer.clone();
        thread::Builder::new()
            .name("stepin-writer".into())
            .spawn(move || thread.run(&mut writer.lock(), &queued))?;
        Ok(Writing { queue, dead, _upkeep: LinkedTask::spawn(myself, upkeep(self.ledger.clone())) })
    }

    async fn handle(
        &self,
        _: ActorRef<WriterMessage>,
        message: WriterMessage,
        writing: &mut Writing,
    ) -> Result<(), ActorProcessingErr> {
        if matches!(message, WriterMessage::Append(_)) {
            self.faults.reach(Point::Appending).await?;
        }
        writing.queue.send(message).map_err(|_| "the writer's thread has ended".into())
    }
}

/// Tends the ledger a moment after records arrive. While none do, it never wakes.
async fn upkeep(ledger: SharedLedger) -> Result<(), ActorProcessingErr> {
    let (mut head, mut pause) = (ledger.watch(None), TEND_AFTER);
    loop {
        tokio::time::sleep(pause).await;
        head.mark_unchanged();
        if ledger.change(|ledger| Ok(ledger.tend())).await? {
            pause = TEND_AFTER;
            head.changed().await?;
        } else {
            // Something is wrong with the disk. New records still get their checkpoint in time.
            pause = TEND_AFTER * 3;
            let _ = tokio::time::timeout(Duration::from_secs(5), head.changed()).await;
        }
    }
}
