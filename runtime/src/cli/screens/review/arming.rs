//! Decides when a `y` is a person's answer to what is on the screen, and not a key that was on its
//! way.

use std::time::{Duration, Instant};

/// How long a text must have been shown.
const LOOK: Duration = Duration::from_millis(700);
/// How long there must have been no stray key, no paste and no `y` that was ignored.
const QUIET: Duration = Duration::from_secs(2);
/// How long a `y` must stand alone, for terminals that do not mark a paste.
const ALONE: Duration = Duration::from_millis(80);

/// Why a `y` would be ignored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NotYet {
    /// The end of the text has not been shown.
    Unread,
    /// The text has only just been shown.
    Fresh,
    /// Stray keys came too recently.
    Noise,
}

#[derive(Default)]
pub struct Arming {
    shown: Option<Instant>,
    end_shown: Option<Instant>,
    noise: Option<Instant>,
    yes: Option<Instant>,
}

impl Arming {
    /// Another text, or none, is about to be shown. Noise carries over.
    pub fn reset(&mut self) {
        *self = Self { noise: self.noise, ..Self::default() };
    }

    pub fn drawn(&mut self, at: Instant, with_its_end: bool) {
        self.shown.get_or_insert(at);
        self.end_shown = self.end_shown.or(with_its_end.then_some(at));
    }

    pub fn noise(&mut self, at: Instant) {
        (self.noise, self.yes) = (Some(at), None);
    }

    pub fn yes(&mut self, at: Instant) {
        match self.hold(at) {
            None if self.yes.is_none() => self.yes = Some(at),
            _ => self.noise(at),
        }
    }

    /// Any key but Enter, which many press after a `y` from habit.
    pub fn other_key(&mut self, at: Instant) {
        if self.yes.is_some() {
            self.noise(at);
        }
    }

    pub fn has_a_yes(&self) -> bool {
        self.yes.is_some()
    }

    /// Takes the `y`, if no other key has followed it for long enough by `now`.
    pub fn take_yes(&mut self, now: Instant) -> bool {
        self.yes.take_if(|yes| now >= *yes + ALONE).is_some()
    }

    pub fn hold(&self, at: Instant) -> Option<NotYet> {
        if self.end_shown.is_none_or(|end| at < end) {
            Some(NotYet::Unread)
        } else if self.noise.is_some_and(|noise| at < noise + QUIET) {
            Some(NotYet::Noise)
        } else {
            self.shown.is_none_or(|shown| at < shown + LOOK).then_some(NotYet::Fresh)
        }
    }

    /// When the passing of time next changes something.
    pub fn next_change(&self, now: Instant) -> Option<Instant> {
        let holds =
            [self.end_shown, self.shown.map(|at| at + LOOK), self.noise.map(|at| at + QUIET)];
        let ends = holds.into_iter().flatten().filter(|end| *end > now);
        ends.chain(self.yes.map(|at| at + ALONE)).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a text that is shown whole at 5,000 ms is approved by a `y` at each of these times.
    fn approves(presses: impl IntoIterator<Item = u64>) -> bool {
        let (start, mut arming) = (Instant::now(), Arming::default());
        let at = |millis| start + Duration::from_millis(millis);
        arming.drawn(at(5000), true);
        let mut last = 0;
        for press in presses {
            if arming.take_yes(at(press)) {
                return true;
            }
            arming.yes(at(press));
            last = press;
        }
        arming.take_yes(at(last + 1000))
    }

    #[test]
    fn only_a_lone_y_after_a_look_counts() {
        assert!(approves([5700]));
        assert!(approves([4000, 6000]));
        assert!(!approves([4999]));
        assert!(!approves([5699]));
        assert!(!approves([4000, 5999]));
        assert!(!approves([6000, 6001]));
        for pause in [1, 30, 500, 1999] {
            assert!(!approves((0..60_000).step_by(pause)), "every {pause} ms");
        }
    }
}
