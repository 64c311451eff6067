//! Effects: what an agent does to the outside world, at most once under each id.
//!
//! ```text
//! request ─▶ decision ─▶ attempt ─▶ receipt
//!    └─▶ lapse              └─▶ (unknown) ─▶ reconciliation
//! ```

mod ask;
mod decide;
mod settle;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::ask::{Ask, Draft, Go, MAX_PENDING, Standing, Stored};
pub(super) use self::decide::waiting;
pub use self::decide::{Approve, Deny};
pub(crate) use self::settle::Settle;
pub use self::settle::{MAX_EVIDENCE, Reconcile, Report, Reported};
use super::records::{
    Body, Decider, EffectAttempt, EffectLapse, EffectReceipt, EffectReconciliation, EffectRequest,
    Lapse, Latch, Outcome, Ruling, Stance,
};
use super::{Digest, Facts, Name, Ref};

/// The effects that are not over.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Effects {
    /// Pending, or approved and unspent.
    waiting: BTreeMap<Ref, Effect>,
    /// The same, by agent.
    waiting_by_actor: BTreeMap<Name, BTreeSet<Ref>>,
    /// Attempted, with no outcome or an INDETERMINATE one, and not reconciled.
    open: BTreeMap<Ref, Effect>,
}

/// What one effect's records add up to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Effect {
    /// Its request's place in the ledger.
    pub seq: u64,
    /// Its request.
    pub request: EffectRequest,
    /// How far it has come.
    pub stage: Stage,
    /// Its attempt, and that record's place, if it has one.
    pub attempt: Option<(u64, EffectAttempt)>,
    /// The seats that approve, each with the epoch that it signed.
    pub approvals: BTreeMap<Name, u64>,
    /// Whether a seat has dissented or abstained.
    pub contested: bool,
    /// A report that came too late to be its outcome.
    pub late_report: Option<Box<EffectReceipt>>,
    records: u64,
}

/// How far an effect has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// It awaits a decision.
    Pending,
    /// This person approved it, and it is unspent.
    Approved(Decider),
    /// A person denied it, perhaps with a reason.
    Denied(Option<Digest>),
    /// It ended with no attempt.
    Lapsed(Lapse),
    /// It has an attempt and no outcome.
    Attempted,
    /// It has this outcome.
    Settled(EffectReceipt),
    /// A person has made this finding.
    Reconciled(EffectReconciliation),
}

impl Effect {
    /// The effect that a story tells of, given each record with its `seq`.
    pub fn of(story: &[(u64, Arc<Body>)]) -> Option<Self> {
        let ((seq, request), rest) = story.split_first()?;
        let mut effect = Self::begin(*seq, request)?;
        rest.iter().for_each(|(seq, body)| effect.advance(*seq, body));
        Some(effect)
    }

    /// Names the effect as it stands. Its records only grow, so their count fixes what they are.
    pub fn snapshot(&self) -> Digest {
        let EffectRequest { of, payload_hash, .. } = &self.request;
        Digest::of(
            format!("stepin-snapshot-v1\n{}\n{payload_hash}\n{}\n", of.effect_ref, self.records)
                .as_bytes(),
        )
    }

    /// Whether it is too late to approve or spend it.
    pub fn has_expired(&self, now: Timestamp) -> bool {
        now >= self.request.expires_at
    }

    /// Whether it awaits a decision.
    pub fn is_pending(&self, now: Timestamp) -> bool {
        self.stage == Stage::Pending && !self.has_expired(now)
    }

    /// Whether the agent has been let go ahead, and still has time to report.
    pub fn awaits_report(&self, now: Timestamp) -> bool {
        self.stage == Stage::Attempted
            && self.attempt.as_ref().and_then(|(_, a)| a.report_due).is_some_and(|due| now <= due)
    }

    /// The payloads that someone may yet need in order to decide or reconcile it.
    pub fn payloads(&self) -> impl Iterator<Item = Digest> {
        let result =
            if let Stage::Settled(receipt) = &self.stage { receipt.result_hash } else { None };
        let late = self.late_report.as_ref().and_then(|late| late.result_hash);
        [Some(self.request.payload_hash), self.request.claim_hash, result, late]
            .into_iter()
            .flatten()
    }

    pub(crate) fn lapse(&self, why: Lapse) -> Body {
        Body::EffectLapse(EffectLapse { of: self.request.of.clone(), why })
    }

    fn begin(seq: u64, body: &Body) -> Option<Self> {
        let Body::EffectRequest(request) = body else { return None };
        let (attempt, approvals, contested, late_report) = Default::default();
        Some(Self {
            seq,
            request: request.clone(),
            stage: Stage::Pending,
            attempt,
            approvals,
            contested,
            late_report,
            records: 1,
        })
    }

