//! Writes a span's input to the PTY, and measures what the record may say of it.

use std::collections::VecDeque;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use crate::protocol::{Refused, Reply, Shortfall, Typed};
use crate::sys::pty::Pty;
use crate::sys::tree::program_name;

/// A span closes when the PTY has taken nothing for this long.
const QUIET: Duration = Duration::from_secs(5);
/// Counts are rounded up to this, so that a password's length is never told.
const ROUNDING: u64 = 64;
const MAX_FOREGROUND: usize = 8;
/// In canonical mode the kernel silently drops what a line holds beyond this.
const MAX_LINE: usize = 4095;

pub(super) struct Meter {
    taken: u64,
    last_taken: Instant,
    line_too_long: bool,
    foreground: Vec<String>,
    /// The process group whose name was last read.
    group: Option<i32>,
}

/// How long the line is that the kernel is gathering. It may have begun in an earlier span.
#[derive(Default)]
pub(super) struct LineLength(usize);

impl Meter {
    pub fn new() -> Self {
        let last_taken = Instant::now();
        Self { taken: 0, last_taken, line_too_long: false, foreground: Vec::new(), group: None }
    }

    /// Writes what the PTY will take of `input`. Says whether it took anything.
    pub fn poll_write(
        &mut self,
        cx: &mut Context<'_>,
        pty: &Pty,
        input: &mut VecDeque<u8>,
        line: &mut LineLength,
    ) -> bool {
        let bytes = input.as_slices().0;
        if bytes.is_empty() {
            return false;
        }
        // Both are read first, since the input may change them.
        self.note_foreground(pty);
        let canonical = pty.is_canonical();
        let Poll::Ready(Ok(length)) = pty.master.poll_write(cx, bytes) else { return false };
        for byte in input.drain(..length) {
            let ends_line = !canonical || matches!(byte, b'\n' | b'\r' | 0x03 | 0x04 | 0x15);
            line.0 = if ends_line { 0 } else { line.0 + 1 };
            self.line_too_long |= line.0 > MAX_LINE;
        }
        self.taken += length as u64;
        self.last_taken = Instant::now();
        true
    }

    pub fn is_quiet(&self) -> bool {
        self.last_taken.elapsed() >= QUIET
    }

    /// Reads the foreground's name again at the next write: `exec` changes it within a group.
    pub fn look_again(&mut self) {
        self.group = None;
    }

    /// The reply for a span that closes with or without input left over.
    pub fn close(self, left_over: bool) -> Reply {
        let shortfall = match (left_over, self.taken) {
            (true, 0) => return Reply::Refused(Refused::InputBlocked),
            (true, _) => Some(Shortfall::Partial),
            (false, _) => self.line_too_long.then_some(Shortfall::LineTooLong),
        };
        let bytes_at_most = self.taken.next_multiple_of(ROUNDING);
        Reply::Typed(Typed { bytes_at_most, foreground: self.foreground, shortfall })
    }

    fn note_foreground(&mut self, pty: &Pty) {
        let group = pty.foreground();
        if std::mem::replace(&mut self.group, group) != group
            && self.foreground.len() < MAX_FOREGROUND
            && let Some(name) = group.and_then(program_name)
            && !self.foreground.contains(&name)
        {
            self.foreground.push(name);
        }
    }
}
