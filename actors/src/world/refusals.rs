//! The latest refusals, which a person may want to know of. They are never stored.

use std::collections::VecDeque;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::model::{Name, Refusal};
use crate::participants::SharedLedger;

const KEPT: usize = 200;

/// A refusal that some caller was given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refused {
    /// When it was refused.
    pub at: Timestamp,
    /// The command that makes the call, such as `resize`.
    pub call: String,
    /// The agent that made it, if one did.
    pub actor: Option<Name>,
    /// The refusal.
    #[serde(flatten)]
    pub refusal: Refusal,
}

/// Keeps the latest refusals, for the world's status.
pub struct RefusalLog {
    latest: Mutex<VecDeque<Refused>>,
    /// For its clock.
    ledger: SharedLedger,
}

impl RefusalLog {
    pub(super) fn new(ledger: SharedLedger) -> Self {
        Self { latest: Mutex::default(), ledger }
    }

    /// Keeps the refusal of `call`, which a person made unless it has an `actor`.
    pub fn note(&self, call: &str, actor: Option<&Name>, refusal: &Refusal) {
        let (at, actor, refusal) = (self.ledger.now(), actor.cloned(), refusal.clone());
        let mut latest = self.latest.lock();
        if latest.len() == KEPT {
            latest.pop_front();
        }
        latest.push_back(Refused { at, call: call.into(), actor, refusal });
    }

    pub(super) fn latest(&self) -> Vec<Refused> {
        self.latest.lock().iter().cloned().collect()
    }
}
