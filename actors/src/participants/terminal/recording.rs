//! The task that offers the ledger each start and end that the terminal sees, until it is taken.

use std::sync::Arc;
use std::time::Duration;

use ractor::{ActorProcessingErr, ActorRef};
use tokio::sync::watch;

use super::retry::Pause;
use crate::ledger::Ledger;
use crate::model::commands::RecordRun;
use crate::model::records::{End, Launch};
use crate::model::{Code, Refusal};
use crate::participants::workers::{TerminalMessage, WorkerHandle};
use crate::participants::{Coordinator, Faults, Point, SharedLedger};

pub(super) struct RunRecorder {
    pub worker: Arc<WorkerHandle>,
    pub coordinator: Arc<Coordinator>,
    pub ledger: SharedLedger,
    pub faults: Faults,
    /// For the host to hold a latch.
    pub deadline: Duration,
    pub terminal: ActorRef<TerminalMessage>,
}

impl RunRecorder {
    /// `news` counts what the terminal has had to record, and has the run's end if it knows one.
    pub async fn run(
        self,
        mut news: watch::Receiver<(u64, Option<End>)>,
    ) -> Result<(), ActorProcessingErr> {
        let Self { worker, coordinator, ledger, faults, deadline, terminal } = self;
        let mut pause = Pause::new();
        while news.changed().await.is_ok() {
            let (nth, end) = *news.borrow_and_update();
            faults.reach(Point::Recording).await?;
            let recorded = record_run(&coordinator, &ledger, &worker.launch, end).await;
            // A host that was out of reach may have missed a freeze.
            worker.hold_latch(&ledger, deadline).await;
            let _ = terminal.send_message(TerminalMessage::Offered(nth, end));
            // A repair starts each terminal anew, so a sealed ledger is not tried again.
            if recorded.is_err_and(|refusal| refusal.code != Code::WorldSealed) {
                pause.wait().await;
                news.mark_changed();
            } else {
                pause = Pause::new();
            }
        }
        Ok(())
    }
}

/// Records that a run began, and its `end` if it has one, as far as the ledger lacks them.
pub(crate) async fn record_run(
    coordinator: &Coordinator,
    ledger: &Ledger,
    launch: &Launch,
    end: Option<End>,
) -> Result<(), Refusal> {
    let unlisted = ledger.state(|state| state.workers.get(&launch.worker).is_none());
    coordinator.commit(RecordRun { launch: launch.clone(), end, unlisted }).await
}
