//! Records each deadline as it passes, so that nobody has to ask first.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::Context;
use crate::model::State;
use crate::model::commands::CatchUp;

/// A timer notices neither a clock that is set nor a machine that has slept. So while anything has a
/// deadline, the clock is read this often.
const GLANCE: Duration = Duration::from_millis(250);
/// The pause after an append has failed.
const RETRY: Duration = Duration::from_secs(3);

impl Context {
    /// Runs for as long as the world does. While nothing has a deadline, only an append wakes it.
    pub(super) async fn keep_time(&self) {
        let mut head = self.ledger.watch(None);
        loop {
            head.mark_unchanged();
            let pause = match self
                .ledger
                .state(State::next_deadline)
                .filter(|_| self.ledger.damage().is_none())
            {
                None => {
                    let _ = head.changed().await;
                    GLANCE
                }
                Some(_) if self.is_behind() => match self.commit(CatchUp).await {
                    Ok(()) => continue,
                    Err(_) => RETRY,
                },
                Some(next) => next.duration_since(self.now()).unsigned_abs().min(GLANCE),
            };
            sleep(pause).await;
        }
    }

    /// Has what is due recorded before a reader is shown it, so that it cannot come back.
    pub(super) async fn catch_up(&self) {
        if self.is_behind() {
            // A ledger that takes no record can still be read, and allows nothing.
            let _ = timeout(self.deadlines.witness, self.commit(CatchUp)).await;
        }
    }

    fn is_behind(&self) -> bool {
        let clock = self.ledger.clock();
        self.ledger.state(|state| !self.ledger.due(state, &clock).is_empty())
    }
}
