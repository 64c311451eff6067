//! An agent's tool calls: those that it attests, and the ends of those and of gated ones.

use jiff::Timestamp;

use super::settle_effect::Reconcile;
use crate::model::class::Class;
use crate::model::records::{
    Attester, Body, CallAcknowledgement, CallEnded, CallGap, CallMade, CallName, CallOutcome,
    EffectReceipt, Finding, Lapse, Reason, Verdict,
};
use crate::model::state::{Effect, OpenCall, Stage};
use crate::model::{
    AgentId, CallRef, Code, Command, Decision, Digest, Facts, Key, Name, PeerId, Ref, Refusal,
    Side, State,
};

/// The most calls that one agent may have open. Past that, the oldest ends as unknown.
pub const MAX_OPEN_CALLS: usize = 256;

/// Records a call that its agent attests, unless that has been done. It needs no authority.
#[derive(Debug)]
pub(crate) struct RecordCall {
    pub agent: AgentId,
    pub id: Name,
    pub made_at: Timestamp,
    pub class: Class,
    pub payload_hash: Option<Digest>,
}

impl RecordCall {
    fn key(&self) -> Key {
        Key::Id(Side::Call, self.agent.name.clone(), self.id.clone())
    }
}

impl Command for RecordCall {
    type Answer = ();

    fn recall(&self) -> Vec<Key> {
        vec![self.key()]
    }

    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<()>, Refusal> {
        // A hook that got no answer has left the same words in its spool.
        if let Some((_, first)) = facts.recalled(&self.key()).first()
            && matches!(&**first, Body::CallMade(before) if before.made_at == self.made_at)
        {
            return Decision::new([], ());
        }
        let Self { agent, id, made_at, class, payload_hash } = self;
        if state.workers.agent(&agent.name) != agent {
            return Err(Code::RequestWithdrawn.into());
        } else if !facts.has_reserve() {
            return Err(Code::ReserveSpent.into());
        }
        let open = state.calls.open_of(&agent.name);
        let surplus = open.first().filter(|_| open.len() >= MAX_OPEN_CALLS);
        let made = Body::CallMade(CallMade {
            target: state.workers.holder(&agent.name).map(|worker| worker.launch.target()),
            of: CallName {
                call_ref: CallRef::mint(state.seq, facts.entropy()),
                actor: agent.name,
                call_id: id,
            },
            made_at,
            class,
            payload_hash,
        });
        Decision::new(surplus.map(|it| Ending::UNSEEN.of_call(it)).into_iter().chain([made]), ())
    }
}

/// Records that some of an agent's words were lost.
#[derive(Debug)]
pub(crate) struct RecordGap(pub CallGap);

impl Command for RecordGap {
    type Answer = ();

    fn decide(self, _: &State, facts: &dyn Facts) -> Result<Decision<()>, Refusal> {
        if !facts.has_reserve() {
            return Err(Code::ReserveSpent.into());
        }
        Decision::new([Body::CallGap(self.0)], ())
    }
}

/// How a call ended, and by whose word.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ending {
    outcome: CallOutcome,
    status: Option<u16>,
    by: Attester,
}

impl Ending {
    const UNSEEN: Self =
        Self { outcome: CallOutcome::Unknown, status: None, by: Attester::Runtime };

    pub fn attested(outcome: CallOutcome, status: Option<u16>) -> Self {
        Self { outcome, status, by: Attester::Agent }
    }

    fn of_call(self, call: &OpenCall) -> Body {
        let Self { outcome, status, by } = self;
        Body::CallEnded(CallEnded { of: call.of.clone(), outcome, status, attested_by: by })
    }

    fn of_effect(self, effect: &Effect) -> Body {
        let verdict = match (self.outcome, self.by) {
            _ if effect.attempt.is_none() => return effect.lapse(Lapse::Withdrawn),
            (CallOutcome::Done, by) => Verdict::Applied(by),
            (CallOutcome::Refused, by) => Verdict::Refused(by, Code::NotPerformed),
            (CallOutcome::Withdrawn, by) => Verdict::Indeterminate(by, Reason::Withdrawn),
            (CallOutcome::Unknown, by @ Attester::Agent) => {
                Verdict::Indeterminate(by, Reason::AgentUnsure)
            }
            (CallOutcome::Unknown, by) => Verdict::Indeterminate(by, Reason::RunEnded),
        };
        Body::EffectReceipt(EffectReceipt::new(effect.request.of.clone(), verdict, self.status))
    }
}

/// One agent's gated calls that wait for a decision, or have no end yet.
fn gated<'a>(state: &'a State, actor: &'a Name) -> impl Iterator<Item = &'a Effect> {
    let is_its = move |it: &&Effect| it.request.of.actor == *actor && it.stage == Stage::Attempted;
    let open = state.effects.open().filter(is_its);
    state.effects.waiting_of(actor).chain(open).filter(|effect| effect.request.tool_call)
}

