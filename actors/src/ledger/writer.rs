//! The right to change a ledger's records, which has one owner.

use std::sync::Arc;

use super::{Closing, Ledger, RepairPlan};
use crate::model::records::Body;
use crate::model::{Refusal, State};

/// The only way to append to a ledger, repair it or close it. Each ledger has exactly one.
pub struct LedgerWriter(Arc<Ledger>);

impl LedgerWriter {
    pub(super) fn new(ledger: Arc<Ledger>) -> Self {
        Self(ledger)
    }

    /// The ledger that it writes.
    pub fn ledger(&self) -> &Arc<Ledger> {
        &self.0
    }

    /// Recovers if that is due, and gives the state that appends can follow.
    pub fn writable_state(&mut self) -> Result<State, Refusal> {
        self.0.ensure_recovered()?;
        Ok(self.0.state(State::clone))
    }

    /// Appends `records` after the record `after`, with one sync for each few megabytes. A refusal
    /// says whether any of them may be found there.
    pub fn append(&mut self, after: u64, records: &[Arc<Body>]) -> Result<(), Refusal> {
        self.0.append(after, records)
    }

    /// Sets the damaged files aside, and begins a generation that names the last good record.
    pub fn repair(&mut self) -> Result<RepairPlan, Refusal> {
        self.0.repair()
    }

    /// Waits out any upkeep, and lets go of the home. Readers are refused from then on.
    pub fn close(&mut self, closing: Closing) {
        self.0.close(closing);
    }
}
