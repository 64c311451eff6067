//! Keeps an eye on an agent's terminal for its cues.

use std::time::{Duration, Instant};

use super::terminal::WorkerTerminal;
use crate::protocol::{Cue, CuesShown};

/// From output until the look at it, so that a frame is mostly whole by then.
const DELAY: Duration = Duration::from_millis(50);

pub(super) struct Lookout {
    cues: Vec<Cue>,
    pub shown: CuesShown,
    due: Option<Instant>,
}

impl Lookout {
    pub fn new(cues: Vec<Cue>) -> Self {
        Self { cues, shown: CuesShown::default(), due: None }
    }

    pub fn on_output(&mut self) {
        self.due.get_or_insert_with(|| Instant::now() + DELAY);
    }

    /// A title may be gone again before the next look.
    pub fn on_title(&mut self, title: &str) {
        self.shown = self.shown.retitled(&self.cues, title);
    }

    pub fn needs_clock(&self) -> bool {
        self.due.is_some()
    }

    /// Looks, if that is due. Says whether other cues show now.
    pub fn on_tick(&mut self, terminal: &mut WorkerTerminal) -> bool {
        if self.due.take_if(|due| *due <= Instant::now()).is_none() {
            return false;
        }
        let text = terminal.sized_screen().text();
        let shown = self.shown.then(CuesShown::among(&self.cues, terminal.screen.title(), &text));
        std::mem::replace(&mut self.shown, shown) != shown
    }
}
