//! Whether the program wants a person's attention, and what of that is news to the runtime.

use std::time::{Duration, Instant};

use crate::screen::Noticed;

/// Bells closer together than this are reported as one.
const BELL_GAP: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Attention {
    /// Whether the bell has rung since a person last attached or typed.
    bell: bool,
    last_ring: Option<Instant>,
    /// Whether there is a ring that no runtime has heard of. It waits for one to attach.
    is_ring_untold: bool,
    /// Whether the title, `bell` or a cue has changed since this was last taken.
    has_changed: bool,
}

impl Attention {
    pub fn bell(&self) -> bool {
        self.bell
    }

    pub fn on_output(&mut self, noticed: &Noticed) {
        self.has_changed |= noticed.title_changed || noticed.bell && !self.bell;
        self.bell |= noticed.bell;
        if noticed.bell && self.last_ring.is_none_or(|rang| rang.elapsed() >= BELL_GAP) {
            (self.last_ring, self.is_ring_untold) = (Some(Instant::now()), true);
        }
    }

    /// Notes that a person has attached or typed.
    pub fn clear_bell(&mut self) {
        self.has_changed |= std::mem::take(&mut self.bell);
    }

    pub fn note_change(&mut self) {
        self.has_changed = true;
    }

    pub fn take_ring(&mut self) -> bool {
        std::mem::take(&mut self.is_ring_untold)
    }

    pub fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }
}
