//! Effects as a person is shown them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stepin_host::protocol::Bytes;

use crate::ledger::{Ledger, Payloads, Story};
use crate::model::approval::{Class, Payload};
use crate::model::records::{Lapse, Outcome};
use crate::model::state::{Effect, Stage};
use crate::model::{Code, Digest, EffectRef, Name, Refusal, State};
use crate::orchestration::{Claim, Context, Performed};

/// A list does not parse a payload longer than this for its one line.
const SUMMARISED: u64 = 256 * 1024;

/// A request, for a list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RequestInfo {
    /// Its reference.
    #[serde(rename = "ref")]
    pub reference: EffectRef,
    /// The agent.
    pub actor: Name,
    /// The agent's own id for it.
    pub id: Name,
    /// The hash of its text, which an approval must name.
    pub display_hash: Digest,
    /// Its class.
    pub class: Class,
    /// One line of it, escaped. That omits and cuts, so approve nothing by it.
    pub summary: String,
    /// When it can no longer be approved or spent.
    pub expires_at: Timestamp,
    /// Whether a repair may have set aside an earlier run under this id.
    pub may_have_run: bool,
    /// Whether a seat has dissented or abstained, on it or on the same from its agent.
    pub contested: bool,
    /// Those seats, for as long as its agent is listed.
    pub objectors: Vec<Name>,
}

/// How far an effect has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EffectState {
    /// It awaits a decision.
    Pending,
    /// It is approved and unspent.
    Approved,
    /// A person denied it.
    Denied,
    /// Its time ran out with no attempt.
    Expired,
    /// A freeze or repair took it away with no attempt.
    Voided,
    /// Its worker was removed or replaced, with no attempt.
    Withdrawn,
    /// Its executor is alive, or its report is not yet due.
    Running,
    /// It was carried out.
    Applied,
    /// It was approved, but could not be begun.
    Refused,
    /// Its outcome is unknown, and awaits a person's finding.
    Indeterminate,
    /// A person has made a finding.
    Reconciled,
}

display_as_stored!(EffectState);

/// All that is known of one effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shown {
    /// Its request.
    pub request: RequestInfo,
    /// How far it has come.
    pub state: EffectState,
    /// Names it as it stands, for a finding.
    pub snapshot: Digest,
    /// What the agent says about it. That is the agent's text, and no part of what is approved.
    pub claim: Claim,
    /// A person's reason for a denial or a finding.
    pub reason: Option<String>,
    /// What was measured, if it has an outcome.
    pub result: Option<Performed>,
    /// Its records.
    pub story: Story,
    payload: Option<Bytes>,
}

impl Shown {
    /// Its payload. It is refused if that has been deleted.
    pub fn payload(&self) -> Result<Payload, Refusal> {
        Ok(Payload::parse(&self.payload.as_ref().ok_or(Code::PayloadMissing)?.0)?)
    }

    /// The text that a person approves, checked against the request's display hash.
    pub fn text(&self) -> Result<String, Refusal> {
        let other = || {
            Refusal::new(
                Code::DisplayHashMismatch,
                "this version renders another text than the one that was recorded",
            )
        };
        Some(self.payload()?.text())
            .filter(|text| Digest::of(text.as_bytes()) == self.request.display_hash)
            .ok_or_else(other)
    }
}

impl Context {
    /// The requests that await a decision, oldest first.
    pub async fn pending(&self) -> Result<Vec<RequestInfo>, Refusal> {
        self.catch_up().await;
        let mut pending: Vec<Effect> =
            self.ledger.state(|state| state.effects.pending(self.now()).cloned().collect());
        pending.sort_by_key(|effect| effect.seq);
        self.read(move |ledger| Ok(pending.iter().map(|effect| info(effect, ledger)).collect()))
            .await
    }

