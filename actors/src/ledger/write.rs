//! Appending records, and storing payloads.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::journal::{Batch, Journal};
use super::recover::Indexes;
use super::segment::Segment;
use super::tenancy::HomeLock;
use super::{Fault, Ledger, line};
use crate::model::records::Body;
use crate::model::{AgentId, Code, Component, Digest, Refusal, State};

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

/// How far an append came. Only one that wrote no byte of a record can be answered "nothing".
#[derive(Debug)]
pub(super) enum WriteError {
    Unwritten(io::Error),
    /// Any of the records may be found there.
    Begun(io::Error),
    /// All are durable, and the root does not cover them.
    Unrooted(io::Error),
}

impl From<WriteError> for Refusal {
    fn from(failed: WriteError) -> Self {
        let (message, error) = match failed {
            WriteError::Unwritten(error) => return Fault::Io(error).into(),
            WriteError::Begun(error) => ("the write to the ledger failed once it had begun", error),
            WriteError::Unrooted(error) => {
                ("it is in the ledger, but the root does not hold it", error)
            }
        };
        Self::new(Code::LedgerIndeterminate, message).with_detail(error)
    }
}

impl From<WriteError> for io::Error {
    fn from(failed: WriteError) -> Self {
        let (WriteError::Unwritten(error) | WriteError::Begun(error) | WriteError::Unrooted(error)) =
            failed;
        error
    }
}

impl Ledger {
    /// Recovers the journal if that is due, so that readers see all that is on disk. Refuses if
    /// the world is sealed or has stopped.
    pub fn ensure_recovered(&self) -> Result<(), Refusal> {
        self.ready(&mut self.writer.lock())
    }

    pub(super) fn append(&self, after: u64, records: &[Arc<Body>]) -> Result<(), Refusal> {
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
            written = self.checkpoint().map(drop).map_err(WriteError::Unrooted);
        }
        writer.failing = written.is_err();
        written.map_err(|failed| {
            tracing::error!(?failed, "an append failed");
            writer.journal = None;
            failed.into()
        })
    }

    /// Whether the ledger takes records, as far as its last write shows.
    pub fn is_writable(&self) -> bool {
        let writer = self.writer.try_lock_for(STALLED);
        writer.is_some_and(|mut writer| self.ready(&mut writer).is_ok() && !writer.failing)
    }

    /// Stores a person's payload durably, from the reserve if need be.
    pub fn put(&self, bytes: &[u8]) -> Result<Digest, Refusal> {
        let hash = Digest::of(bytes);
        Ok(self.reserve.spend_on(|| self.payloads.put(hash, bytes)).map_err(Fault::Io)?)
    }

    /// Stores an agent's payload durably, within its quota, and never from the reserve.
    pub fn put_for_agent(&self, agent: &AgentId, bytes: &[u8]) -> Result<Digest, Refusal> {
        let hash = Digest::of(bytes);
        if !self.reserve.restore() {
            return Err(Code::ReserveSpent.into());
        } else if !self.payloads.holds(hash) {
            self.quotas.charge(agent, hash, bytes.len() as u64, &self.payloads)?;
        }
        Ok(self.payloads.put(hash, bytes).map_err(Fault::Io)?)
    }

    /// Ends the quotas of workers that have been removed or replaced.
    pub fn close_accounts(&self) {
        let listed = |state: &State| {
            let workers = state.workers.all_listed();
            let holders = workers.filter_map(|worker| state.workers.holder(&worker.launch.worker));
            holders.map(|worker| worker.launch.worker_ref.clone()).collect()
        };
        // A sealed ledger may not show every worker.
        if self.damage().is_none() {
            self.quotas.retain(|| self.state(listed));
        }
    }

    /// Makes sure that the journal is open, and is the one that the home holds.
    pub(super) fn ready(&self, writer: &mut Writer) -> Result<(), Refusal> {
        if writer.lock.is_none() {
            return Err(Refusal::new(Code::ParticipantNotApplied, "the world has stopped")
                .by(Component::Receipts));
        }
        if let Some(Err(error)) = writer.journal.as_mut().map(Journal::reopen) {
            tracing::warn!(%error, "recovering the ledger");
            writer.journal = None;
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
    pub(super) fn write(
        &self,
        writer: &mut Writer,
        records: &[Arc<Body>],
    ) -> Result<(), WriteError> {
        let Some(journal) = writer.journal.as_mut().filter(|_| !records.is_empty()) else {
            return Ok(());
        };
        let first = self.next_batch(journal, records).map_err(WriteError::Unwritten)?;
        self.write_from(first, journal, records).map_err(WriteError::Begun)
    }

    /// Writes `batch`, which begins `records`, and then the rest of them.
    fn write_from(
        &self,
        mut batch: Batch,
        journal: &mut Journal,
        mut records: &[Arc<Body>],
    ) -> io::Result<()> {
        loop {
            // Where the disk copies on write, even the room that was made ahead may be refused.
            let offsets = self.reserve.spend_on(|| journal.append(&batch))?;
            let (written, rest) = records.split_at(offsets.len());
            let mut view = self.view.write();
            for (record, offset) in written.iter().zip(offsets) {
                view.take(offset, record);
            }
            view.head = batch.head;
            drop(view);
            self.growth.announce(batch.head.seq, written);
            if rest.is_empty() {
                return Ok(());
            }
            (batch, records) = (self.next_batch(journal, rest)?, rest);
        }
    }

    /// Encodes the first of `records`, and makes room for them. It writes none of them.
    fn next_batch(&self, journal: &mut Journal, records: &[Arc<Body>]) -> io::Result<Batch> {
        if let Some(stamp) =
            journal.rotate().inspect_err(|error| _ = self.reserve.release_for(error))?
        {
            let mut view = self.view.write();
            let next = Segment::starting_at(view.head.seq + 1);
            if let Some(full) = view.segments.last_mut() {
                full.stamp = stamp;
            }
            view.segments.push(next);
        }
        let batch = journal.encode(records, &line::now(&*self.clock));
        self.reserve.spend_on(|| journal.make_room(&batch))?;
        Ok(batch)
    }
}
