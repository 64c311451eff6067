//! Making records durable, and saying truthfully how far a failed write came (law 11).

use std::io;
use std::sync::Arc;

use super::error::LedgerError;
use super::handle::WriteState;
use super::journal::{Batch, Journal};
use super::segment::Segment;
use super::{Ledger, line};
use crate::model::records::Body;
use crate::model::{Code, Refusal};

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
            WriteError::Unwritten(error) => return LedgerError::Io(error).into(),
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
    /// Makes `records` durable, and only then shows them to readers.
    pub(super) fn write(
        &self,
        writer: &mut WriteState,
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
