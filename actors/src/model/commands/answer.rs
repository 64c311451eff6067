//! What a caller hears of an intervention.

use serde::{Deserialize, Serialize};

use crate::model::records::{InterventionOutcome, Outcome};
use crate::model::{InterventionRef, Refusal};

/// What a caller hears of an intervention that reached the ledger.
///
/// When nothing did, and so nothing was sent, the caller gets a [`Refusal`] instead.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[must_use = "the act may have been refused, or its outcome may be unknown"]
pub enum Answer {
    /// This outcome is in the ledger.
    Settled(InterventionOutcome),
    /// The caller's id had been used before, with this outcome. Nothing was sent now.
    Repeated(InterventionOutcome),
    /// This was measured, but is not known to be in the ledger. It must not be tried again.
    Unrecorded {
        /// What was measured.
        measured: InterventionOutcome,
        /// Why it could not be appended.
        cause: Refusal,
    },
    /// The attempt has no outcome: its bracket died or ran out of time, now or under this id
    /// before.
    Unresolved(InterventionRef),
}

impl Answer {
    /// The intervention's reference.
    pub fn reference(&self) -> InterventionRef {
        match self {
            Self::Settled(outcome)
            | Self::Repeated(outcome)
            | Self::Unrecorded { measured: outcome, .. } => outcome.intervention_ref,
            Self::Unresolved(reference) => *reference,
        }
    }

    /// What the ledger can claim: INDETERMINATE unless it is known to hold something else.
    pub fn outcome(&self) -> Outcome {
        self.recorded().map_or(Outcome::Indeterminate, |recorded| recorded.outcome)
    }

    /// What was measured, whether or not it is recorded.
    pub fn measured(&self) -> Option<&InterventionOutcome> {
        if let Self::Unrecorded { measured, .. } = self { Some(measured) } else { self.recorded() }
    }

    /// The outcome record, if the ledger is known to hold one.
    pub fn recorded(&self) -> Option<&InterventionOutcome> {
        match self {
            Self::Settled(outcome) | Self::Repeated(outcome) => Some(outcome),
            Self::Unrecorded { .. } | Self::Unresolved(_) => None,
        }
    }
}
