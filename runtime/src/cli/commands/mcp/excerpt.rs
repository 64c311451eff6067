//! As much of an output as a model has room for.

use std::collections::VecDeque;
use std::fmt;

const START_BYTES: usize = 4 << 10;
/// A failure is usually told last.
const END_BYTES: usize = 8 << 10;

/// The start and the end of an output of any length.
#[derive(Default)]
pub struct Excerpt {
    start: Vec<u8>,
    left_out: u64,
    end: VecDeque<u8>,
}

impl Excerpt {
    pub fn push(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(START_BYTES - self.start.len()));
        self.start.extend(first);
        self.end.extend(rest);
        let excess = self.end.len().saturating_sub(END_BYTES);
        self.end.drain(..excess);
        self.left_out += excess as u64;
    }

    pub fn is_empty(&self) -> bool {
        self.start.is_empty()
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = self.start.clone();
        if self.left_out > 0 {
            bytes.extend(format!("\n[{} bytes left out]\n", self.left_out).bytes());
        }
        bytes.extend(&self.end);
        f.write_str(&String::from_utf8_lossy(&bytes))
    }
}
