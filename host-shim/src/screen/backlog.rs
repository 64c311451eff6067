//! Output that the model has not read yet.
//!
//! Most output is never looked at again, so the model reads it only when it is asked something.
//! Plain lines that would scroll out of its history before then are never read at all.

use memchr::memmem;

/// The model reads a backlog that cannot be kept below this.
const LIMIT: usize = 512 * 1024;

#[derive(Default)]
pub(super) struct Backlog {
    pub bytes: Vec<u8>,
    /// From here on there is only text, colours and erasures within a line.
    plain_from: usize,
}

impl Backlog {
    pub fn push(&mut self, bytes: &[u8], plain: bool) {
        self.bytes.extend_from_slice(bytes);
        if !plain {
            self.plain_from = self.bytes.len();
        }
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() >= LIMIT
    }

    /// Drops plain output that `lines` later lines push out of sight. Says whether that made room.
    pub fn shed(&mut self, lines: usize) -> bool {
        let plain = &self.bytes[self.plain_from..];
        let Some(line) = memmem::rfind_iter(plain, b"\r\n").nth(lines) else { return false };
        let older = &plain[..line];
        // The colours must be the same after the cut, so it is made where they were last reset.
        let reset = || memmem::rfind(older, b"\x1b[0m").or_else(|| memmem::rfind(older, b"\x1b[m"));
        let cut = memchr::memrchr(0x1b, older).map_or(Some(line), |_| reset());
        let shifts_charset = memchr::memchr2(0x0e, 0x0f, older).is_some();
        if let Some(cut) = cut.filter(|_| !shifts_charset) {
            self.bytes.drain(self.plain_from..self.plain_from + cut);
        }
        self.bytes.len() < LIMIT * 3 / 4
    }
}