    fn advance(&mut self, seq: u64, body: &Body) {
        self.records += 1;
        match body {
            Body::EffectDecision(decided) => match (decided.decision, &decided.decided_by) {
                (Ruling::Denied, _) => self.stage = Stage::Denied(decided.reason_hash),
                (Ruling::Approved, person @ Decider::Person { .. }) => {
                    self.stage = Stage::Approved(person.clone());
                }
                // A grant or a quorum decides only together with the attempt. If a crash comes
                // between the two, it must still hold when it is asked again.
                (Ruling::Approved, _) => {}
            },
            Body::EffectVote(vote) if vote.verdict == Stance::Approve => {
                self.approvals.insert(vote.seat.clone(), vote.authority_epoch);
            }
            Body::EffectVote(_) => self.contested = true,
            Body::EffectLapse(lapse) => self.stage = Stage::Lapsed(lapse.why),
            Body::EffectAttempt(attempt) => {
                (self.stage, self.attempt) = (Stage::Attempted, Some((seq, attempt.clone())));
            }
            Body::EffectReceipt(receipt) => self.stage = Stage::Settled(receipt.clone()),
            Body::EffectObservation(late) => self.late_report = Some(Box::new(late.clone())),
            Body::EffectReconciliation(finding) => self.stage = Stage::Reconciled(finding.clone()),
            _ => {}
        }
    }
}

impl Effects {
    /// The requests that are pending, or approved and unspent. Some may have expired.
    pub fn waiting(&self) -> impl Iterator<Item = &Effect> {
        self.waiting.values()
    }

    /// Those of them that are this agent's.
    pub fn waiting_of(&self, actor: &Name) -> impl Iterator<Item = &Effect> {
        let references = self.waiting_by_actor.get(actor).into_iter().flatten();
        references.filter_map(|reference| self.waiting.get(reference))
    }

    /// This one, if it is waiting.
    pub fn waiting_for(&self, reference: Ref) -> Option<&Effect> {
        self.waiting.get(&reference)
    }

    /// The requests that await a decision at `now`.
    pub fn pending(&self, now: Timestamp) -> impl Iterator<Item = &Effect> {
        self.waiting().filter(move |effect| effect.is_pending(now))
    }

    /// The effects that have an attempt, no known outcome and no finding.
    pub fn open(&self) -> impl Iterator<Item = &Effect> {
        self.open.values()
    }

    /// This one, if it is open.
    pub fn open_for(&self, reference: Ref) -> Option<&Effect> {
        self.open.get(&reference)
    }

    pub(super) fn apply(&mut self, seq: u64, body: &Body) {
        match body {
            Body::WorldRepaired(_) | Body::Frozen(Latch { worker: None, .. }) => {
                self.waiting.clear();
                self.waiting_by_actor.clear();
            }
            Body::Frozen(Latch { worker: Some(actor), .. }) => {
                for reference in self.waiting_by_actor.remove(actor).unwrap_or_default() {
                    self.waiting.remove(&reference);
                }
            }
            _ => {}
        }
        let Some(of) = body.invocation() else { return };
        if let Some(mut effect) = self.take(of.effect_ref) {
            effect.advance(seq, body);
            self.put(effect);
        } else if let Some(effect) = Effect::begin(seq, body) {
            self.put(effect);
        }
    }

    fn take(&mut self, reference: Ref) -> Option<Effect> {
        let Some(effect) = self.waiting.remove(&reference) else {
            return self.open.remove(&reference);
        };
        let actor = &effect.request.of.actor;
        let references = self.waiting_by_actor.get_mut(actor)?;
        references.remove(&reference);
        if references.is_empty() {
            self.waiting_by_actor.remove(actor);
        }
        Some(effect)
    }

    /// Files an effect by its stage, or drops one that is over.
    fn put(&mut self, effect: Effect) {
        let of = &effect.request.of;
        match &effect.stage {
            Stage::Pending | Stage::Approved(_) => {
                self.waiting_by_actor.entry(of.actor.clone()).or_default().insert(of.effect_ref);
                self.waiting.insert(of.effect_ref, effect);
            }
            Stage::Attempted
            | Stage::Settled(EffectReceipt { outcome: Outcome::Indeterminate, .. }) => {
                self.open.insert(of.effect_ref, effect);
            }
            Stage::Denied(_) | Stage::Lapsed(_) | Stage::Settled(_) | Stage::Reconciled(_) => {}
        }
    }
}

/// Whether an effect's executor is alive, or its report is not yet due.
fn is_running(effect: &Effect, facts: &dyn Facts) -> bool {
    let of = &effect.request.of;
    let in_host = |(seq, _): &(u64, EffectAttempt)| {
        facts.terminal(&of.actor).is_some_and(|host| host.commands.contains(seq))
    };
    effect.awaits_report(facts.now())
        || effect.stage == Stage::Attempted && facts.is_in_flight(of.effect_ref)
        || effect.attempt.as_ref().is_some_and(in_host)
}
