//! An agent asks under an id. Whatever has become of that id, nothing runs twice.

use std::time::Duration;

use jiff::Timestamp;
use stepin_host::protocol::Attachment;

use super::effect_status::is_running;
use crate::model::approval::Class;
use crate::model::records::{
    Body, Decider, EffectAttempt, EffectDecision, EffectReceipt, EffectReconciliation,
    EffectRequest, Executor, Invocation, Lapse, Outcome, Ruling,
};
use crate::model::state::{Effect, Stage};
use crate::model::{
    Admission, AgentId, Code, Command, Decision, Digest, EffectRef, Facts, GrantRef, Key, Name,
    Refusal, Side, State,
};

/// The most requests that one actor may have waiting.
pub const MAX_PENDING: usize = 100;

/// What an agent asks, as far as a decision needs to know.
#[derive(Clone, Debug)]
pub struct Draft {
    /// The agent.
    pub agent: AgentId,
    /// Its id for the effect.
    pub id: Name,
    /// Who is to carry it out.
    pub executor: Executor,
    /// The payload's class.
    pub class: Class,
    /// The payload's hash.
    pub payload_hash: Digest,
    /// See [`EffectRequest::asked`].
    pub asked: Option<Digest>,
    /// The version of the payload's text.
    pub text_version: u32,
    /// For a connection, the terms or the settings, if they allow it.
    pub standing: Option<Decider>,
    /// Whether a new id may take up a waiting request that has the same payload.
    pub joins_by_payload: bool,
    /// See [`EffectRequest::tool_call`].
    pub tool_call: bool,
    /// How long a new request lasts.
    pub expiry: Duration,
    /// How long an agent that goes ahead has to report.
    pub report_time: Duration,
}

/// What a new request needs, once its payloads are durable.
#[derive(Clone, Copy, Debug)]
pub struct Stored {
    /// The hash of its text.
    pub display_hash: Digest,
    /// The payload that holds the agent's claim.
    pub claim_hash: Option<Digest>,
}

/// Makes a request, spends its approval, or says where the id stands.
#[derive(Debug)]
pub struct RequestEffect {
    /// What is asked.
    pub draft: Draft,
    /// The reference that a new request is to have.
    pub fresh: EffectRef,
    /// Absent until the command has said that it needs it, so that a refusal stores nothing.
    pub stored: Option<Stored>,
    /// The request that the caller has been waiting on. If that lapses, it is not asked again.
    pub joined: Option<Invocation>,
    /// The grants whose scopes reach the payload.
    pub covering: Vec<GrantRef>,
}

/// An attempt that is to be carried out.
#[derive(Debug)]
pub struct Go {
    /// The effect.
    pub of: Invocation,
    /// The link to its worker's host, if that is to run it.
    pub attachment: Option<Attachment>,
}

/// Where an id stands, when there is nothing to carry out.
#[derive(Debug)]
pub enum Standing {
    /// It is new. Store its payloads, and ask again.
    Unstored,
    /// It awaits a decision.
    Waiting(Invocation),
    /// It was denied, perhaps with the reason in this payload.
    Denied(Option<Digest>),
    /// It lapsed while the caller waited.
    Lapsed(Lapse),
    /// It has this outcome.
    Saved(EffectReceipt),
    /// A person has made this finding.
    Reconciled(EffectReconciliation),
}

type Decided = Result<Decision<Admission<Go, Standing>>, Refusal>;

impl Command for RequestEffect {
    type Answer = Admission<Go, Standing>;

    fn recall(&self) -> Vec<Key> {
        [self.id_key()].into_iter().chain(self.twin_key()).collect()
    }

