//! The writer's thread. It takes whatever has gathered during its last sync as the next batch, so
//! that many appends share one.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use ractor::ActorCell;

use super::append::{Append, Lease};
use crate::ledger::{LedgerWriter, RepairPlan};
use crate::model::{Happened, Refusal, State};
use crate::otp::{Call, Work};

/// A batch takes at most this many appends.
const MAX_BATCH: usize = 1024;

/// How long the writer stays awake for what usually follows a record of the only act under way.
const LINGER: Duration = Duration::from_micros(150);

/// Each is taken up only once all before it have ended.
pub(super) enum WriterMessage {
    Append(Append),
    Lease(Call<Result<(Lease, State), Refusal>>),
    Drain(Call<bool>),
    Repair(Call<Result<RepairPlan, Refusal>>),
}

pub(super) struct WriterThread {
    /// Set when the actor dies. A dead actor starts nothing, and answers nobody.
    dead: Arc<AtomicBool>,
    lease: Lease,
    owner: ActorCell,
    work: Work,
}

impl WriterThread {
    pub fn new(dead: Arc<AtomicBool>, owner: ActorCell, work: Work) -> Self {
        Self { dead, lease: Lease::default(), owner, work }
    }

    pub fn run(mut self, ledger: &mut LedgerWriter, queue: &mpsc::Receiver<WriterMessage>) {
        let (mut next, mut imminent) = (None, false);
        while let Some(message) = next.take().or_else(|| next_message(queue, imminent))
            && !self.dead.load(Ordering::Acquire)
        {
            imminent = false;
            match message {
                WriterMessage::Append(first) => {
                    let mut batch = vec![first];
                    next = gather(&mut batch, queue);
                    imminent = batch.len() == 1 && self.work.count() == 1;
                    self.commit(ledger, batch);
                }
                WriterMessage::Lease(call) => call.answer(|| self.renew_lease(ledger)),
                // After a failed write, only a recovery shows what landed.
                WriterMessage::Drain(call) => call.answer(|| ledger.writable_state().is_ok()),
                WriterMessage::Repair(call) => call.answer(|| ledger.repair()),
            }
        }
    }

    fn renew_lease(&mut self, ledger: &mut LedgerWriter) -> Result<(Lease, State), Refusal> {
        self.lease.lapse();
        self.lease = Lease::new(self.dead.clone());
        Ok((self.lease.clone(), ledger.writable_state()?))
    }

    fn commit(&self, ledger: &mut LedgerWriter, mut batch: Vec<Append>) {
        let void =
            |append: &mut Append| !append.lease.is_same(&self.lease) || self.lease.has_lapsed();
        for append in batch.extract_if(.., void) {
            append.refuse("an append ahead of this one failed");
        }
        let Some(after) = batch.first().map(|first| first.after) else { return };
        let records: Vec<_> =
            batch.iter().flat_map(|append| append.records.iter().cloned()).collect();
        let result = ledger.append(after, &records);
        if self.dead.load(Ordering::Acquire) {
            return;
        }
        for append in batch {
            match &result {
                Err(failed)
                    if failed.happened == Happened::Unknown && append.records.is_empty() =>
                {
                    append.refuse("an append ahead of this one failed");
                }
                _ => append.finish(result.clone()),
            }
        }
    }
}

impl Drop for WriterThread {
    fn drop(&mut self) {
        self.lease.lapse();
        // If the thread has panicked, its actor must be restarted with it.
        self.owner.kill();
    }
}

/// Waits for the next message. If that is `imminent`, waking this thread would take as long.
fn next_message(queue: &mpsc::Receiver<WriterMessage>, imminent: bool) -> Option<WriterMessage> {
    let began = Instant::now();
    while imminent && began.elapsed() < LINGER {
        match queue.try_recv() {
            Ok(message) => return Some(message),
            Err(_) => thread::yield_now(),
        }
    }
    queue.recv().ok()
}

/// Adds the appends that are waiting to `batch`, and gives any other message that ended them.
fn gather(batch: &mut Vec<Append>, queue: &mpsc::Receiver<WriterMessage>) -> Option<WriterMessage> {
    while batch.len() < MAX_BATCH {
        match queue.try_recv().ok()? {
            WriterMessage::Append(append) => batch.push(append),
            other => return Some(other),
        }
    }
    None
}
