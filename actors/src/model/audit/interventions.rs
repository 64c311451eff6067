//! The laws of a person's acts: an attempt first, and at most one outcome.

use super::breach::{Breach, check_claim, require};
use super::spent::Spent;
use crate::model::State;
use crate::model::records::{Attester, InterventionOutcome, InterventionRecord, Reason};

pub(super) fn check(
    record: InterventionRecord<'_>,
    state: &State,
    spent: &mut Spent,
) -> Result<(), Breach> {
    let open = |reference| {
        let open = state
            .interventions
            .get(reference)
            .filter(|open| Some(&open.target_actor) == record.subject().worker);
        open.ok_or("it belongs to no attempt, or to one that is resolved already")
    };
    match record {
        InterventionRecord::Attempt(attempt) => {
            let world = state.world.as_ref().map(|world| &world.world_incarnation);
            require(!attempt.committed, "an attempt claims to be committed")?;
            require(
                world == Some(&attempt.basis.world_incarnation),
                "an attempt rests on another world",
            )?;
            spent.spend(
                attempt.intervention_ref.into(),
                &attempt.target_actor,
                attempt.caller_id.as_ref(),
            )
        }
        InterventionRecord::Outcome(InterventionOutcome {
            intervention_ref,
            outcome,
            committed,
            refused_as,
            reason,
            attested_by,
            ..
        }) => {
            require(
                *attested_by != Attester::Embedder && *reason != Some(Reason::EmbedderUnsure),
                "an embedder attests what it did not perform",
            )?;
            require(!open(*intervention_ref)?.settled, "an attempt has a second outcome")?;
            check_claim(*outcome, *committed, refused_as.is_some())
        }
        InterventionRecord::Observation(seen) => require(
            open(seen.intervention_ref)?.unobserved.is_some(),
            "an attempt has a second observation",
        ),
        InterventionRecord::Acknowledgement(seen) => open(seen.intervention_ref).map(drop),
    }
}
