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
    /// A paste that waits for a pause: a program that is still loading would drop it.
    held: Option<(Vec<u8>, Pause)>,
    enter: Enter,
}

#[derive(Clone, Copy, PartialEq)]
enum Enter {
    /// There is none, or it is among the unwritten bytes.
    No,
    AfterText,
    /// The text has been written since then.
    AfterEcho(Instant),
    AfterPause(Pause),
}

/// A wait for a program to rest. One that is busy may not have got to its input, or its timers.
#[derive(Clone, Copy, PartialEq)]
struct Pause {
    began: Instant,
    rests_since: Instant,
}

impl Pause {
    fn new(began: Instant) -> Self {
        Self { began, rests_since: Instant::now() }
    }

    fn is_over(&mut self, is_busy: impl Fn() -> bool) -> bool {
        if self.began.elapsed() < BUSY_TIME && is_busy() {
            self.rests_since = Instant::now();
        }
        self.rests_since.elapsed() >= PAUSE
    }
}

impl Text {
    pub fn plain(text: Vec<u8>) -> Self {
        Self { unwritten: text.into(), held: None, enter: Enter::No }
    }

    /// `text`, and then Enter, for the program that has this `screen`.
    pub fn to_submit(text: Vec<u8>, as_paste: bool, screen: &Screen) -> Self {
        // An escape could also end the paste early.
        let has_keys = text.iter().any(|it| it.is_ascii_control() && !b"\t\r\n".contains(it));
        if text.is_empty() {
            Self::plain(vec![b'\r'])
        } else if has_keys || !as_paste || !screen.modes().is_on(BRACKETED_PASTE) {
            Self { enter: Enter::AfterText, ..Self::plain(text) }
        } else {
            let paste = [b"\x1b[200~", &*text, b"\x1b[201~"].concat();
            let held = Some((paste, Pause::new(Instant::now())));
            Self { unwritten: VecDeque::new(), held, enter: Enter::AfterText }
        }
    }

    pub fn is_written(&self) -> bool {
        self.unwritten.is_empty() && self.enter == Enter::No
    }

    pub fn on_written(&mut self) {
        if self.unwritten.is_empty() && self.held.is_none() && self.enter == Enter::AfterText {
            self.enter = Enter::AfterEcho(Instant::now());
        }
    }

    pub fn on_tick(&mut self, last_output: Instant, is_busy: impl Fn() -> bool) {
        if let Some((paste, _)) = self.held.take_if(|(_, pause)| pause.is_over(&is_busy)) {
            self.unwritten = paste.into();
        }
        if let Enter::AfterEcho(since) = self.enter
            && (last_output > since || since.elapsed() >= ECHO_TIME)
        {
            self.enter = Enter::AfterPause(Pause::new(since));
        } else if let Enter::AfterPause(pause) = &mut self.enter
            && pause.is_over(is_busy)
        {
            *self = Self::plain(vec![b'\r']);
        }
    }
}
