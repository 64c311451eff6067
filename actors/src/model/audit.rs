//! The laws that can be read from records alone.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use super::commands::{Green, Red, Vote};
use super::records::{
    Attester, Body, Decider, EffectReceipt, EffectVote, Executor, InitiatorKind,
    InterventionOutcome, Latch, Outcome, Reason, Role,
};
use super::state::{Effect, WorldState};
use super::{Code, EffectRef, Name, Ref, State};

/// A law that a record breaks.
pub type Breach = &'static str;

/// Checks each record against those before it.
#[derive(Default)]
pub struct Audit {
    state: State,
    /// A hash of each reference and each caller's id that has had an attempt.
    spent: HashSet<u64>,
    /// For a hash of each agent's id, the start of the payload's hash that it is bound to.
    bound: HashMap<u64, u64>,
    /// The effects whose outcome is unknown, which the state lets go of.
    unknown: HashMap<EffectRef, Effect>,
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
        self.check_effect(body)?;
        self.check_authority(body)?;
        if let Some(of) = body.invocation()
            && let Some(mut effect) = self.unknown.remove(&of.effect_ref)
        {
            effect.advance(self.state.seq + 1, body);
            self.unknown.extend(effect.is_unknown().then_some((of.effect_ref, effect)));
        }
        self.unknown
            .extend(self.state.apply(body).map(|effect| (effect.request.of.effect_ref, effect)));
        Ok(())
    }

    fn check_world(&self, body: &Body) -> Result<(), Breach> {
        if let Body::WorldUpgraded(upgraded) = body {
            return require(
                upgraded.format > self.state.format(),
                "an upgrade does not raise the format",
            );
        }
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
        let open = |reference| {
            let open = self
                .state
                .interventions
                .get(reference)
                .filter(|open| Some(&open.target_actor) == body.subject().worker);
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
                self.spend(
                    attempt.intervention_ref.into(),
                    &attempt.target_actor,
                    attempt.caller_id.as_ref(),
                )
            }
            Body::InterventionOutcome(InterventionOutcome {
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
            Body::InterventionObservation(seen) => require(
                open(seen.intervention_ref)?.unobserved.is_some(),
                "an attempt has a second observation",
            ),
            Body::InterventionAcknowledgement(seen) => open(seen.intervention_ref).map(drop),
            _ => Ok(()),
        }
    }

    fn check_effect(&mut self, body: &Body) -> Result<(), Breach> {
        let (Some(of), State { effects, authority, .. }) = (body.invocation(), &self.state) else {
            return Ok(());
        };
        let its = |effect: &&Effect| effect.request.of == *of;
        let waiting = effects
            .waiting_for(of.effect_ref)
            .filter(its)
            .ok_or("it belongs to no request that is waiting");
        let open = effects
            .open_for(of.effect_ref)
            .or_else(|| self.unknown.get(&of.effect_ref))
            .filter(its)
            .ok_or("it belongs to no attempt, or to one that is resolved already");
        match body {
            Body::EffectRequest(request) => {
                let agent = request.target.as_ref().map(|target| &target.worker_ref);
                let id = (&of.actor, agent, &of.invocation_id);
                let payload = request.payload_hash.prefix();
                let bound = self.bound.entry(self.hasher.hash_one(id)).or_insert(payload);
                require(*bound == payload, "an id is bound to another payload")?;
                require(
                    request.executor != Executor::Embedder || self.state.format() > 1,
                    "format 1 has no effects that an embedder performs",
                )?;
                require(!authority.is_frozen(&of.actor), "a frozen agent made a request")?;
                require(
                    request.contested
                        == effects.objectors(&of.actor, request.payload_hash).is_some(),
                    "a request does not say whether a seat has objected to it",
                )?;
                require(
                    self.state.format() == 1
                        || self.state.workers.agent(&of.actor).worker_ref.as_ref() == agent,
                    "a request is not that of the agent which has its name",
                )?;
                require(waiting.is_err() && open.is_err(), "a reference has a second request")
            }
            Body::EffectDecision(decided) => require(
                waiting?.request.display_hash == decided.display_hash,
                "a decision names another text than its request's",
            ),
            Body::EffectVote(EffectVote { seat, verdict, authority_epoch, signature, .. }) => {
                let vote = Vote {
                    reference: of.effect_ref,
                    seat: seat.clone(),
                    verdict: *verdict,
                    signature: *signature,
                };
                require(
                    *authority_epoch == authority.epoch
                        && vote.check(waiting?, &self.state).is_ok(),
                    "a vote is not its seat's",
                )
            }
            Body::EffectAttempt(attempt) => {
                let effect = waiting?;
                let request = &waiting?.request;
                let exact =
                    (
                        attempt.payload_hash,
                        attempt.display_hash,
                        attempt.executor,
                        attempt.committed,
                    ) == (request.payload_hash, request.display_hash, request.executor, false);
                require(exact, "an attempt is not exactly what was requested")?;
                // Whether a grant's scopes reach the payload is checked with the payloads.
                let covering = if let Decider::Grant { grant_ref } = &attempt.decided_by {
                    vec![grant_ref.clone()]
                } else {
                    Vec::new()
                };
                let allowed = authority.allows(effect, &covering, attempt.checked_at);
                require(
                    allowed.as_ref() == Some(&attempt.decided_by),
                    "an attempt lacks the authority that it names",
                )?;
                require(
                    attempt.authority_epoch == authority.epoch,
                    "an attempt names another authority epoch",
                )?;
                // Format 1 let the id of a retry be used again.
                let retry = attempt.spent_as.as_ref().filter(|_| self.state.format() > 1);
                self.spend(
                    of.effect_ref.into(),
                    &of.actor,
                    [&of.invocation_id].into_iter().chain(retry),
                )
            }
            Body::EffectReceipt(receipt) => {
                require(!open?.is_unknown(), "an attempt has a second outcome")?;
                check_attester(receipt, open?.request.executor)?;
                check_claim(receipt.outcome, receipt.committed, receipt.refused_as.is_some())
            }
            Body::EffectOverdue(_) => require(
                !open?.is_unknown() && open?.request.executor == Executor::Agent,
                "no report is awaited that could be overdue",
            ),
            Body::EffectLapse(_) => require(
                !self.spent.contains(&self.hasher.hash_one(Ref::from(of.effect_ref))),
                "a lapse follows an attempt",
            ),
            Body::EffectObservation(late) => {
                require(
                    !late.committed
                        && self.spent.contains(&self.hasher.hash_one(Ref::from(of.effect_ref))),
                    "a late report belongs to no attempt",
                )?;
                // Only an agent reports late.
                check_attester(late, Executor::Agent)
            }
            Body::EffectReconciliation(finding) => {
                require(open?.snapshot() == finding.snapshot, "a finding names another snapshot")?;
                let signed = |world: &WorldState| {
                    world.public_key.has_signed(
                        finding.message(&world.world_ref).as_bytes(),
                        &finding.signature,
                    )
                };
                require(
                    self.state.world.as_ref().is_some_and(signed),
                    "a finding is not signed by this world",
                )
            }
            _ => Ok(()),
        }
    }

    fn check_authority(&self, body: &Body) -> Result<(), Breach> {
        let now = &self.state.authority;
        let (epoch, initiator) = match body {
            Body::Frozen(Latch { red: Some(red), authority_epoch, initiator, .. }) => {
                let sentinel = Red(red.clone()).news(&self.state).ok().flatten();
                return require(
                    sentinel.as_ref() == Some(initiator) && *authority_epoch == now.epoch + 1,
                    "a RED is not its sentinel's",
                );
            }
            Body::Green(green) => {
                return Green(green.clone())
                    .check(&self.state)
                    .map_err(|_| "a GREEN is not its sentinel's, for its RED");
            }
            Body::ModeSet(set) => {
                require(
                    !now.frozen && set.mode as u8 <= now.mode as u8 + 1,
                    "the mode rose by two steps, or while frozen",
                )?;
                (set.authority_epoch, &set.initiator)
            }
            Body::Thawed(latch) => {
                require(
                    now.sentinels.values().all(|sentinel| sentinel.red.is_none()),
                    "a thaw came while a RED stood",
                )?;
                (latch.authority_epoch, &latch.initiator)
            }
            Body::Enrolment(enrolment) => {
                let key = enrolment
                    .member
                    .as_ref()
                    .filter(|_| enrolment.role == Role::Seat)
                    .map(|member| member.public_key);
                require(
                    now.seats.values().all(|seat| Some(seat.public_key) != key),
                    "one key has two seats",
                )?;
                (enrolment.authority_epoch, &enrolment.initiator)
            }
            Body::Frozen(latch) => (latch.authority_epoch, &latch.initiator),
            Body::Granted(grant) => (now.epoch + 1, &grant.initiator),
            _ => return Ok(()),
        };
        require(initiator.kind == InitiatorKind::HumanControl, "only a person changes authority")?;
        require(epoch == now.epoch + 1, "the authority epoch does not rise by one")
    }

    /// Notes an attempt, which must be the first under its reference and under each caller's id.
    fn spend<'a>(
        &mut self,
        reference: Ref,
        actor: &Name,
        ids: impl IntoIterator<Item = &'a Name>,
    ) -> Result<(), Breach> {
        require(
            self.spent.insert(self.hasher.hash_one(reference)),
            "a reference has a second attempt",
        )?;
        let mut ids = ids.into_iter().map(|id| self.hasher.hash_one((reference.kind(), actor, id)));
        require(ids.all(|id| self.spent.insert(id)), "a caller's id has a second attempt")
    }
}

/// An embedder attests only its own acts, in one of three ways, and nobody else sees one succeed.
fn check_attester(receipt: &EffectReceipt, executor: Executor) -> Result<(), Breach> {
    let EffectReceipt { outcome, refused_as, reason, attested_by, .. } = *receipt;
    let is_embedders = executor == Executor::Embedder;
    let fits = if attested_by == Attester::Embedder {
        is_embedders
            && matches!(
                (outcome, refused_as, reason),
                (Outcome::Applied, None, None)
                    | (Outcome::Refused, Some(Code::NotPerformed), None)
                    | (Outcome::Indeterminate, None, Some(Reason::EmbedderUnsure))
            )
    } else {
        reason != Some(Reason::EmbedderUnsure)
            && (!is_embedders || (attested_by == Attester::Runtime && outcome != Outcome::Applied))
    };
    require(fits, "an outcome is not one that its attester can give for that executor")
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
