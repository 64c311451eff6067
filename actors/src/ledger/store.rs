//! Storing payloads: a person's from the reserve if need be, an agent's within its quota.

use super::Ledger;
use super::error::LedgerError;
use crate::model::{AgentId, Code, Digest, Refusal, State};

impl Ledger {
    /// Stores a person's payload durably, from the reserve if need be.
    pub fn put(&self, bytes: &[u8]) -> Result<Digest, Refusal> {
        let hash = Digest::of(bytes);
        Ok(self.reserve.spend_on(|| self.payloads.put(hash, bytes)).map_err(LedgerError::Io)?)
    }

    /// Stores an agent's payload durably, within its quota, and never from the reserve.
    pub fn put_for_agent(&self, agent: &AgentId, bytes: &[u8]) -> Result<Digest, Refusal> {
        let hash = Digest::of(bytes);
        if !self.reserve.restore() {
            return Err(Code::ReserveSpent.into());
        } else if !self.payloads.holds(hash) {
            self.quotas.charge(agent, hash, bytes.len() as u64, &self.payloads)?;
        }
        Ok(self.payloads.put(hash, bytes).map_err(LedgerError::Io)?)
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
}
