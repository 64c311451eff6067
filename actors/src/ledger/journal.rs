//! The end of the journal, where batches are appended.

use std::io;

use std::sync::Arc;

use super::Limits;
use super::line::{encode, ending};
use super::segment::Segment;
use super::storage::{Access, Stamp, Storage, StoredFile};
use super::tenancy::Location;
use crate::model::records::{Body, Head};

/// A file ends only between batches, so this keeps it short enough to be read whole.
const MAX_BATCH_BYTES: usize = 4 << 20;

/// After an error that stands, the journal must be recovered and opened anew.
pub(super) struct Journal {
    storage: Arc<dyn Storage>,
    directory: Location,
    limits: Limits,
    segment: Segment,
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
    /// Goes on in `segment`, whose records end durably at `end`, with nothing after them.
    pub fn resume(
        storage: Arc<dyn Storage>,
        directory: Location,
        limits: Limits,
        (segment, file): (Segment, Box<dyn StoredFile>),
        end: u64,
        head: Head,
    ) -> Self {
        Self { storage, directory, limits, segment, file, end, room: end, head }
    }

    /// Begins a file for the record after `head`.
    pub fn begin(
        storage: Arc<dyn Storage>,
        directory: Location,
        limits: Limits,
        head: Head,
    ) -> io::Result<Self> {
        let (segment, path) = (Segment::starting_at(head.seq + 1), directory.path());
        let file = storage.open(&segment.path(&path), Access::Create)?;
        storage.sync_dir(&path)?;
        Ok(Self::resume(storage, directory, limits, (segment, file), 0, head))
    }

    /// Opens the newest file again by its name, and checks that it ends as it was left. One that
    /// has been deleted or replaced would go on taking records that no later start would find.
    pub fn reopen(&mut self) -> io::Result<()> {
        self.file = self.storage.open(&self.segment.path(&self.directory.path()), Access::Write)?;
        let expected = ending(self.head);
        let Some(offset) = self.end.checked_sub(expected.len() as u64) else { return Ok(()) };
        let mut found = vec![0; expected.len()];
        self.file.read_at(offset, &mut found)?;
        if found == expected.as_bytes() {
            Ok(())
        } else {
            Err(io::Error::other("the journal is not as it was left"))
        }
    }

    /// Encodes as many of `records` as one batch takes.
    pub fn encode(&self, records: &[Arc<Body>], at: &str) -> Batch {
        let first = self.head.seq + 1;
        let mut batch =
            Batch { bytes: Vec::with_capacity(2048), starts: Vec::new(), head: self.head };
        for record in records {
            if batch.bytes.len() >= MAX_BATCH_BYTES {
                break;
            }
            batch.starts.push(batch.bytes.len() as u32);
            batch.head = encode(&mut batch.bytes, batch.head, first, at, record);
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

    /// Makes `batch` durable, and gives each record's offset. After a failure it can be made again.
    pub fn append(&mut self, batch: &Batch) -> io::Result<Vec<u32>> {
        self.file.write_at(self.end, &batch.bytes)?;
        self.file.sync()?;
        let offsets = batch.starts.iter().map(|start| start + self.end as u32).collect();
        (self.end, self.head) = (self.end + batch.bytes.len() as u64, batch.head);
        Ok(offsets)
    }

    /// Takes away the spaces.
    pub fn trim(&mut self) -> io::Result<()> {
        self.room = self.end;
        self.file.truncate(self.end)?;
        self.file.sync()
    }
}