    fn decide(self, state: &State, facts: &dyn Facts) -> Decided {
        self.check_agent(state)?;
        let Some(effect) = self.effect(state, facts)? else { return self.request(state, facts) };
        let answer = |standing| Decision::new([], Admission::Answered(standing));
        let why = match &effect.stage {
            Stage::Pending | Stage::Approved(_) => {
                match state.effects.waiting_for(effect.request.of.effect_ref) {
                    Some(Effect { request, .. })
                        if request.asked.is_some()
                            && request.payload_hash != self.draft.payload_hash =>
                    {
                        let message =
                            "the program, or its hooks, are no longer those in the request";
                        return Err(Refusal::new(Code::InvocationConflict, message));
                    }
                    Some(live) => return self.proceed(live, Vec::new(), state, facts),
                    None => Lapse::Voided,
                }
            }
            Stage::Lapsed(why) => *why,
            Stage::Denied(reason) => return answer(Standing::Denied(*reason)),
            Stage::Reconciled(finding) => return answer(Standing::Reconciled(finding.clone())),
            Stage::Settled(receipt) if receipt.outcome != Outcome::Indeterminate => {
                return answer(Standing::Saved(receipt.clone()));
            }
            Stage::Attempted | Stage::Overdue | Stage::Settled(_)
                if is_running(&effect, state, facts) =>
            {
                return Err(Code::InvocationInProgress.into());
            }
            Stage::Attempted | Stage::Overdue | Stage::Settled(_) => {
                return Err(Code::InvocationRequiresReconciliation.into());
            }
        };
        match self.joined {
            Some(_) => answer(Standing::Lapsed(why)),
            None => self.request(state, facts),
        }
    }
}

impl RequestEffect {
    fn id_key(&self) -> Key {
        Key::Id(Side::Effect, self.draft.agent.name.clone(), self.draft.id.clone())
    }

    /// The key of a request under another id, which the caller has been waiting on.
    fn twin_key(&self) -> Option<Key> {
        let twin = self.joined.as_ref().filter(|joined| joined.invocation_id != self.draft.id)?;
        Some(Key::Ref(twin.effect_ref.into()))
    }

    /// Refuses a caller that does not have its name now.
    fn check_agent(&self, state: &State) -> Result<(), Refusal> {
        let agent = &self.draft.agent;
        if state.workers.agent(&agent.name) == *agent {
            Ok(())
        } else if state.workers.get(&agent.name).is_some_and(|next| next.launch.agent() == *agent) {
            Err(Refusal::new(Code::TerminalNotAttached, "this worker's start is not on record yet"))
        } else {
            Err(Code::RequestWithdrawn.into())
        }
    }

    /// The effect that the id stands for, unless it is free for a new request.
    fn effect(&self, state: &State, facts: &dyn Facts) -> Result<Option<Effect>, Refusal> {
        let Draft { agent, id, .. } = &self.draft;
        let own = match Effect::of(facts.recalled(&self.id_key())) {
            Some(other) if !agent.is(other.request.target.as_ref()) => {
                let message = format!("an earlier worker of this name spent the id {id}");
                other
                    .attempt
                    .map_or(Ok(None), |_| Err(Refusal::new(Code::InvocationSpent, message)))?
            }
            Some(own) if !self.is_same(&own) => {
                let message = format!("the id {id} is bound to another request");
                return Err(Refusal::new(Code::InvocationConflict, message));
            }
            own => own,
        };
        Ok(own.or_else(|| match self.twin_key() {
            Some(joined) => Effect::of(facts.recalled(&joined)),
            None => self.twin(state).cloned(),
        }))
    }

    fn is_same(&self, Effect { request, .. }: &Effect) -> bool {
        let Draft { asked, payload_hash, executor, .. } = self.draft;
        (request.bound_to(), request.executor) == (asked.unwrap_or(payload_hash), executor)
    }

