//! When a runtime is next told that the status has changed.

use std::time::{Duration, Instant};

use crate::protocol::CuesShown;

/// The least time between two statuses that are sent unasked.
const GAP: Duration = Duration::from_millis(250);

/// Lets any number of changes share one message, and loses none of them.
#[derive(Default)]
pub(super) struct Pacer {
    /// Whether there has been a change since the last message.
    is_stale: bool,
    /// Whether the last message is still queued. A runtime that reads nothing gets no more, so it
    /// cannot fill the host's memory.
    is_queued: bool,
    last_sent: Option<Instant>,
    cues: CuesShown,
}

impl Pacer {
    pub fn note_change(&mut self) {
        self.is_stale = true;
    }

    /// Notes a change to these, which skips the gap: told late, it would undo a hook's later word.
    /// They change only as often as the terminal is looked at.
    pub fn note_cues(&mut self, cues: CuesShown) {
        if std::mem::replace(&mut self.cues, cues) != cues {
            (self.is_stale, self.last_sent) = (true, None);
        }
    }

    pub fn note_written(&mut self) {
        self.is_queued = false;
    }

    /// Whether a change waits for nothing but time.
    pub fn needs_clock(&self) -> bool {
        self.is_stale && !self.is_queued
    }

    /// Whether to send the status now. If so, it counts as sent.
    pub fn take_due(&mut self) -> bool {
        let is_due = self.needs_clock() && self.last_sent.is_none_or(|sent| sent.elapsed() >= GAP);
        if is_due {
            (self.is_stale, self.is_queued, self.last_sent) = (false, true, Some(Instant::now()));
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_waits_without_the_clock_while_the_last_one_is_unwritten() {
        let mut pacer = Pacer::default();
        assert!(!pacer.needs_clock() && !pacer.take_due());
        pacer.note_change();
        assert!(pacer.take_due());

        pacer.note_change();
        pacer.last_sent = Some(Instant::now() - GAP);
        assert!(!pacer.needs_clock() && !pacer.take_due());
        pacer.note_written();
        assert!(pacer.needs_clock() && pacer.take_due());
        pacer.note_written();
        assert!(!pacer.needs_clock());
    }
}
