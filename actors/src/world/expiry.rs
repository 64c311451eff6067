//! Records each deadline as it passes, so that nobody has to ask first.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use crate::model::State;
use crate::model::commands::CatchUp;
use crate::participants::{Coordinator, SharedLedger};

/// A timer notices neither a clock that is set nor a machine that has slept. So while anything has
/// a deadline, the clock is read this often.
const GLANCE: Duration = Duration::from_millis(250);
/// The pause after an append has failed.
const RETRY: Duration = Duration::from_secs(3);

/// Runs for as long as the world does. While nothing has a deadline, only an append wakes it.
pub(super) async fn keep(ledger: SharedLedger, coordinator: Arc<Coordinator>) {
    let mut head = ledger.watch(None);
    loop {
        head.mark_unchanged();
        let pause = match ledger.state(State::next_deadline).filter(|_| ledger.damage().is_none()) {
            None => {
                let _ = head.changed().await;
                GLANCE
            }
            Some(_) if coordinator.is_behind() => match coordinator.commit(CatchUp).await {
                Ok(()) => continue,
                Err(_) => RETRY,
            },
            Some(next) => next.duration_since(ledger.now()).unsigned_abs().min(GLANCE),
        };
        sleep(pause).await;
    }
}
