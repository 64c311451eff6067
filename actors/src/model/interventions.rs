//! Interventions: admitting, settling, observing and acknowledging them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Attachment, Size};

use super::records::{
    Attester, Basis, Body, End, Initiator, Intervention, InterventionAcknowledgement,
    InterventionAttempt, InterventionObservation, InterventionOutcome, Observation, Outcome,
    Request, Verdict,
};
use super::workers::Phase;
use super::{
    Admission, Code, Command, Decision, Facts, Key, Name, PeerId, Ref, Refusal, Side, State,
};

/// The attempts that are alone or INDETERMINATE, and that no person has acknowledged.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Interventions(BTreeMap<Ref, Open>);

/// An intervention that is not resolved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Open {
    /// Its attempt's place in the ledger.
    pub seq: u64,
    /// The worker.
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
    pub fn open(&self) -> impl Iterator<Item = (Ref, &Open)> {
        self.0.iter().map(|(reference, open)| (*reference, open))
    }

    /// This intervention, if it is open.
    pub fn get(&self, reference: Ref) -> Option<&Open> {
        self.0.get(&reference)
    }

    pub(super) fn apply(&mut self, seq: u64, body: &Body) {
        match body {
            Body::InterventionAttempt(attempt) => {
                let open = Open {
                    seq,
                    target_actor: attempt.target_actor.clone(),
                    worker_generation: attempt.target.worker_generation,
                    settled: false,
                    unobserved: attempt.request.size(),
                };
                self.0.insert(attempt.intervention_ref, open);
            }
            Body::InterventionOutcome(outcome) if outcome.outcome == Outcome::Indeterminate => {
                self.0.entry(outcome.intervention_ref).and_modify(|open| open.settled = true);
            }
            Body::InterventionObservation(seen) => {
                self.0.entry(seen.intervention_ref).and_modify(|open| open.unobserved = None);
            }
            Body::InterventionOutcome(InterventionOutcome { intervention_ref, .. })
            | Body::InterventionAcknowledgement(InterventionAcknowledgement {
                intervention_ref,
                ..
            }) => {
                self.0.remove(intervention_ref);
            }
            _ => {}
        }
    }
}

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
    /// The attempt has no outcome: its bracket died or ran out of time, now or under this id before.
    Unresolved(Ref),
}

