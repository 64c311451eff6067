//! The laws of attested calls: each has at most one end, and only the agent says that one is known.

use std::collections::HashMap;

use super::breach::{Breach, require};
use crate::model::records::{Attester, CallName, CallOutcome, CallRecord, InitiatorKind};
use crate::model::{CallRef, State};

/// The calls whose outcome is unknown, and that nobody has acknowledged.
#[derive(Default)]
pub(super) struct UnknownCalls(HashMap<CallRef, CallName>);

impl UnknownCalls {
    /// Takes the record that follows `state`, unless it breaks a law.
    pub fn take(&mut self, record: CallRecord<'_>, state: &State) -> Result<(), Breach> {
        require(state.format() > 1, "format 1 has no attested calls")?;
        match record {
            CallRecord::Made(made) => {
                let agent = made.target.as_ref().map(|target| &target.worker_ref);
                require(
                    state.workers.agent(&made.of.actor).worker_ref.as_ref() == agent,
                    "a call is not that of the agent which has its name",
                )?;
                let is_new = state.calls.open_for(&made.of).is_none()
                    && !self.0.contains_key(&made.of.call_ref);
                require(is_new, "a reference has a second call")
            }
            CallRecord::Ended(ended) => {
                require(state.calls.open_for(&ended.of).is_some(), "an end is no open call's")?;
                if ended.outcome == CallOutcome::Unknown {
                    self.0.insert(ended.of.call_ref, ended.of.clone());
                    return Ok(());
                }
                require(ended.attested_by == Attester::Agent, "only its agent knows a call's end")
            }
            CallRecord::Acknowledgement(taken) => require(
                self.0.remove(&taken.of.call_ref).as_ref() == Some(&taken.of)
                    && taken.initiator.kind == InitiatorKind::HumanControl,
                "an acknowledgement is not a person's, of an unknown call",
            ),
            CallRecord::Gap(_) => Ok(()),
        }
    }
}
