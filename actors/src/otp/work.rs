//! The work under way in a world, and the world's end.

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::model::{Code, Refusal};

/// What a clean stop waits for, and what an abrupt one cuts short. Clones share both.
#[derive(Clone, Default)]
pub struct Work {
    /// Closed once no more is taken.
    tracker: TaskTracker,
    halted: CancellationToken,
}

impl Work {
    /// Counts as one piece of work until it is dropped. It is refused once the world is stopping.
    pub(crate) fn begin(&self) -> Result<TaskTrackerToken, Refusal> {
        let token = self.tracker.token();
        if self.tracker.is_closed() { Err(stopped(Code::ParticipantNotApplied)) } else { Ok(token) }
    }

    /// How many pieces are under way.
    pub(crate) fn count(&self) -> usize {
        self.tracker.len()
    }

    /// Runs `work` to its end even if its caller goes away.
    pub(crate) async fn see_through<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Refusal>> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (token, halted) = (self.begin()?, self.halted.clone());
        let work = tokio::spawn(async move {
            let _counted = token;
            halted.run_until_cancelled(work).await
        });
        work.await.ok().flatten().unwrap_or_else(|| Err(stopped(Code::ParticipantIndeterminate)))
    }

    /// Waits for something that changes nothing, unless the world ends first.
    pub(crate) async fn until_halted<T>(
        &self,
        wait: impl Future<Output = T>,
    ) -> Result<T, Refusal> {
        let waited = self.halted.run_until_cancelled(wait).await;
        waited.ok_or_else(|| stopped(Code::ParticipantUnavailable))
    }

    /// Takes no more.
    pub(crate) fn close(&self) {
        self.tracker.close();
    }

    /// Ready once it is closed, and nothing is under way.
    pub(crate) async fn finished(&self) {
        self.tracker.wait().await;
    }

    /// Takes no more, and ends all that is under way.
    pub(crate) fn halt(&self) {
        self.close();
        self.halted.cancel();
    }

    /// Cancelled once the world has ended.
    pub fn halted(&self) -> &CancellationToken {
        &self.halted
    }
}

/// The refusal of a world that has ended.
pub fn stopped(code: Code) -> Refusal {
    Refusal::new(code, "the world has stopped")
}