    /// A waiting request that a retry under a new id may take up, an approved one first.
    fn twin<'a>(&self, state: &'a State) -> Option<&'a Effect> {
        let waiting = state.effects.waiting_of(&self.draft.agent.name);
        let twins = waiting.filter(|effect| self.draft.joins_by_payload && self.is_same(effect));
        twins.min_by_key(|effect| (effect.stage == Stage::Pending, effect.seq))
    }

    fn request(self, state: &State, facts: &dyn Facts) -> Decided {
        let Draft { agent, id, executor, class, payload_hash, asked, text_version, expiry, .. } =
            self.draft.clone();
        let (actor, now) = (agent.name, facts.now());
        self.check_able(state, facts)?;
        if state.effects.waiting_of(&actor).count() >= MAX_PENDING {
            return Err(Refusal::new(
                Code::TooManyPending,
                format!("{actor} has {MAX_PENDING} requests waiting already"),
            ));
        }
        let Some(Stored { display_hash, claim_hash }) = self.stored else {
            return Decision::new([], Admission::Answered(Standing::Unstored));
        };
        let worker = state.workers.holder(&actor);
        let repaired = state.world()?.world_generation > 1;
        let request = EffectRequest {
            target: worker.map(|worker| worker.launch.target()),
            class,
            executor,
            payload_hash,
            asked,
            text_version,
            display_hash,
            claim_hash,
            expires_at: now.checked_add(expiry).unwrap_or(Timestamp::MAX),
            boot: Some(facts.clock().boot.clone()),
            contested: state.effects.objectors(&actor, payload_hash).is_some(),
            may_have_run: repaired
                && class != Class::Network
                && worker.is_none_or(|worker| worker.predates_repair),
            shadowed_by: state.authority.shadows(&self.covering, &actor, class, now),
            // Without a worker there is no run, whose end would close it.
            tool_call: self.draft.tool_call,
            of: Invocation { effect_ref: self.fresh, actor, invocation_id: id },
        };
        let effect = Effect::begin(state.seq + 1, &request);
        self.proceed(&effect, vec![Body::EffectRequest(request)], state, facts)
    }

    /// Spends a waiting request's authority if it has any, after `records`.
    fn proceed(
        self,
        effect: &Effect,
        mut records: Vec<Body>,
        state: &State,
        facts: &dyn Facts,
    ) -> Decided {
        let EffectRequest { of, payload_hash, display_hash, executor, .. } = effect.request.clone();
        let now = facts.now();
        let reach = (&self.covering[..], self.draft.standing.as_ref());
        let Some(decided_by) = state.authority.allows(effect, reach, now) else {
            let waiting = Standing::Waiting(of);
            return Decision::new(records, Admission::Answered(waiting));
        };
        let attachment = self.check_able(state, facts)?;
        if !matches!(decided_by, Decider::Person { .. }) {
            let (of, decided_by) = (of.clone(), decided_by.clone());
            records.push(Body::EffectDecision(EffectDecision {
                of,
                decision: Ruling::Approved,
                decided_by,
                display_hash,
                reason_hash: None,
            }));
        }
        let ends_with_its_run = effect.request.tool_call && effect.request.target.is_some();
        records.push(Body::EffectAttempt(EffectAttempt {
            payload_hash,
            display_hash,
            decided_by,
            authority_epoch: state.authority.epoch,
            checked_at: now,
            executor,
            report_due: (executor == Executor::Agent && !ends_with_its_run)
                .then(|| now.checked_add(self.draft.report_time).unwrap_or(Timestamp::MAX)),
            spent_as: Some(self.draft.id).filter(|id| *id != of.invocation_id),
            committed: false,
            of: of.clone(),
        }));
        Decision::new(records, Admission::Go(Go { of, attachment }))
    }

    /// Refuses what could not be carried out now, before any approval is asked for or spent.
    fn check_able(&self, state: &State, facts: &dyn Facts) -> Result<Option<Attachment>, Refusal> {
        let actor = &self.draft.agent.name;
        let host = facts.terminal(actor);
        // A freeze that could not be recorded is known only to the host.
        if state.authority.is_frozen(actor) || host.as_ref().is_some_and(|host| host.frozen) {
            return Err(Code::WorkerFrozen.into());
        } else if !facts.has_reserve() {
            return Err(Code::ReserveSpent.into());
        } else if self.draft.executor != Executor::Host {
            return Ok(None);
        }
        state.workers.listed(actor)?;
        match host.ok_or(Code::TerminalNotAttached)? {
            host if host.exited => Err(Code::WorkerExited.into()),
            host => Ok(Some(host.attachment)),
        }
    }
}
