//! Appending records, and storing payloads.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::home::HomeLock;
use super::journal::Journal;
use super::recover::Indexes;
use super::segment::Segment;
use super::{Fault, Ledger};
use crate::model::records::Body;
use crate::model::{Code, Component, Digest, Refusal, State};

/// A disk that holds one write for this long counts as one that cannot be written.
const STALLED: Duration = Duration::from_secs(2);

pub(super) struct Writer {
    /// Absent once the ledger is closed.
    pub lock: Option<HomeLock>,
    /// Absent while the journal needs recovery, and for good once it is sealed.
    pub journal: Option<Journal>,
    /// Whether the last try to write failed.
    pub failing: bool,
}

impl Ledger {
    /// Recovers if that is due, and gives the state that appends can follow.
    pub fn writable_state(&self) -> Result<State, Refusal> {
        self.ready(&mut self.writer.lock())?;
        Ok(self.view.read().state.clone())
    }

    /// Appends `records` after the record `after`, with one sync for each few megabytes. An error
    /// leaves it open how many of them will be found there.
    pub fn append(&self, after: u64, records: &[Arc<Body>]) -> Result<(), Refusal> {
        let mut writer = self.writer.lock();
        self.ready(&mut writer)?;
        if after != self.view.read().head.seq {
            let message = "the ledger moved on after the decision was made";
            return Err(Refusal::new(Code::ParticipantNotApplied, message).by(Component::Receipts));
        } else if records.is_empty() {
            return Ok(());
        }
        let mut written = self.write(&mut writer, records);
        if written.is_ok() && records.iter().any(|record| record.needs_root()) {
            written = self.checkpoint().map(drop);
        }
        writer.failing = written.is_err();
        written.map_err(|error| {
            tracing::error!(%error, "an append failed");
            writer.journal = None;
            self.reserve.release_for(&error);
            Fault::Io(error).into()
        })
    }

    /// Whether the ledger takes records, as far as its last write shows.
    pub fn is_writable(&self) -> bool {
        let writer = self.writer.try_lock_for(STALLED);
        writer.is_some_and(|mut writer| self.ready(&mut writer).is_ok() && !writer.failing)
    }

    /// Stores a person's payload durably, from the reserve if need be.
    pub fn put(&self, bytes: &[u8]) -> Result<Digest, Refusal> {
        self.reserve.spend_on(|| self.payloads.put(bytes)).map_err(|error| Fault::Io(error).into())
    }

    /// Stores an agent's payload durably, but never from the reserve.
    pub fn put_for_agent(&self, bytes: &[u8]) -> Result<Digest, Refusal> {
        if !self.reserve.restore() {
            return Err(Code::ReserveSpent.into());
        }
        self.payloads.put(bytes).map_err(|error| Fault::Io(error).into())
    }

    fn ready(&self, writer: &mut Writer) -> Result<(), Refusal> {
        if writer.lock.is_none() {
            return Err(Refusal::new(Code::ParticipantNotApplied, "the world has stopped")
                .by(Component::Receipts));
        }
        if writer.journal.is_none() && self.view.read().damage.is_none() {
            self.recover(writer, Indexes::Trust).inspect_err(|_| writer.failing = true)?;
        }
        match (&self.view.read().damage, &writer.journal) {
            (Some(damage), _) => Err(damage.into()),
            (None, None) => Err(Code::LedgerUnwritable.into()),
            (None, Some(_)) => Ok(()),
        }
    }

    /// Makes `records` durable, and only then shows them to readers.
    pub(super) fn write(&self, writer: &mut Writer, mut records: &[Arc<Body>]) -> io::Result<()> {
        while let Some(journal) = writer.journal.as_mut().filter(|_| !records.is_empty()) {
            records = &records[self.write_batch(journal, records)?..];
        }
        Ok(())
    }

    /// Writes the first of `records` with one sync, and says how many that was.
    fn write_batch(&self, journal: &mut Journal, records: &[Arc<Body>]) -> io::Result<usize> {
        if let Some(stamp) = journal.rotate()? {
            let mut view = self.view.write();
            let next = Segment::starting_at(view.head.seq + 1);
            if let Some(full) = view.segments.last_mut() {
                full.stamp = stamp;
            }
            view.segments.push(next);
        }
        let batch = journal.encode(records);
        self.reserve.spend_on(|| journal.make_room(&batch))?;
        let head = batch.head;
        let offsets = journal.append(batch)?;
        let written = &records[..offsets.len()];

        let mut view = self.view.write();
        for (record, offset) in written.iter().zip(offsets) {
            view.take(offset, record);
        }
        view.head = head;
        drop(view);
        self.growth.announce(head.seq, written);
        Ok(written.len())
    }
}
