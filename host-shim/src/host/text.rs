//! The text of a `send`, and the Enter that may follow it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::screen::Screen;

const BRACKETED_PASTE: u32 = 2004;
/// Agents' programs take an Enter that closely follows a text for a part of it.
const PAUSE: Duration = Duration::from_millis(150);
/// How long a program gets to show that it has read the text.
const ECHO_TIME: Duration = Duration::from_secs(2);
/// How long a busy one gets in all. A span that is quiet for much longer is given up.
const BUSY_TIME: Duration = Duration::from_secs(4);

pub(super) struct Text {
    pub unwritten: VecDeque<u8>,
    enter: Enter,
}

#[derive(Clone, Copy, PartialEq)]
enum Enter {
    /// There is none, or it is among the unwritten bytes.
    No,
    AfterText,
    /// The text has been written since then.
    AfterEcho(Instant),
    /// The text has been written since the first, and the program has rested since the second.
    AfterPause(Instant, Instant),
}

impl Text {
    pub fn plain(text: Vec<u8>) -> Self {
        Self { unwritten: text.into(), enter: Enter::No }
    }

    /// `text`, and then Enter, for the program that has this `screen`.
    pub fn to_submit(text: Vec<u8>, as_paste: bool, screen: &Screen) -> Self {
        // An escape could also end the paste early.
        let has_keys = text.iter().any(|it| it.is_ascii_control() && !b"\t\r\n".contains(it));
        let text = match text {
            text if text.is_empty() => return Self::plain(vec![b'\r']),
            text if has_keys || !as_paste || !screen.modes().is_on(BRACKETED_PASTE) => text,
            text => [b"\x1b[200~", &*text, b"\x1b[201~"].concat(),
        };
        Self { unwritten: text.into(), enter: Enter::AfterText }
    }

    pub fn is_written(&self) -> bool {
        self.unwritten.is_empty() && self.enter == Enter::No
    }

    pub fn on_written(&mut self) {
        if self.unwritten.is_empty() && self.enter == Enter::AfterText {
            self.enter = Enter::AfterEcho(Instant::now());
        }
    }

    /// A program that `is_busy` may not have got to the text yet, or to its timer for the pause.
    pub fn on_tick(&mut self, last_output: Instant, is_busy: impl Fn() -> bool) {
        match self.enter {
            Enter::AfterEcho(since) if last_output > since || since.elapsed() >= ECHO_TIME => {
                self.enter = Enter::AfterPause(since, Instant::now());
            }
            Enter::AfterPause(since, _) if since.elapsed() < BUSY_TIME && is_busy() => {
                self.enter = Enter::AfterPause(since, Instant::now());
            }
            Enter::AfterPause(_, rested) if rested.elapsed() >= PAUSE => {
                *self = Self::plain(vec![b'\r']);
            }
            _ => {}
        }
    }
}
