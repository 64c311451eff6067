//! Notices a program that may wait for a shell's `fg`, when there is no shell above it.
//!
//! On Ctrl-Z a full-screen program gives its terminal back, sends itself `SIGTSTP`, and may then
//! wait for `SIGCONT`. The kernel discards that signal in a session leader's group, so the program
//! never stops, and no event tells of it. All that can be seen is the key, and the terminal's mode.

use std::time::{Duration, Instant};

use crate::protocol::viewing::Key;
use crate::screen::holds_key;
use crate::sys::pty::Pty;

const CTRL_Z: Key = Key::Control(0x1a);
/// The pauses before the looks double from the first to the last, since a program may take a while
/// to begin its wait.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LAST_PAUSE: Duration = Duration::from_millis(1600);

#[derive(Default)]
pub(super) struct Suspension {
    /// Whether a Ctrl-Z is on its way to the program.
    is_expected: bool,
    /// Since when the next look has been waited for, and for how long it will be.
    pause: Option<(Instant, Duration)>,
    was_suspected: bool,
}

impl Suspension {
    pub fn on_keys(&mut self, keys: &[u8]) {
        self.is_expected |= holds_key(keys, CTRL_Z);
    }

    pub fn on_keys_written(&mut self) {
        if std::mem::take(&mut self.is_expected) {
            (self.pause, self.was_suspected) = (Some((Instant::now(), FIRST_PAUSE)), false);
        }
    }

    pub fn needs_clock(&self) -> bool {
        self.pause.is_some()
    }

    /// Looks, if that is due. Says whether the program, which leads `group`, may be waiting.
    pub fn on_tick(&mut self, pty: &Pty, group: i32) -> bool {
        let Some((_, pause)) = self.pause.take_if(|(since, pause)| since.elapsed() >= *pause)
        else {
            return false;
        };
        // If another group has the terminal, the program is a shell, and the key was for its job.
        let is_suspected = pty.is_canonical() && pty.foreground() == Some(group);
        let has_gone_on = std::mem::replace(&mut self.was_suspected, is_suspected) && !is_suspected;
        self.pause = (pause < LAST_PAUSE && !has_gone_on).then(|| (Instant::now(), 2 * pause));
        is_suspected
    }
}