impl Answer {
    /// The intervention's reference.
    pub fn reference(&self) -> Ref {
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

/// Who asks for an intervention.
#[derive(Clone, Debug)]
pub enum Asker {
    /// The person on this connection.
    Person(PeerId),
    /// This sentinel, whose RED is in the ledger.
    Sentinel(Name),
}

/// Records an attempt, or says why there is nothing to send.
#[derive(Debug)]
pub struct Admit {
    /// The reference that the attempt is to have.
    pub reference: Ref,
    /// Who asks.
    pub asker: Asker,
    /// The worker.
    pub worker: Name,
    /// The run that the caller expects.
    pub generation: u64,
    /// The kind of act.
    pub intervention: Intervention,
    /// What is asked.
    pub request: Request,
    /// The caller's id.
    pub caller_id: Option<Name>,
}

impl Command for Admit {
    type Answer = Admission<Attachment, Answer>;

    fn recall(&self) -> Option<Key> {
        Some(Key::Id(Side::Intervention, self.worker.clone(), self.caller_id.clone()?))
    }

    fn witness(&self) -> Option<(Ref, usize)> {
        Some((self.reference, 0))
    }

    fn lane(&self) -> Option<&Name> {
        // Taking a worker's power away waits for nobody.
        (!matches!(self.intervention, Intervention::Stop | Intervention::Freeze))
            .then_some(&self.worker)
    }

    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<Self::Answer>, Refusal> {
        let initiator = match &self.asker {
            Asker::Person(peer) => facts.person(*peer)?,
            Asker::Sentinel(name) if self.intervention == Intervention::Freeze => {
                Initiator::sentinel(name.clone())
            }
            Asker::Sentinel(_) => return Err(Code::HumanConsentRequired.into()),
        };
        if let Some(answer) = self.repeat(facts)? {
            return Decision::new([], Admission::Answered(answer));
        }
        let (world, worker) = (state.world()?, state.workers.listed(&self.worker)?);
        let generation = worker.launch.worker_generation;
        if generation != self.generation {
            let message =
                format!("{} is in generation {generation}, not {}", self.worker, self.generation);
            return Err(Refusal::new(Code::WorkerGenerationStale, message));
        }
        let host = facts.terminal(&self.worker).filter(|host| host.generation == generation);
        let attachment = host.map(|host| host.attachment);
        let way =
            self.way(worker.phase, state.authority.is_frozen(&self.worker), attachment.clone());
        let attempt = Body::InterventionAttempt(InterventionAttempt {
            intervention_ref: self.reference,
            intervention: self.intervention,
            target_actor: self.worker.clone(),
            initiator,
            target: worker.launch.target(),
            basis: Basis {
                world_incarnation: world.world_incarnation.clone(),
                world_generation: world.world_generation,
                attachment_epoch: attachment.as_ref().map(|a| a.attachment_epoch),
                attachment_ref: attachment.as_ref().map(|a| a.attachment_ref.clone()),
                carrier_epoch: attachment.as_ref().map(|a| a.carrier_epoch.clone()),
                pty_epoch: attachment.map(|a| a.pty_epoch),
            },
            request: self.request,
            caller_id: self.caller_id,
            committed: false,
        });
        match way {
            Ok(attachment) => Decision::new([attempt], Admission::Go(attachment)),
            Err(code) => {
                let verdict = Verdict::Refused(Attester::Runtime, code);
                let outcome = InterventionOutcome::new(self.reference, self.worker, verdict);
                let records = [attempt, Body::InterventionOutcome(outcome.clone())];
                Decision::new(records, Admission::Answered(Answer::Settled(outcome)))
            }
        }
    }
}

impl Admit {
    /// The recorded state, if the caller's id has an attempt already.
    fn repeat(&self, facts: &dyn Facts) -> Result<Option<Answer>, Refusal> {
        let mut story = facts.recalled().iter().map(|(_, body)| &**body);
        let Some(Body::InterventionAttempt(attempt)) = story.next() else { return Ok(None) };
        let reference = attempt.intervention_ref;
        if (attempt.intervention, attempt.request) != (self.intervention, self.request) {
            let message = format!("this id belongs to {reference}, which asked for something else");
            return Err(Refusal::new(Code::InvocationConflict, message));
        }
        match story.next() {
            Some(Body::InterventionOutcome(outcome)) => Ok(Some(Answer::Repeated(outcome.clone()))),
            _ if facts.is_in_flight(reference) => Err(Refusal::new(
                Code::InvocationInProgress,
                format!("{reference}, under this id, is still under way"),
            )),
            _ => Ok(Some(Answer::Unresolved(reference))),
        }
    }

    /// The link that the act is to go by, or the refusal to record in its place.
    fn way(
        &self,
        phase: Phase,
        frozen: bool,
        attachment: Option<Attachment>,
    ) -> Result<Attachment, Code> {
        let exited = matches!(phase, Phase::Ended(End::Exited(_)));
        // Only the host knows whether an ended program left processes behind.
        let needs_program = matches!(self.intervention, Intervention::Shape | Intervention::Drive);
        match attachment {
            _ if self.request.size().is_some_and(|size| !size.is_valid()) => {
                Err(Code::TerminalResizeDegenerate)
            }
            _ if frozen && self.intervention == Intervention::Drive => Err(Code::WorkerFrozen),
            // The latch has been lifted, or set again, since this was asked for.
            _ if self.intervention
                == if frozen { Intervention::Thaw } else { Intervention::Freeze } =>
            {
                Err(Code::Superseded)
            }
            Some(attachment) if !(exited && needs_program) => Ok(attachment),
            _ if exited => Err(Code::WorkerExited),
            _ => Err(Code::TerminalNotAttached),
        }
    }
}

/// Records what an attempt's own bracket measured.
#[derive(Debug)]
pub(crate) struct Settle(pub InterventionOutcome);

impl Command for Settle {
    type Answer = ();

    fn witness(&self) -> Option<(Ref, usize)> {
        Some((self.0.intervention_ref, 1))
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
    pub reference: Ref,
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
                observation: match open.unobserved? == self.seen {
                    true => Observation::RequestedGeometryObserved,
                    false => Observation::NotConverged,
                },
            }))
        });
        Decision::new(record, ())
    }
}

/// Takes interventions off the unresolved list.
#[derive(Debug)]
pub struct Acknowledge {
    /// Who asks.
    pub peer: PeerId,
    /// Which, or else all.
    pub references: Option<Vec<Ref>>,
}

impl Command for Acknowledge {
    type Answer = Vec<Ref>;

    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<Vec<Ref>>, Refusal> {
        let initiator = facts.person(self.peer)?;
        let mut unresolved: Vec<_> =
            state.interventions.open().filter(|(r, _)| !facts.is_in_flight(*r)).collect();
        if let Some(wanted) = &self.references {
            unresolved.retain(|(reference, _)| wanted.contains(reference));
            if let Some(other) =
                wanted.iter().find(|wanted| !unresolved.iter().any(|(r, _)| r == *wanted))
            {
                return Err(Refusal::new(
                    Code::ReferenceUnknown,
                    format!("{other} is not an unresolved intervention"),
                ));
            }
        }
        unresolved.sort_by_key(|(_, open)| open.seq);
        let records = unresolved.iter().map(|&(intervention_ref, open)| {
            let (target_actor, initiator) = (open.target_actor.clone(), initiator.clone());
            Body::InterventionAcknowledgement(InterventionAcknowledgement {
                intervention_ref,
                target_actor,
                initiator,
            })
        });
        Decision::new(records, unresolved.iter().map(|(reference, _)| *reference).collect())
    }
}
