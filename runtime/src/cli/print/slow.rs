//! Telling a person what a command waits for, once that takes long enough to wonder.
//!
//! It goes to standard error, also under `--json`. Only the main thread speaks, since the others
//! work behind a screen that is in use.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// How long a wait goes without a word.
pub const QUIET_TIME: Duration = Duration::from_secs(1);

/// Says what is waited for, unless it is dropped within [`QUIET_TIME`].
pub struct Slow {
    _ended: mpsc::Sender<()>,
}

impl Slow {
    pub fn new(words: impl FnOnce() -> String + Send + 'static) -> Self {
        let (_ended, end) = mpsc::channel();
        let speak = move || {
            if end.recv_timeout(QUIET_TIME) == Err(RecvTimeoutError::Timeout) {
                write(&words());
            }
        };
        let _ = may_speak().then(|| thread::Builder::new().spawn(speak));
        Self { _ended }
    }
}

pub fn say(words: &str) {
    if may_speak() {
        write(words);
    }
}

pub fn may_speak() -> bool {
    thread::current().name() == Some("main")
}

fn write(words: &str) {
    // A terminal may be raw, or show a line of progress.
    let (before, after) = if io::stderr().is_terminal() { ("\r\x1b[K", "\r") } else { ("", "") };
    let _ = io::stderr().write_all(format!("{before}stepin: {words}{after}\n").as_bytes());
}