    /// All that is known of one effect.
    pub async fn show(&self, reference: EffectRef) -> Result<Shown, Refusal> {
        self.catch_up().await;
        let story = self.story(reference).await?;
        let mut effect = story.effect().ok_or_else(|| {
            Refusal::new(Code::ReferenceUnknown, format!("{reference} is not an effect"))
        })?;
        let (in_host, now) = (self.runs_in_host(&effect).await, self.now());
        let live = self.ledger.state(|state| state.effects.live(reference).cloned());
        // A freeze that a crash cut short, or a repair, has voided it without a record of its own.
        let voided = live.is_none();
        // The state knows what its story does not: a clock that was set, and an objection to its twin.
        if let Some(live) = live.filter(|live| live.stage == effect.stage) {
            effect = live;
        }
        let state = match &effect.stage {
            Stage::Pending | Stage::Approved(_) if effect.has_expired(now) => EffectState::Expired,
            Stage::Pending | Stage::Approved(_)
                if voided && self.story(reference).await? == story =>
            {
                EffectState::Voided
            }
            Stage::Pending => EffectState::Pending,
            Stage::Approved(_) => EffectState::Approved,
            Stage::Denied(_) => EffectState::Denied,
            Stage::Lapsed(Lapse::Expired) => EffectState::Expired,
            Stage::Lapsed(Lapse::Voided) => EffectState::Voided,
            Stage::Lapsed(Lapse::Withdrawn) => EffectState::Withdrawn,
            Stage::Reconciled(_) => EffectState::Reconciled,
            Stage::Settled(receipt) if receipt.outcome == Outcome::Applied => EffectState::Applied,
            Stage::Settled(receipt) if receipt.outcome == Outcome::Refused => EffectState::Refused,
            _ if story.in_flight || in_host || effect.awaits_report(now) => EffectState::Running,
            Stage::Attempted | Stage::Overdue | Stage::Settled(_) => EffectState::Indeterminate,
        };
        let reason = match &effect.stage {
            Stage::Denied(reason) => self.text(*reason).await,
            Stage::Reconciled(finding) => self.text(Some(finding.reason_hash)).await,
            _ => None,
        };
        let claim = self
            .text(effect.request.claim_hash)
            .await
            .and_then(|json| serde_json::from_str(&json).ok())
            .unwrap_or_default();
        self.read(move |ledger| {
            let result = if let Stage::Settled(receipt) = &effect.stage {
                Some(Performed::saved(receipt, ledger))
            } else {
                None
            };
            let payload = ledger.payloads().get(effect.request.payload_hash).ok();
            let request = info(&effect, ledger);
            let snapshot = effect.snapshot();
            Ok(Shown {
                request,
                state,
                snapshot,
                claim,
                reason,
                result,
                story,
                payload: payload.map(Bytes),
            })
        })
        .await
    }

    /// Asks the effect's host whether its command still runs. The next decision sees the answer
    /// too.
    pub(super) async fn runs_in_host(&self, effect: &Effect) -> bool {
        let Some(((seq, _), desk)) =
            effect.attempt.as_ref().zip(self.desks.get(&effect.request.of.actor))
        else {
            return false;
        };
        self.look_at(&desk).await;
        desk.facts().is_some_and(|host| host.commands.contains(seq))
    }
}

fn summary(hash: Digest, payloads: &Payloads) -> Option<String> {
    match payloads.length(hash)? {
        length if length > SUMMARISED => Some(format!("{} KiB", length >> 10)),
        _ => Some(Payload::parse(&payloads.get(hash).ok()?).ok()?.summary()),
    }
}

fn info(effect: &Effect, ledger: &Ledger) -> RequestInfo {
    let request = &effect.request;
    let summary = summary(request.payload_hash, ledger.payloads()).unwrap_or("deleted".into());
    let objectors =
        |state: &State| state.effects.objectors(&request.of.actor, request.payload_hash).cloned();
    let objectors = ledger.state(objectors).filter(|_| effect.contested).unwrap_or_default();
    RequestInfo {
        reference: request.of.effect_ref,
        actor: request.of.actor.clone(),
        id: request.of.invocation_id.clone(),
        display_hash: request.display_hash,
        class: request.class,
        summary,
        expires_at: request.expires_at,
        may_have_run: request.may_have_run,
        contested: effect.contested,
        objectors: objectors.into_iter().collect(),
    }
}
