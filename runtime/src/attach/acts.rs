//! The two recorded acts that a viewer needs, and how soon a failed one is tried again.

use std::time::Duration;

use crate::{Answer, Person, Refusal, Size, WorkerInfo};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// How a viewer reaches the world. A resize must be able to go while a span is open.
pub trait ViewerActs {
    /// DRIVE: lets the keys of the viewer with this number through. It answers once the span ends.
    fn open_span(
        &self,
        worker: &WorkerInfo,
        viewer: u64,
    ) -> impl Future<Output = Result<Answer, Refusal>> + Send;

    /// SHAPE: resizes the worker's terminal.
    fn resize(
        &self,
        worker: &WorkerInfo,
        size: Size,
    ) -> impl Future<Output = Result<Answer, Refusal>> + Send;
}

impl ViewerActs for Person {
    async fn open_span(&self, worker: &WorkerInfo, viewer: u64) -> Result<Answer, Refusal> {
        self.span(worker.aim(), viewer).await
    }

    async fn resize(&self, worker: &WorkerInfo, size: Size) -> Result<Answer, Refusal> {
        self.shape(worker.aim(), size).await
    }
}

/// An act's refusal, whether that came before its attempt or was recorded as its outcome.
pub(super) fn refusal_of(answer: Result<Answer, Refusal>) -> Option<Refusal> {
    answer.map_or_else(Some, |answer| answer.recorded()?.refused_as.map(Refusal::from))
}

/// The pause after a failure, which doubles with each failure in a row.
pub(super) struct Backoff(Duration);

impl Backoff {
    pub const FRESH: Self = Self(FIRST_PAUSE);

    pub fn next_pause(&mut self) -> Duration {
        let longer = (self.0 * 2).min(LONGEST_PAUSE);
        std::mem::replace(&mut self.0, longer)
    }
}
