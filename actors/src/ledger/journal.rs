//! The end of the journal, where batches are appended.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::Limits;
use super::line::{encode, now};
use super::segment::Segment;
use super::storage::{Access, Stamp, Storage, StoredFile};
use crate::model::records::{Body, Head};

/// A file ends only between batches, so this keeps it short enough to be read whole.
const MAX_BATCH_BYTES: usize = 4 << 20;

/// After any error but one of [`Self::make_room`], the journal must be recovered and opened anew.
pub(super) struct Journal {
    storage: Arc<dyn Storage>,
    directory: PathBuf,
    limits: Limits,
    file: Box<dyn StoredFile>,
    /// Where the records end.
    end: u64,
    /// Where the spaces after them end.
    room: u64,
    head: Head,
}

/// Records as lines, ready to follow the journal's head.
pub(super) struct Batch {
    bytes: Vec<u8>,
    /// Where each line begins in `bytes`.
    starts: Vec<u32>,
    pub head: Head,
}

impl Journal {
    /// Goes on in `file`, whose records end durably at `end`, with nothing after them.
    pub fn new(
        storage: Arc<dyn Storage>,
        directory: PathBuf,
        limits: Limits,
        file: Box<dyn StoredFile>,
        end: u64,
        head: Head,
    ) -> Self {
        Self { storage, directory, limits, file, end, room: end, head }
    }

    /// Begins a file for the record after `head`.
    pub fn begin(
        storage: Arc<dyn Storage>,
        directory: PathBuf,
        limits: Limits,
        head: Head,
    ) -> io::Result<Self> {
        let file =
            storage.open(&Segment::starting_at(head.seq + 1).path(&directory), Access::Create)?;
        storage.sync_dir(&directory)?;
        Ok(Self::new(storage, directory, limits, file, 0, head))
    }

    /// Encodes as many of `records` as one batch takes.
    pub fn encode(&self, records: &[Arc<Body>]) -> Batch {
        let (at, first) = (now(), self.head.seq + 1);
        let mut batch =
            Batch { bytes: Vec::with_capacity(2048), starts: Vec::new(), head: self.head };
        for record in records {
            if batch.bytes.len() >= MAX_BATCH_BYTES {
                break;
            }
            batch.starts.push(batch.bytes.len() as u32);
            batch.head = encode(&mut batch.bytes, batch.head, first, &at, record);
        }
        batch
    }

    /// Moves on to a new file if this one is full, and gives the full one's stamp.
    pub fn rotate(&mut self) -> io::Result<Option<Stamp>> {
        if self.end == 0 || self.end < self.limits.segment_bytes.min(Limits::MAX_SEGMENT_BYTES) {
            return Ok(None);
        }
        self.trim()?;
        let stamp = self.file.stamp()?;
        *self = Self::begin(self.storage.clone(), self.directory.clone(), self.limits, self.head)?;
        Ok(Some(stamp))
    }

    /// Writes spaces ahead, so that a sync has no metadata to write, and so that a full disk shows
    /// before any of `batch` is written.
    pub fn make_room(&mut self, batch: &Batch) -> io::Result<()> {
        let needed = self.end + batch.bytes.len() as u64;
        if needed > self.room {
            let room = needed.next_multiple_of(self.limits.write_ahead_bytes.max(1));
            self.file.write_spaces(self.room, (room - self.room) as usize)?;
            self.room = room;
        }
        Ok(())
    }

    /// Makes `batch` durable, and gives each record's offset.
    pub fn append(&mut self, mut batch: Batch) -> io::Result<Vec<u32>> {
        self.file.write_at(self.end, &batch.bytes)?;
        self.file.sync()?;
        batch.starts.iter_mut().for_each(|start| *start += self.end as u32);
        (self.end, self.head) = (self.end + batch.bytes.len() as u64, batch.head);
        Ok(batch.starts)
    }

    /// Takes away the spaces.
    pub fn trim(&mut self) -> io::Result<()> {
        self.room = self.end;
        self.file.truncate(self.end)?;
        self.file.sync()
    }
}
