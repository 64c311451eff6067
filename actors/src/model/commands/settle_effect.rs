//! What comes after an attempt: its outcome, an agent's report, or a person's finding.

use serde::{Deserialize, Serialize};

use super::effect_status::is_running;
use crate::model::records::{
    Body, EffectReceipt, EffectReconciliation, Executor, Finding, Outcome, Verdict,
};
use crate::model::state::{Effect, Stage};
use crate::model::{
    AgentId, Code, Command, Decision, Digest, EffectRef, Facts, Key, Name, PeerId, Refusal, Side,
    Signature, State,
};

/// The most evidence files that a finding may name.
pub const MAX_EVIDENCE: usize = 256;

/// Records what an attempt's own bracket measured.
#[derive(Debug)]
pub(crate) struct SettleEffect(pub EffectReceipt);

impl Command for SettleEffect {
    type Answer = ();

    fn decide(self, state: &State, _: &dyn Facts) -> Result<Decision<()>, Refusal> {
        match state.effects.open_for(self.0.of.effect_ref) {
            Some(_) => Decision::new([Body::EffectReceipt(self.0)], ()),
            None => Err(Refusal::new(Code::ReferenceUnknown, "no attempt awaits this outcome")),
        }
    }
}

/// Records what an agent says became of an effect that it carried out itself.
#[derive(Debug)]
pub struct ReportOutcome {
    /// The agent.
    pub agent: AgentId,
    /// The id under which it went ahead.
    pub id: Name,
    /// The outcome that the agent reports.
    pub verdict: Verdict,
    /// The status that it gives.
    pub status: Option<u16>,
    /// The payload that holds its output, and whether that was cut. Absent until the command has
    /// said that it needs it, so that a refusal stores nothing.
    pub result: Option<(Option<Digest>, bool)>,
}

/// What a report came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reported {
    /// It is the effect's outcome.
    Outcome,
    /// It came late, so it is kept as an observation and the outcome stays unknown.
    Observation,
    /// The same had been reported before, and is its outcome.
    Repeated,
}

impl Command for ReportOutcome {
    /// Nothing, if the result must be stored first.
    type Answer = Option<Reported>;

    fn recall(&self) -> Vec<Key> {
        vec![self.key()]
    }

    fn decide(
        self,
        state: &State,
        facts: &dyn Facts,
    ) -> Result<Decision<Option<Reported>>, Refusal> {
        let effect = Effect::of(facts.recalled(&self.key())).filter(
            |Effect { attempt, request, .. }| {
                attempt.is_some()
                    && request.executor == Executor::Agent
                    && self.agent.is(request.target.as_ref())
            },
        );
        let effect = effect.ok_or_else(|| {
            Refusal::new(
                Code::InvocationUnknown,
                format!("nothing was let go ahead under the id {}", self.id),
            )
        })?;
        let receipt = EffectReceipt::new(effect.request.of.clone(), self.verdict, self.status);
        let agrees = |other: &EffectReceipt| {
            (other.outcome, other.status) == (receipt.outcome, receipt.status)
        };
        let conflict = || {
            let message = format!("another result has been reported under the id {}", self.id);
            Err(Refusal::new(Code::InvocationConflict, message))
        };
        match (&effect.stage, &effect.late_report) {
            (Stage::Settled(before), _) if agrees(before) => {
                return Decision::new([], Some(Reported::Repeated));
            }
            (_, Some(late)) if agrees(late) => {
                return Decision::new([], Some(Reported::Observation));
            }
            (_, Some(_)) => return conflict(),
            // An agent that did not know may find out, though that changes no outcome.
            (Stage::Settled(before), _) if before.outcome != Outcome::Indeterminate => {
                return conflict();
            }
            _ => {}
        }
        let Some((result_hash, cut)) = self.result else { return Decision::new([], None) };
        let receipt = EffectReceipt { result_hash, cut, ..receipt };
        if state.effects.open_for(receipt.of.effect_ref).is_some() {
            Decision::new([Body::EffectReceipt(receipt)], Some(Reported::Outcome))
        } else {
            Decision::new(
                [Body::EffectObservation(EffectReceipt { committed: false, ..receipt })],
                Some(Reported::Observation),
            )
        }
    }
}

impl ReportOutcome {
    fn key(&self) -> Key {
        Key::Id(Side::Effect, self.agent.name.clone(), self.id.clone())
    }
}

/// Records a person's finding about an effect whose outcome is unknown.
#[derive(Debug)]
pub struct Reconcile {
    /// The connection of the person who asks.
    pub peer: PeerId,
    /// The effect.
    pub reference: EffectRef,
    /// The effect as the person saw it, by [`Effect::snapshot`].
    pub snapshot: Digest,
    /// What the person found had happened.
    pub finding: Finding,
    /// The payload that holds their reason.
    pub reason_hash: Digest,
    /// The hashes of their evidence files.
    pub evidence: Vec<Digest>,
}

impl Command for Reconcile {
    type Answer = EffectReconciliation;

    fn recall(&self) -> Vec<Key> {
        vec![Key::Ref(self.reference.into())]
    }

    fn decide(
        self,
        state: &State,
        facts: &dyn Facts,
    ) -> Result<Decision<EffectReconciliation>, Refusal> {
        let Self { peer, reference, snapshot, finding, reason_hash, evidence } = self;
        let initiator = facts.person(peer)?;
        let refuse = |code, what| Refusal::new(code, format!("{reference} {what}"));
        let effect = Effect::of(facts.recalled(&Key::Ref(reference.into())))
            .filter(|effect| effect.stage == Stage::Attempted || effect.is_unknown())
            .ok_or_else(|| refuse(Code::ReferenceUnknown, "is not an unresolved effect"))?;
        if is_running(&effect, state, facts) {
            return Err(refuse(
                Code::EffectRunning,
                "is still running, or its report is not yet due",
            ));
        } else if finding == Finding::Unknown && !effect.request.tool_call {
            return Err(refuse(Code::RequestInvalid, "is no tool call, and needs a real finding"));
        } else if effect.snapshot() != snapshot {
            return Err(refuse(Code::SnapshotStale, "is not as that snapshot has it"));
        }
        let of = effect.request.of.clone();
        let mut record = EffectReconciliation {
            of,
            finding,
            snapshot,
            reason_hash,
            evidence,
            initiator,
            signature: Signature([0; 64]),
        };
        record.signature = facts.sign(record.message(&state.world()?.world_ref).as_bytes())?;
        Decision::new([Body::EffectReconciliation(record.clone())], record)
    }
}
