//! One effect, as its records tell of it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::records::{
    Body, ClockChanged, Decider, EffectAttempt, EffectLapse, EffectReceipt, EffectReconciliation,
    EffectRecord, EffectRequest, Lapse, Ruling, Stance,
};
use crate::model::{Digest, Name, Recalled};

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
    /// The other votes on it.
    pub objections: Vec<(Name, Stance)>,
    /// Whether a seat has dissented or abstained, on it or on the same from its agent.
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
    /// It has an attempt and no outcome, and the time for its agent's report has run out.
    Overdue,
    /// It has this outcome.
    Settled(EffectReceipt),
    /// A person has made this finding.
    Reconciled(EffectReconciliation),
}

impl Effect {
    /// The effect that a story tells of, given each record with its `seq`.
    pub fn of(story: &Recalled) -> Option<Self> {
        let ((seq, request), rest) = story.split_first()?;
        let Body::EffectRequest(request) = &**request else { return None };
        let mut effect = Self::begin(*seq, request);
        for (seq, body) in rest {
            effect.advance(*seq, body.of_effect()?);
        }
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
            && self.deadline().map_or(self.request.tool_call, |due| now < due)
    }

    /// Whether its outcome will never be known, and no person has made a finding.
    pub fn is_unknown(&self) -> bool {
        match &self.stage {
            Stage::Settled(receipt) => receipt.is_unknown(),
            stage => *stage == Stage::Overdue,
        }
    }

    /// When it expires, or its report is due.
    pub(super) fn deadline(&self) -> Option<Timestamp> {
        match &self.stage {
            Stage::Pending | Stage::Approved(_) => Some(self.request.expires_at),
            Stage::Attempted => self.attempt.as_ref()?.1.report_due,
            _ => None,
        }
    }

    pub(super) fn follow_clock(&mut self, changed: &ClockChanged) {
        let report_due = self.attempt.as_mut().and_then(|(_, attempt)| attempt.report_due.as_mut());
        let deadline = report_due.unwrap_or(&mut self.request.expires_at);
        *deadline = changed.moved(*deadline);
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

    pub(in crate::model) fn begin(seq: u64, request: &EffectRequest) -> Self {
        let (attempt, approvals, objections, late_report) = Default::default();
        Self {
            seq,
            request: request.clone(),
            stage: Stage::Pending,
            attempt,
            approvals,
            objections,
            contested: request.contested,
            late_report,
            records: 1,
        }
    }

    pub(in crate::model) fn advance(&mut self, seq: u64, record: EffectRecord<'_>) {
        self.records += 1;
        match record {
            EffectRecord::Decision(decided) => match (decided.decision, &decided.decided_by) {
                (Ruling::Denied, _) => self.stage = Stage::Denied(decided.reason_hash),
                (Ruling::Approved, person @ Decider::Person { .. }) => {
                    self.stage = Stage::Approved(person.clone());
                }
                // A grant or a quorum decides only together with the attempt. If a crash comes
                // between the two, it must still hold when it is asked again.
                (Ruling::Approved, _) => {}
            },
            EffectRecord::Vote(vote) if vote.verdict == Stance::Approve => {
                self.approvals.insert(vote.seat.clone(), vote.authority_epoch);
            }
            EffectRecord::Vote(vote) => {
                self.objections.push((vote.seat.clone(), vote.verdict));
                self.contested = true;
            }
            EffectRecord::Lapse(lapse) => self.stage = Stage::Lapsed(lapse.why),
            EffectRecord::Attempt(attempt) => {
                (self.stage, self.attempt) = (Stage::Attempted, Some((seq, attempt.clone())));
            }
            EffectRecord::Receipt(receipt) => self.stage = Stage::Settled(receipt.clone()),
            EffectRecord::Overdue(_) => self.stage = Stage::Overdue,
            EffectRecord::Observation(late) => self.late_report = Some(Box::new(late.clone())),
            EffectRecord::Reconciliation(finding) => {
                self.stage = Stage::Reconciled(finding.clone());
            }
            EffectRecord::Request(_) => {}
        }
    }
}
