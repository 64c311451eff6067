//! The journal's files, and how to read the chain out of one.

use std::io;
use std::path::{Path, PathBuf};

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::line::{Line, LineError, OPENING};
use super::storage::{Stamp, Storage, found};
use crate::model::records::Head;

/// No file of a journal is longer, so that each can be read whole.
pub(super) const MAX_SEGMENT: u64 = 40 << 20;
const EXTENSION: &str = ".jsonl";

/// One file of the journal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Segment {
    pub name: String,
    /// The `seq` that its name gives to its first record.
    pub first: u64,
    pub stamp: Stamp,
}

impl Segment {
    pub fn starting_at(first: u64) -> Self {
        Self { name: format!("{first:012}{EXTENSION}"), first, stamp: Stamp::default() }
    }

    /// The files in `directory`, in order.
    pub fn list(storage: &dyn Storage, directory: &Path) -> io::Result<Vec<Self>> {
        let files = found(storage.list(directory))?.unwrap_or_default();
        let mut segments: Vec<_> = files
            .into_iter()
            .filter_map(|file| {
                // No record has seq 0, so a file with any other name will be found out of place.
                let first = file.name.strip_suffix(EXTENSION)?.parse().unwrap_or(0);
                Some(Self { name: file.name, first, stamp: file.stamp })
            })
            .collect();
        segments.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(segments)
    }

    pub fn path(&self, directory: &Path) -> PathBuf {
        directory.join(&self.name)
    }
}

/// Why the chain ends where it does.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Break {
    #[error(transparent)]
    Line(#[from] LineError),
    #[error("record {0} stands in its place")]
    Misplaced(u64),
    #[error("its prev is not the hash of the record before")]
    Unchained,
    #[error("the next file is not named for it")]
    Misnamed,
    #[error("its file is longer than any that stepin writes")]
    Oversized,
}

/// The lines of one file, for as long as each follows the one before.
pub(super) struct Chain<'a> {
    bytes: &'a [u8],
    /// Where the next line begins.
    pub offset: usize,
    pub head: Head,
}

impl<'a> Chain<'a> {
    pub fn new(bytes: &'a [u8], head: Head) -> Self {
        Self { bytes, offset: 0, head }
    }

    /// Begins from whatever the file's first line claims to follow.
    pub fn trusting(bytes: &'a [u8], first: u64) -> Self {
        let line = Line::parse(&bytes[..memchr::memchr(b'\n', bytes).unwrap_or(0)]);
        let hash = line.map_or(Head::default().hash, |line| line.prev);
        Self::new(bytes, Head { seq: first.saturating_sub(1), hash })
    }

    /// The next line and its offset, or `None` where only the room written ahead is left.
    pub fn next_line(&mut self) -> Result<Option<(usize, Line<'a>)>, Break> {
        let Some(length) = memchr::memchr(b'\n', &self.bytes[self.offset..]) else {
            return if self.remainder().is_empty() {
                Ok(None)
            } else {
                Err(LineError::Malformed.into())
            };
        };
        let offset = self.offset;
        let line = Line::parse(&self.bytes[self.offset..][..length])?;
        if line.seq != self.head.seq + 1 {
            return Err(Break::Misplaced(line.seq));
        } else if line.prev != self.head.hash {
            return Err(Break::Unchained);
        }
        (self.offset, self.head) = (offset + length + 1, line.head());
        Ok(Some((offset, line)))
    }

    /// What follows the chain, without the room written ahead. A power cut can leave that as zeros.
    pub fn remainder(&self) -> &'a [u8] {
        let rest = &self.bytes[self.offset..];
        &rest[..rest.iter().rposition(|byte| !matches!(byte, b' ' | 0)).map_or(0, |last| last + 1)]
    }

    /// Where the record `seq` ends.
    pub fn end_of(mut self, seq: u64) -> io::Result<usize> {
        while self.head.seq < seq {
            self.next_line().map_err(io::Error::other)?.ok_or(io::ErrorKind::UnexpectedEof)?;
        }
        Ok(self.offset)
    }

    /// Whether `fault`, and all that follows it, can be one batch that a crash tore.
    ///
    /// A batch is begun only once the one before is durable. So a whole record of a later batch
    /// proves that the damage is to something that had been acknowledged.
    pub fn is_torn(&self, fault: &Break) -> bool {
        // A crash spoils bytes. It never leaves a whole record that is wrong or out of place.
        if !matches!(fault, Break::Line(LineError::Malformed | LineError::HashMismatch)) {
            return false;
        }
        let rest = self.remainder();
        let mut starts = memmem::find_iter(rest, OPENING).peekable();
        while let Some(start) = starts.next() {
            let candidate = &rest[start..starts.peek().copied().unwrap_or(rest.len())];
            let end = memmem::rfind(candidate, b"\"}").map_or(0, |at| at + 2);
            if Line::parse(&candidate[..end]).is_ok_and(|line| line.batch > self.head.seq + 1) {
                return false;
            }
        }
        true
    }
}
