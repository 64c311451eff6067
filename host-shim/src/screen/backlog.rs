//! Output that the model has not read yet.
//!
//! Most output is never looked at, so the model reads it only when it is asked something. A long
//! run of plain lines it does not read at all. Nothing after them can reach back to them, so they
//! go into the history as they are, and only the last screenfuls are read.

use std::ops::Range;

use memchr::memmem;

/// The backlog is tidied each time that it has grown by this much, which takes a look well under a
/// millisecond to read.
const STEP: usize = 64 * 1024;
/// The most that is held of lines so long that a few screenfuls take more than a step.
const MOST: usize = 512 * 1024;

#[derive(Default)]
pub(super) struct Backlog {
    pub bytes: Vec<u8>,
    /// From here on there is only text, colours, links and erasures within a line.
    plain_from: usize,
    /// Whether it begins where lines were set aside, with the model's screen empty.
    follows_gap: bool,
    pub has_links: bool,
    /// Its length when it was last tidied.
    tidied_at: usize,
}

impl Backlog {
    pub fn push(&mut self, bytes: &[u8], plain: bool) {
        self.bytes.extend_from_slice(bytes);
        if !plain {
            self.plain_from = self.bytes.len();
        }
    }

    /// Whether it is time to tidy it.
    pub fn has_grown(&self) -> bool {
        self.bytes.len() >= self.tidied_at + STEP
    }

    /// Notes that all has been set aside that can be. Says whether the rest is too much to hold.
    pub fn note_tidied(&mut self) -> bool {
        self.tidied_at = self.bytes.len();
        self.plain_from >= STEP / 2 || self.bytes.len() >= MOST
    }

    /// The lines that need not be read: after a screen of `rows` has been filled with plain ones,
    /// and before the `last` ones.
    pub fn middle(&self, rows: usize, last: usize) -> Option<Range<usize>> {
        let plain = &self.bytes[self.plain_from..];
        let end = self.plain_from + memmem::rfind_iter(plain, b"\r\n").nth(last)? + 2;
        let start = match self.plain_from {
            0 if self.follows_gap => 0,
            from => from + memmem::find_iter(plain, b"\r\n").nth(rows)? + 2,
        };
        (start < end).then_some(start..end)
    }

    /// Drops the [`Self::middle`], and all before it.
    pub fn drop_through(&mut self, middle: Range<usize>) {
        self.bytes.drain(..middle.end);
        (self.plain_from, self.follows_gap) = (0, true);
    }
}
