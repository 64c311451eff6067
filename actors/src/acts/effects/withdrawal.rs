//! Withdraws a tool call's request once nobody waits for it.

use std::sync::Arc;

use tokio::runtime::Handle;

use crate::model::commands::Withdraw;
use crate::model::{AgentId, Name};
use crate::participants::{Coordinator, SharedLedger};

/// Withdraws the request when it is dropped, if that is still unspent. The program has then given
/// the call up, and an approval would let nothing through.
pub(super) struct Withdrawal {
    pub coordinator: Arc<Coordinator>,
    pub ledger: SharedLedger,
    pub agent: AgentId,
    pub id: Name,
}

impl Drop for Withdrawal {
    fn drop(&mut self) {
        let withdraw = Withdraw { agent: self.agent.clone(), id: self.id.clone() };
        let is_waiting = self.ledger.state(|state| withdraw.request(state).is_some());
        if let (true, Ok(runtime)) = (is_waiting, Handle::try_current()) {
            // If this is lost, the end of the turn or of the run withdraws it.
            let coordinator = self.coordinator.clone();
            runtime.spawn(async move { coordinator.commit(withdraw).await });
        }
    }
}
