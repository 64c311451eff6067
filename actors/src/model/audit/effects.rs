//! The laws of an agent's effects: only what was allowed is attempted, and at most once.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use super::breach::{Breach, check_claim, require};
use super::spent::Spent;
use crate::model::commands::Vote;
use crate::model::records::{
    Attester, Decider, EffectReceipt, EffectRecord, EffectVote, Executor, Outcome, Reason,
};
use crate::model::state::{Effect, WorldState};
use crate::model::{Code, EffectRef, State};

/// What these laws need to remember, and the state does not.
#[derive(Default)]
pub(super) struct EffectHistory {
    /// For a hash of each agent's id, the start of the payload's hash that it is bound to.
    bound: HashMap<u64, u64>,
    /// The effects whose outcome is unknown.
    unknown: HashMap<EffectRef, Effect>,
    hasher: RandomState,
}

impl EffectHistory {
    /// Takes the record that follows `state`, unless it breaks a law.
    pub fn take(
        &mut self,
        record: EffectRecord<'_>,
        state: &State,
        spent: &mut Spent,
    ) -> Result<(), Breach> {
        self.check(record, state, spent)?;
        if let Some(mut effect) = self.unknown.remove(&record.invocation().effect_ref) {
            effect.advance(state.seq + 1, record);
            if effect.is_unknown() {
                self.keep_unknown(effect);
            }
        }
        Ok(())
    }

    pub fn keep_unknown(&mut self, effect: Effect) {
        self.unknown.insert(effect.request.of.effect_ref, effect);
    }

    fn check(
        &mut self,
        record: EffectRecord<'_>,
        state: &State,
        spent: &mut Spent,
    ) -> Result<(), Breach> {
        let (of, State { effects, authority, .. }) = (record.invocation(), state);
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
        match record {
            EffectRecord::Request(request) => {
                let agent = request.target.as_ref().map(|target| &target.worker_ref);
                let id = (&of.actor, agent, &of.invocation_id);
                let payload = request.bound_to().prefix();
                let bound = self.bound.entry(self.hasher.hash_one(id)).or_insert(payload);
                require(*bound == payload, "an id is bound to another payload")?;
                require(
                    request.executor != Executor::Embedder || state.format() > 1,
                    "format 1 has no effects that an embedder performs",
                )?;
                require(
                    !request.tool_call || request.executor == Executor::Agent,
                    "a tool call is not its agent's to carry out",
                )?;
                require(!authority.is_frozen(&of.actor), "a frozen agent made a request")?;
                require(
                    request.contested
                        == effects.objectors(&of.actor, request.payload_hash).is_some(),
                    "a request does not say whether a seat has objected to it",
                )?;
                require(
                    state.format() == 1
                        || state.workers.agent(&of.actor).worker_ref.as_ref() == agent,
                    "a request is not that of the agent which has its name",
                )?;
                require(waiting.is_err() && open.is_err(), "a reference has a second request")
            }
            EffectRecord::Decision(decided) => require(
                waiting?.request.display_hash == decided.display_hash,
                "a decision names another text than its request's",
            ),
            EffectRecord::Vote(EffectVote {
                seat, verdict, authority_epoch, signature, ..
            }) => {
                let vote = Vote {
                    reference: of.effect_ref,
                    seat: seat.clone(),
                    verdict: *verdict,
                    signature: *signature,
                };
                require(
                    *authority_epoch == authority.epoch && vote.check(waiting?, state).is_ok(),
                    "a vote is not its seat's",
                )
            }
            EffectRecord::Attempt(attempt) => {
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
                // So is whether the launch's terms do.
                let standing = Some(&attempt.decided_by).filter(|_| state.format() > 1);
                let allowed = authority.allows(effect, (&covering, standing), attempt.checked_at);
                require(
                    allowed.as_ref() == Some(&attempt.decided_by),
                    "an attempt lacks the authority that it names",
                )?;
                require(
                    attempt.authority_epoch == authority.epoch,
                    "an attempt names another authority epoch",
                )?;
                // Format 1 let the id of a retry be used again.
                let retry = attempt.spent_as.as_ref().filter(|_| state.format() > 1);
                spent.spend(
                    of.effect_ref.into(),
                    &of.actor,
                    [&of.invocation_id].into_iter().chain(retry),
                )
            }
            EffectRecord::Receipt(receipt) => {
                require(!open?.is_unknown(), "an attempt has a second outcome")?;
                require(
                    receipt.reason != Some(Reason::Withdrawn) || open?.request.tool_call,
                    "only a tool call can be withdrawn once it has begun",
                )?;
                check_attester(receipt, open?.request.executor)?;
                check_claim(receipt.outcome, receipt.committed, receipt.refused_as.is_some())
            }
            EffectRecord::Overdue(_) => require(
                !open?.is_unknown() && open?.request.executor == Executor::Agent,
                "no report is awaited that could be overdue",
            ),
            EffectRecord::Lapse(_) => {
                require(!spent.holds(of.effect_ref.into()), "a lapse follows an attempt")
            }
            EffectRecord::Observation(late) => {
                require(
                    !late.committed && spent.holds(of.effect_ref.into()),
                    "a late report belongs to no attempt",
                )?;
                // Only an agent reports late.
                check_attester(late, Executor::Agent)
            }
            EffectRecord::Reconciliation(finding) => {
                require(open?.snapshot() == finding.snapshot, "a finding names another snapshot")?;
                let signed = |world: &WorldState| {
                    world.public_key.has_signed(
                        finding.message(&world.world_ref).as_bytes(),
                        &finding.signature,
                    )
                };
                require(
                    state.world.as_ref().is_some_and(signed),
                    "a finding is not signed by this world",
                )
            }
        }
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
