//! The laws that can be read from records alone.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use super::records::{Body, InterventionOutcome, Outcome};
use super::{Ref, State};

/// A law that a record breaks.
pub type Breach = &'static str;

/// Checks each record against those before it.
#[derive(Default)]
pub struct Audit {
    state: State,
    /// A hash of each reference and each caller's id that has had an attempt.
    spent: HashSet<u64>,
    hasher: RandomState,
}

impl Audit {
    /// What the records so far add up to.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Takes the next record, unless it breaks a law.
    pub fn take(&mut self, body: &Body) -> Result<(), Breach> {
        require(
            matches!(body, Body::WorldCreated(_)) == (self.state.seq == 0),
            "a world is created by the first record, and by no other",
        )?;
        self.check_world(body)?;
        self.check_intervention(body)?;
        self.state.apply(body);
        Ok(())
    }

    fn check_world(&self, body: &Body) -> Result<(), Breach> {
        let (Body::WorldRepaired(repair), Some(world)) = (body, &self.state.world) else {
            return Ok(());
        };
        require(
            repair.world_generation > world.world_generation,
            "a repair does not raise the generation",
        )?;
        // A ledger that lost even its first record was given a new one.
        require(
            repair.follows.seq == self.state.seq || (repair.follows.seq, self.state.seq) == (0, 1),
            "a repair does not follow the record that it names",
        )
    }

    fn check_intervention(&mut self, body: &Body) -> Result<(), Breach> {
        let subject = body.subject();
        let open = |reference| {
            let open = self
                .state
                .interventions
                .get(reference)
                .filter(|open| Some(&open.target_actor) == subject.worker);
            open.ok_or("it belongs to no attempt, or to one that is resolved already")
        };
        match body {
            Body::InterventionAttempt(attempt) => {
                let world = self.state.world.as_ref().map(|world| &world.world_incarnation);
                require(!attempt.committed, "an attempt claims to be committed")?;
                require(
                    world == Some(&attempt.basis.world_incarnation),
                    "an attempt rests on another world",
                )?;
                self.spend(body, attempt.intervention_ref)
            }
            Body::InterventionOutcome(InterventionOutcome {
                intervention_ref,
                outcome,
                committed,
                refused_as,
                ..
            }) => {
                require(!open(*intervention_ref)?.settled, "an attempt has a second outcome")?;
                check_claim(*outcome, *committed, refused_as.is_some())
            }
            Body::InterventionObservation(seen) => require(
                open(seen.intervention_ref)?.unobserved.is_some(),
                "an attempt has a second observation",
            ),
            Body::InterventionAcknowledgement(seen) => open(seen.intervention_ref).map(drop),
            _ => Ok(()),
        }
    }

    /// Notes an attempt, which must be the first under its reference and under its caller's id.
    fn spend(&mut self, body: &Body, reference: Ref) -> Result<(), Breach> {
        let (subject, hasher) = (body.subject(), &self.hasher);
        require(self.spent.insert(hasher.hash_one(reference)), "a reference has a second attempt")?;
        let id = subject.id.map(|id| hasher.hash_one((reference.kind(), subject.worker, id)));
        require(id.is_none_or(|id| self.spent.insert(id)), "a caller's id has a second attempt")
    }
}

fn check_claim(outcome: Outcome, committed: bool, names_refusal: bool) -> Result<(), Breach> {
    require(committed == (outcome == Outcome::Applied), "only an APPLIED outcome is committed")?;
    require(
        names_refusal == (outcome == Outcome::Refused),
        "only a REFUSED outcome names a refusal",
    )
}

fn require(holds: bool, breach: Breach) -> Result<(), Breach> {
    if holds { Ok(()) } else { Err(breach) }
}
