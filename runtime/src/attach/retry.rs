//! Whether a viewer's act has failed, and how soon it is tried again.

use std::time::Duration;

use crate::{Answer, Refusal};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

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