/// Ends the calls with these ids, gated or not, as far as they are open. One that still awaits a
/// decision is withdrawn.
#[derive(Debug)]
pub(crate) struct EndCalls {
    pub agent: AgentId,
    pub ids: Vec<Name>,
    pub ending: Ending,
}

impl Command for EndCalls {
    type Answer = ();

    fn decide(self, state: &State, _: &dyn Facts) -> Result<Decision<()>, Refusal> {
        let Self { agent, ids, ending } = self;
        if state.workers.agent(&agent.name) != agent {
            return Decision::new([], ());
        }
        let calls = state.calls.open_of(&agent.name).iter();
        let calls = calls.filter(|call| ids.contains(&call.of.call_id));
        let effects = gated(state, &agent.name);
        let effects = effects.filter(|effect| ids.contains(&effect.request.of.invocation_id));
        let ends = calls.map(|call| ending.of_call(call));
        Decision::new(ends.chain(effects.map(|effect| ending.of_effect(effect))), ())
    }
}

/// Ends whatever calls a name's runs, up to this generation, have left open.
#[derive(Debug)]
pub(crate) struct AbandonCalls {
    pub worker: Name,
    pub generation: u64,
}

impl AbandonCalls {
    /// The records that it would append.
    pub fn records(&self, state: &State) -> Vec<Body> {
        let is_over = |generation: Option<u64>| generation.is_none_or(|it| it <= self.generation);
        let calls = state.calls.open_of(&self.worker).iter().filter(|it| is_over(it.generation));
        let effects = gated(state, &self.worker)
            .filter(|it| is_over(it.request.target.as_ref().map(|it| it.worker_generation)));
        let ends = calls.map(|call| Ending::UNSEEN.of_call(call));
        ends.chain(effects.map(|effect| Ending::UNSEEN.of_effect(effect))).collect()
    }
}

impl Command for AbandonCalls {
    type Answer = ();

    fn decide(self, state: &State, _: &dyn Facts) -> Result<Decision<()>, Refusal> {
        Decision::new(self.records(state), ())
    }
}

/// Withdraws an agent's request, if that has not been spent.
#[derive(Debug)]
pub struct Withdraw {
    /// The agent.
    pub agent: AgentId,
    /// Its id for the request.
    pub id: Name,
}

impl Withdraw {
    pub(crate) fn request<'a>(&self, state: &'a State) -> Option<&'a Effect> {
        state.effects.waiting_of(&self.agent.name).find(|Effect { request, .. }| {
            request.of.invocation_id == self.id && self.agent.is(request.target.as_ref())
        })
    }
}

impl Command for Withdraw {
    /// Whether there was such a request.
    type Answer = bool;

    fn decide(self, state: &State, _: &dyn Facts) -> Result<Decision<bool>, Refusal> {
        let its = self.request(state);
        Decision::new(its.map(|effect| effect.lapse(Lapse::Withdrawn)), its.is_some())
    }
}

/// Takes tool calls off the unresolved list. Their outcomes stay unknown.
#[derive(Debug)]
pub(crate) struct AcknowledgeCalls {
    pub peer: PeerId,
    pub references: Vec<Ref>,
    /// The payload that holds the reason, which the finding on a gated call needs.
    pub reason_hash: Digest,
}

impl Command for AcknowledgeCalls {
    /// Those of them that were unresolved tool calls.
    type Answer = Vec<Ref>;

    fn recall(&self) -> Vec<Key> {
        self.references.iter().copied().map(Key::Ref).collect()
    }

    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<Vec<Ref>>, Refusal> {
        let (initiator, mut records, mut taken) = (facts.person(self.peer)?, vec![], vec![]);
        for reference in self.references {
            let story = facts.recalled(&Key::Ref(reference));
            let last = story.last().filter(|_| !taken.contains(&reference));
            let gated = Effect::of(story).filter(|it| it.request.tool_call && it.is_unknown());
            match (last.map(|(_, body)| &**body), gated) {
                (Some(Body::CallEnded(CallEnded { of, outcome: CallOutcome::Unknown, .. })), _) => {
                    let (of, initiator) = (of.clone(), initiator.clone());
                    records.push(Body::CallAcknowledgement(CallAcknowledgement { of, initiator }));
                }
                (Some(_), Some(effect)) => {
                    let finding = Reconcile {
                        peer: self.peer,
                        reference: effect.request.of.effect_ref,
                        snapshot: effect.snapshot(),
                        finding: Finding::Unknown,
                        reason_hash: self.reason_hash,
                        evidence: Vec::new(),
                    };
                    records.extend(finding.decide(state, facts)?.records);
                }
                _ => continue,
            }
            taken.push(reference);
        }
        Decision::new(records, taken)
    }
}
