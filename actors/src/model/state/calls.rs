//! Tool calls that an agent attests.
//!
//! ```text
//! call ─▶ end ─▶ (if unknown) acknowledgement
//! ```

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::Name;
use crate::model::records::{CallName, CallOutcome, CallRecord};

/// The calls that have no end yet.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Calls {
    /// By agent, oldest first.
    open: BTreeMap<Name, Vec<OpenCall>>,
    /// How many others are unknown, and not acknowledged. The indexes list them.
    unknown: u64,
}

/// A call that has no end yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenCall {
    /// Its first record's place in the ledger.
    pub seq: u64,
    /// Its names.
    pub of: CallName,
    /// The generation of the run that made it, if its agent has a worker.
    pub generation: Option<u64>,
}

impl Calls {
    /// One agent's open calls, oldest first.
    pub fn open_of(&self, actor: &Name) -> &[OpenCall] {
        self.open.get(actor).map_or(&[], Vec::as_slice)
    }

    /// The call with these names, if it is open.
    pub fn open_for(&self, of: &CallName) -> Option<&OpenCall> {
        self.open_of(&of.actor).iter().find(|open| open.of == *of)
    }

    /// How many calls have an unknown outcome that no person has acknowledged.
    pub fn unknown(&self) -> u64 {
        self.unknown
    }

    pub(super) fn apply(&mut self, seq: u64, record: CallRecord<'_>) {
        match record {
            CallRecord::Made(made) => {
                let generation = made.target.as_ref().map(|target| target.worker_generation);
                let open = OpenCall { seq, of: made.of.clone(), generation };
                self.open.entry(made.of.actor.clone()).or_default().push(open);
            }
            CallRecord::Ended(ended) => {
                self.unknown += u64::from(ended.outcome == CallOutcome::Unknown);
                let Some(open) = self.open.get_mut(&ended.of.actor) else { return };
                open.retain(|open| open.of != ended.of);
                if open.is_empty() {
                    self.open.remove(&ended.of.actor);
                }
            }
            CallRecord::Acknowledgement(_) => self.unknown = self.unknown.saturating_sub(1),
            CallRecord::Gap(_) => {}
        }
    }
}
