//! Keeps an eye on an agent's terminal: for its cues, and for a program that has suspended itself.

use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::terminal::WorkerTerminal;
use crate::protocol::{Cue, CuesShown};

/// From output until the look at it, so that a frame is mostly whole by then.
const DELAY: Duration = Duration::from_millis(50);
/// A program may begin to wait for `SIGCONT` some time after it has let go of its terminal.
const NUDGES: u8 = 40;

pub(super) struct Lookout {
    cues: Vec<Cue>,
    pub shown: CuesShown,
    due: Option<Instant>,
    /// The program's own process group.
    group: i32,
    /// How often it is still to be continued, if its terminal turns canonical.
    nudges: u8,
}

impl Lookout {
    pub fn new(cues: Vec<Cue>, program: u32) -> Self {
        Self { cues, shown: CuesShown::default(), due: None, group: program as i32, nudges: 0 }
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
    pub fn on_tick(&mut self, terminal: &mut WorkerTerminal, may_run: bool) -> bool {
        if self.due.take_if(|due| *due <= Instant::now()).is_none() {
            return false;
        }
        // On Ctrl-Z a program gives its terminal back, and waits for a shell's `fg`. If its own
        // group still has the terminal, there is no such shell.
        if !terminal.pty.is_canonical() {
            self.nudges = NUDGES;
        } else if self.nudges > 0 && may_run && terminal.pty.foreground() == Some(self.group) {
            let _ = killpg(Pid::from_raw(self.group), Signal::SIGCONT);
            self.nudges -= 1;
            self.on_output();
        }
        let text = terminal.sized_screen().text();
        let shown = self.shown.then(CuesShown::among(&self.cues, terminal.screen.title(), &text));
        std::mem::replace(&mut self.shown, shown) != shown
    }
}
