//! Where an executor puts what it measures.

use std::time::Duration;

use stepin_host::protocol::{Bytes, Stream};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::answer::Progress;
use crate::acts::bracket::BracketClock;
use crate::model::records::Verdict;
use crate::views::SavedOutput;

/// How an executor's work ended.
pub(super) struct Ending {
    pub verdict: Verdict,
    pub status: Option<u16>,
    pub cause: Option<String>,
}

impl From<Verdict> for Ending {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, status: None, cause: None }
    }
}

/// Takes an executor's output: keeps the first of it, and passes all of it to a caller that
/// listens.
pub(super) struct Sink<'a> {
    pub output: SavedOutput,
    pub progress: Option<mpsc::Sender<Progress>>,
    pub clock: &'a BracketClock,
    /// How long to wait for the caller between two extensions of the clock.
    pub patience: Duration,
}

impl Sink<'_> {
    pub async fn take(&mut self, stream: Stream, bytes: Bytes) {
        self.output.keep(stream, &bytes.0);
        let Some(progress) = &self.progress else { return };
        // A slow reader slows the effect, as a pipe would. That is not the bracket's time.
        let room = loop {
            self.clock.extend(Duration::ZERO);
            if let Ok(room) = timeout(self.patience, progress.reserve()).await {
                break room;
            }
        };
        if let Ok(room) = room {
            room.send(Progress::Output(stream, bytes));
        }
    }
}
