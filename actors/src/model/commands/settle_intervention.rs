//! What comes after an attempt: its outcome, an observation, or a person's acknowledgement.

use stepin_host::protocol::Size;

use crate::model::records::{
    Body, InterventionAcknowledgement, InterventionObservation, InterventionOutcome, Observation,
};
use crate::model::{Code, Command, Decision, Facts, InterventionRef, PeerId, Ref, Refusal, State};

/// Records what an attempt's own bracket measured.
#[derive(Debug)]
pub(crate) struct SettleIntervention(pub InterventionOutcome);

impl Command for SettleIntervention {
    type Answer = ();

    fn witness(&self) -> Option<(Ref, usize)> {
        Some((self.0.intervention_ref.into(), 1))
    }

    fn decide(self, state: &State, _: &dyn Facts) -> Result<Decision<()>, Refusal> {
        match state.interventions.get(self.0.intervention_ref) {
            Some(open) if !open.settled => Decision::new([Body::InterventionOutcome(self.0)], ()),
            _ => Err(Refusal::new(Code::ReferenceUnknown, "no attempt awaits this outcome")),
        }
    }
}

/// Records the size that was seen after an unresolved SHAPE, once.
#[derive(Debug)]
pub(crate) struct Observe {
    pub reference: InterventionRef,
    pub generation: u64,
    pub seen: Size,
}

impl Command for Observe {
    type Answer = ();

    fn decide(self, state: &State, _: &dyn Facts) -> Result<Decision<()>, Refusal> {
        let open = state
            .interventions
            .get(self.reference)
            .filter(|open| open.worker_generation == self.generation);
        let record = open.and_then(|open| {
            Some(Body::InterventionObservation(InterventionObservation {
                intervention_ref: self.reference,
                target_actor: open.target_actor.clone(),
                worker_generation: self.generation,
                rows: self.seen.rows,
                cols: self.seen.cols,
                observation: if open.unobserved? == self.seen {
                    Observation::RequestedGeometryObserved
                } else {
                    Observation::NotConverged
                },
            }))
        });
        Decision::new(record, ())
    }
}

/// Takes interventions off the unresolved list.
#[derive(Debug)]
pub struct Acknowledge {
    /// The connection of the person who asks.
    pub peer: PeerId,
    /// The interventions to acknowledge, or `None` for all that are unresolved.
    pub references: Option<Vec<InterventionRef>>,
}

impl Command for Acknowledge {
    type Answer = Vec<InterventionRef>;

    fn decide(
        self,
        state: &State,
        facts: &dyn Facts,
    ) -> Result<Decision<Vec<InterventionRef>>, Refusal> {
        let initiator = facts.person(self.peer)?;
        let interventions = &state.interventions;
        let unresolved = |reference| {
            let open =
                interventions.get(reference).filter(|_| !facts.is_in_flight(reference.into()));
            let unknown = || format!("{reference} is not an unresolved intervention");
            Ok((reference, open.ok_or_else(|| Refusal::new(Code::ReferenceUnknown, unknown()))?))
        };
        let mut unresolved: Vec<_> = match self.references {
            Some(named) => named.into_iter().map(unresolved).collect::<Result<_, Refusal>>()?,
            None => interventions.open().flat_map(|(reference, _)| unresolved(reference)).collect(),
        };
        unresolved.sort_by_key(|(_, open)| open.seq);
        unresolved.dedup_by_key(|(reference, _)| *reference);
        let records = unresolved.iter().map(|&(intervention_ref, open)| {
            let target_actor = open.target_actor.clone();
            let initiator = initiator.clone();
            Body::InterventionAcknowledgement(InterventionAcknowledgement {
                intervention_ref,
                target_actor,
                initiator,
            })
        });
        Decision::new(records, unresolved.iter().map(|(reference, _)| *reference).collect())
    }
}
