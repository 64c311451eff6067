//! Those who wait for the next picture of the screen.

use tokio::sync::oneshot;

use super::terminal::WorkerTerminal;
use crate::protocol::picture::Picture;

/// Takes a picture, and the count of changes that it has.
type Show = oneshot::Sender<(u64, Picture)>;

#[derive(Default)]
pub(super) struct Watchers {
    /// How often the screen may have changed.
    changes: u64,
    /// Each with the count of changes that its last picture had.
    waiting: Vec<(Option<u64>, Show)>,
}

impl Watchers {
    pub fn add(&mut self, seen: Option<u64>, show: Show) {
        self.waiting.retain(|(_, show)| !show.is_closed());
        self.waiting.push((seen, show));
    }

    pub fn note_change(&mut self) {
        self.changes += 1;
    }

    /// Answers those that are behind. A picture is made only when one is asked for, so a flood
    /// costs no more of them than its watchers take.
    pub fn answer(&mut self, terminal: &mut WorkerTerminal) {
        for (_, show) in self.waiting.extract_if(.., |(seen, _)| *seen != Some(self.changes)) {
            let _ = show.send((self.changes, terminal.sized_screen().picture()));
        }
    }
}
