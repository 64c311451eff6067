//! An append from end to end: recovery if that is due, the write, and the root if that must follow.

use std::sync::Arc;
use std::time::Duration;

use super::Ledger;
use super::handle::WriteState;
use super::journal::Journal;
use super::recover::Indexes;
use super::write::WriteError;
use crate::model::records::Body;
use crate::model::{Code, Component, Refusal};

/// A disk that holds one write for this long counts as one that cannot be written.
const STALLED: Duration = Duration::from_secs(2);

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

    /// Makes sure that the journal is open, and is the one that the home holds.
    pub(super) fn ready(&self, writer: &mut WriteState) -> Result<(), Refusal> {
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
}
