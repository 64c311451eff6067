//! Admitting an intervention: its attempt, or why there is nothing to send.

use stepin_host::protocol::Attachment;

use super::Answer;
use crate::model::records::{
    Attester, Basis, Body, End, Initiator, Intervention, InterventionAttempt, InterventionOutcome,
    Request, Verdict,
};
use crate::model::state::Phase;
use crate::model::{
    Admission, Code, Command, Decision, Facts, InterventionRef, Key, Name, PeerId, Ref, Refusal,
    Side, State,
};

/// Who asks for an intervention.
#[derive(Clone, Debug)]
pub enum Asker {
    /// The person on this connection.
    Person(PeerId),
    /// This sentinel, whose RED is in the ledger.
    Sentinel(Name),
    /// The boundary, whose latch is in the ledger.
    Boundary,
}

/// Records an attempt, or says why there is nothing to send.
#[derive(Debug)]
pub struct Admit {
    /// The reference that the attempt is to have.
    pub reference: InterventionRef,
    /// The person or sentinel that asks.
    pub asker: Asker,
    /// The worker's name.
    pub worker: Name,
    /// The run that the caller expects.
    pub generation: u64,
    /// The kind of act.
    pub intervention: Intervention,
    /// The size, for a SHAPE.
    pub request: Request,
    /// The caller's id.
    pub caller_id: Option<Name>,
}

impl Command for Admit {
    type Answer = Admission<Attachment, Answer>;

    fn recall(&self) -> Vec<Key> {
        self.id_key().into_iter().collect()
    }

    fn witness(&self) -> Option<(Ref, usize)> {
        Some((self.reference.into(), 0))
    }

    fn ordered_with(&self) -> Option<&Name> {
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
            Asker::Boundary if self.intervention == Intervention::Freeze => Initiator::BOUNDARY,
            Asker::Sentinel(_) | Asker::Boundary => return Err(Code::HumanConsentRequired.into()),
        };
        if let Some(answer) = self.repeat(state, facts)? {
            return Decision::new([], Admission::Answered(answer));
        }
        let world = state.world()?;
        let worker = state.workers.listed(&self.worker)?;
        let generation = worker.launch.worker_generation;
        if generation != self.generation {
            let message =
                format!("{} is in generation {generation}, not {}", self.worker, self.generation);
            return Err(Refusal::new(Code::WorkerGenerationStale, message));
        }
        let host = facts.terminal(&self.worker).filter(|host| host.generation == generation);
        let at_prompt = host.as_ref().is_some_and(|host| host.at_prompt);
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
            at_prompt: at_prompt && self.intervention == Intervention::Drive,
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
    fn id_key(&self) -> Option<Key> {
        Some(Key::Id(Side::Intervention, self.worker.clone(), self.caller_id.clone()?))
    }

    /// The recorded state, if the caller's id has an attempt already.
    fn repeat(&self, state: &State, facts: &dyn Facts) -> Result<Option<Answer>, Refusal> {
        let story = self.id_key().map(|key| facts.recalled(&key)).unwrap_or_default();
        let mut story = story.iter().map(|(_, body)| &**body);
        let Some(Body::InterventionAttempt(attempt)) = story.next() else { return Ok(None) };
        let reference = attempt.intervention_ref;
        // A caller who names the very run that the attempt was aimed at is asking about that.
        let is_its_run = attempt.target.worker_generation == self.generation;
        if !is_its_run && !state.workers.agent(&self.worker).is(Some(&attempt.target)) {
            let message =
                format!("this id was spent by {reference}, on an earlier worker of this name");
            return Err(Refusal::new(Code::InvocationSpent, message));
        } else if (attempt.intervention, attempt.request) != (self.intervention, self.request) {
            let message = format!("this id belongs to {reference}, which asked for something else");
            return Err(Refusal::new(Code::InvocationConflict, message));
        }
        match story.next() {
            Some(Body::InterventionOutcome(outcome)) => Ok(Some(Answer::Repeated(outcome.clone()))),
            _ if facts.is_in_flight(reference.into()) => Err(Refusal::new(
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
