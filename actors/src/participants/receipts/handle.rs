//! What can be asked of receipts.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::FairMutex;
use tokio::task::spawn_blocking;

use super::actor::ReceiptsActor;
use super::append::{Append, Lease};
use super::writer::WriterMessage;
use crate::ledger::{Closing, LedgerWriter, RepairPlan};
use crate::model::{Component, Refusal, State};
use crate::otp::{Address, ChildSpec, Failure, Participant, Work};
use crate::participants::{Deadlines, Faults, SharedLedger};

/// A repair reads the whole ledger, however long that is.
const REPAIR_TIME: Duration = Duration::from_hours(24);

#[derive(Clone)]
pub(crate) struct Receipts {
    address: Arc<Address<WriterMessage>>,
    /// Each of the actor's threads locks this for its whole life, so a successor waits out the dead
    /// one's last write.
    writer: Arc<FairMutex<LedgerWriter>>,
    deadlines: Deadlines,
}

impl Receipts {
    pub fn new(writer: LedgerWriter, deadlines: Deadlines) -> Self {
        let address = Arc::new(Address::new(Component::Receipts));
        Self { address, writer: Arc::new(FairMutex::new(writer)), deadlines }
    }

    pub fn child(&self, ledger: SharedLedger, work: Work, faults: Faults) -> ChildSpec {
        let actor = ReceiptsActor { writer: self.writer.clone(), ledger, work, faults };
        ChildSpec::new(Participant::Receipts, &self.address, move || actor.clone())
    }

    /// Gives the durable state, once all earlier appends have ended, and a lease to append to it.
    pub async fn lease(&self) -> Result<(Lease, State), Refusal> {
        let leased = self.address.call(self.deadlines.participant, WriterMessage::Lease);
        leased.await.map_err(Failure::of_read)?
    }

    /// Queues `append`, whose own callback hears what becomes of it.
    pub fn append(&self, append: Append) {
        if let Err(Some(WriterMessage::Append(append))) =
            self.address.cast(WriterMessage::Append(append))
        {
            append.refuse("the receipts actor is being restarted");
        }
    }

    /// Waits until all earlier appends have ended. Says whether the ledger now shows what landed.
    pub async fn drain(&self) -> bool {
        self.address.call(self.deadlines.witness, WriterMessage::Drain).await == Ok(true)
    }

    /// Leaves a sealed ledger for a new generation.
    pub async fn repair(&self) -> Result<RepairPlan, Refusal> {
        match self.address.call(REPAIR_TIME, WriterMessage::Repair).await {
            Ok(repaired) => repaired,
            Err(failure) => Err(failure.of_mutation(async { false }).await),
        }
    }

    /// Refuses every later call at once.
    pub fn close(&self) {
        self.address.close();
    }

    /// Waits for the last write of an actor that has ended, and lets go of the home.
    pub async fn close_ledger(&self, closing: Closing) {
        let writer = self.writer.clone();
        let _ = spawn_blocking(move || writer.lock().close(closing)).await;
    }
}
