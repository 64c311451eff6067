//! Agents' requests, for those who decide them.

use std::sync::Arc;

use stepin_host::protocol::Bytes;

use super::performed::Performed;
use super::shown::{EffectState, RequestInfo, Shown, ShownCall, of_class};
use super::stories::Stories;
use crate::ledger::{Ledger, Payloads};
use crate::model::approval::Class;
use crate::model::records::{Lapse, Outcome};
use crate::model::state::{Effect, Stage};
use crate::model::{CallRef, Code, Digest, EffectRef, Name, Refusal, State};
use crate::participants::{Coordinator, SharedLedger, WorkerList};

/// A list does not parse a payload longer than this for its one line.
const SUMMARISED: u64 = 256 * 1024;

/// Lists the requests that await a decision, and shows any effect in full.
pub struct Requests {
    pub(crate) ledger: SharedLedger,
    pub(crate) coordinator: Arc<Coordinator>,
    pub(crate) stories: Arc<Stories>,
    pub(crate) workers: WorkerList,
}

impl Requests {
    /// The requests that await a decision, oldest first.
    pub async fn pending(&self) -> Result<Vec<RequestInfo>, Refusal> {
        self.coordinator.catch_up().await;
        self.summarise(self.unsummarised(None)).await
    }

    /// The same from memory, for one agent or all, with the summaries left empty.
    pub(crate) fn unsummarised(&self, actor: Option<&Name>) -> Vec<(RequestInfo, Digest)> {
        let now = self.ledger.now();
        self.ledger.state(|state| {
            let mut pending: Vec<_> = match actor {
                Some(actor) => state.effects.waiting_of(actor).collect(),
                None => state.effects.waiting().collect(),
            };
            pending.retain(|effect| effect.is_pending(now));
            pending.sort_by_key(|effect| effect.seq);
            pending.into_iter().map(|it| (info(it, state), it.request.payload_hash)).collect()
        })
    }

    /// Reads the payload of each request that has no summary yet.
    pub(crate) async fn summarise(
        &self,
        requests: Vec<(RequestInfo, Digest)>,
    ) -> Result<Vec<RequestInfo>, Refusal> {
        if requests.is_empty() {
            return Ok(Vec::new());
        }
        let read = move |payloads: &Payloads| {
            let fill = |(info, hash): (RequestInfo, _)| RequestInfo {
                summary: summary(hash, info.class, payloads),
                ..info
            };
            requests.into_iter().map(fill).collect()
        };
        self.ledger.read(move |ledger| Ok(read(ledger.payloads()))).await
    }

    /// All that is known of one effect.
    pub async fn show(&self, reference: EffectRef) -> Result<Shown, Refusal> {
        self.coordinator.catch_up().await;
        let story = self.stories.get(reference.into()).await?;
        let mut effect = story.effect().ok_or_else(|| {
            Refusal::new(Code::ReferenceUnknown, format!("{reference} is not an effect"))
        })?;
        let (in_host, now) = (self.runs_in_host(&effect).await, self.ledger.now());
        let live = self.ledger.state(|state| state.effects.live(reference).cloned());
        // A freeze that a crash cut short, or a repair, has voided it without a record of its own.
        let voided = live.is_none();
        // The state knows what its story does not: a clock that was set, and an objection to its
        // twin.
        if let Some(live) = live.filter(|live| live.stage == effect.stage) {
            effect = live;
        }
        let state = match &effect.stage {
            Stage::Pending | Stage::Approved(_) if effect.has_expired(now) => EffectState::Expired,
            Stage::Pending | Stage::Approved(_)
                if voided && self.stories.get(reference.into()).await? == story =>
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
            Stage::Settled(receipt) if !receipt.is_unknown() => EffectState::Withdrawn,
            _ if story.in_flight || in_host || effect.awaits_report(now) => EffectState::Running,
            Stage::Attempted | Stage::Overdue | Stage::Settled(_) => EffectState::Indeterminate,
        };
        let reason = match &effect.stage {
            Stage::Denied(reason) => self.ledger.text(*reason).await,
            Stage::Reconciled(finding) => self.ledger.text(Some(finding.reason_hash)).await,
            _ => None,
        };
        let claim = self.ledger.text(effect.request.claim_hash).await;
        let claim = claim.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        let shown = self.ledger.read(move |ledger| {
            let result = match &effect.stage {
                Stage::Settled(receipt) => Some(Performed::saved(receipt, ledger)),
                _ => None,
            };
            let (payloads, hash) = (ledger.payloads(), effect.request.payload_hash);
            let request = ledger.state(|state| info(&effect, state));
            Ok(Shown {
                request: RequestInfo { summary: summary(hash, request.class, payloads), ..request },
                state,
                snapshot: effect.snapshot(),
                claim,
                reason,
                result,
                story,
                payload: payloads.get(hash).ok().map(Bytes),
                text_version: effect.request.text_version,
            })
        });
        shown.await
    }

    /// All that is known of one attested call.
    pub async fn show_call(&self, reference: CallRef) -> Result<ShownCall, Refusal> {
        let story = self.stories.get(reference.into()).await?;
        let read = move |ledger: &Ledger| {
            let read = |(hash, class)| Some((Bytes(ledger.payloads().get(hash).ok()?), class));
            Ok(ShownCall { payload: story.lead().body.asked().and_then(read), story })
        };
        self.ledger.read(read).await
    }

    /// Asks the effect's host whether its command still runs. The next decision sees the answer
    /// too.
    pub(crate) async fn runs_in_host(&self, effect: &Effect) -> bool {
        let worker = self.workers.get(&effect.request.of.actor);
        let Some(((seq, _), worker)) = effect.attempt.as_ref().zip(worker) else { return false };
        worker.glance().await;
        worker.status().facts().is_some_and(|host| host.commands.contains(seq))
    }
}

pub(super) fn summary(hash: Digest, class: Class, payloads: &Payloads) -> String {
    let read = || match payloads.length(hash)? {
        length if length > SUMMARISED => Some(format!("{} KiB", length >> 10)),
        _ => Some(of_class(&payloads.get(hash).ok()?, class).ok()?.summary()),
    };
    read().unwrap_or_else(|| "deleted".into())
}

/// All of a request's line but its summary, which takes the disk.
fn info(effect: &Effect, state: &State) -> RequestInfo {
    let request = &effect.request;
    let objectors = state.effects.objectors(&request.of.actor, request.payload_hash);
    RequestInfo {
        reference: request.of.effect_ref,
        actor: request.of.actor.clone(),
        id: request.of.invocation_id.clone(),
        display_hash: request.display_hash,
        class: request.class,
        summary: String::new(),
        expires_at: request.expires_at,
        may_have_run: request.may_have_run,
        contested: effect.contested,
        objectors: objectors.filter(|_| effect.contested).into_iter().flatten().cloned().collect(),
    }
}
