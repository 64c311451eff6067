//! Interventions: a person's acts on a worker.
//!
//! ```text
//! attempt ─▶ outcome
//!    └─▶ (unknown) ─▶ observation, acknowledgement
//! ```

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stepin_host::protocol::Size;

use crate::model::records::{
    InterventionAcknowledgement, InterventionOutcome, InterventionRecord, Outcome,
};
use crate::model::{InterventionRef, Name};

/// The attempts that are alone or INDETERMINATE, and that no person has acknowledged.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Interventions(BTreeMap<InterventionRef, OpenIntervention>);

/// An intervention that is not resolved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenIntervention {
    /// Its attempt's place in the ledger.
    pub seq: u64,
    /// The worker's name.
    pub target_actor: Name,
    /// The run that it was aimed at.
    pub worker_generation: u64,
    /// Whether it has an outcome, which is then INDETERMINATE.
    pub settled: bool,
    /// For a SHAPE that nobody has looked at since, the size that it asked for.
    pub unobserved: Option<Size>,
}

impl Interventions {
    /// Each open intervention, in no useful order.
    pub fn open(&self) -> impl Iterator<Item = (InterventionRef, &OpenIntervention)> {
        self.0.iter().map(|(reference, open)| (*reference, open))
    }

    /// This intervention, if it is open.
    pub fn get(&self, reference: InterventionRef) -> Option<&OpenIntervention> {
        self.0.get(&reference)
    }

    pub(super) fn apply(&mut self, seq: u64, record: InterventionRecord<'_>) {
        match record {
            InterventionRecord::Attempt(attempt) => {
                let open = OpenIntervention {
                    seq,
                    target_actor: attempt.target_actor.clone(),
                    worker_generation: attempt.target.worker_generation,
                    settled: false,
                    unobserved: attempt.request.size(),
                };
                self.0.insert(attempt.intervention_ref, open);
            }
            InterventionRecord::Outcome(outcome) if outcome.outcome == Outcome::Indeterminate => {
                self.0.entry(outcome.intervention_ref).and_modify(|open| open.settled = true);
            }
            InterventionRecord::Observation(seen) => {
                self.0.entry(seen.intervention_ref).and_modify(|open| open.unobserved = None);
            }
            InterventionRecord::Outcome(InterventionOutcome { intervention_ref, .. })
            | InterventionRecord::Acknowledgement(InterventionAcknowledgement {
                intervention_ref,
                ..
            }) => {
                self.0.remove(intervention_ref);
            }
        }
    }
}
