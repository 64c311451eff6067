//! An agent's effects: asking, waiting for a decision, and carrying out at most once.
//!
//! Each pass of the loop is a bracket whose admit is [`Ask`]. It makes the request, or spends its
//! approval, or says where the id stands. The waiting happens between brackets.

mod answer;
mod carry;
mod command;
mod deciding;
mod http;
mod job;
mod report;
mod scopes;
mod shown;

use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::mpsc;

pub use self::answer::{EffectAnswer, MAX_SAVED_OUTPUT, Performed, Progress};
use self::carry::{Carried, Carry};
pub use self::deciding::Findings;
pub(super) use self::job::MAX_WORDS;
use self::job::Unstored;
pub use self::job::{Claim, Exec, Http, Job, Proposal};
pub use self::report::Account;
pub use self::shown::{EffectState, RequestInfo, Shown};
use super::{Context, Notice, bracket};
use crate::model::approval::{Payload, PayloadError};
use crate::model::effects::{Ask, Draft, Stage, Standing, Stored};
use crate::model::records::{EffectReconciliation, Lapse};
use crate::model::view::agent_view;
use crate::model::{Code, Digest, Name, Ref, RefKind, Refusal, State};

impl From<PayloadError> for Refusal {
    fn from(error: PayloadError) -> Self {
        Self::new(
            if error == PayloadError::TooLarge {
                Code::InputTooLarge
            } else {
                Code::PayloadInvalid
            },
            error.to_string(),
        )
    }
}

impl Context {
    /// Asks for `job`, waits for a decision, and carries it out at most once.
    pub async fn effect(
        self: &Arc<Self>,
        actor: &Name,
        job: Job,
        progress: Option<mpsc::Sender<Progress>>,
    ) -> Result<EffectAnswer, Refusal> {
        let prepare = move |ledger: &crate::ledger::Ledger| {
            // Space may have been freed since the disk was full, with nothing written to notice it.
            ledger.restore_reserve();
            job.prepare()
        };
        let ready = self.digest(prepare).await?;
        let draft = Draft {
            actor: actor.clone(),
            id: ready.id,
            executor: ready.action.executor(),
            class: ready.class,
            payload_hash: ready.hash,
            joins_by_payload: ready.joins_by_payload,
            expiry: self.validity.approval,
            report_time: self.validity.report,
        };
        let action = Arc::new(ready.action);
        let mut unstored = Some(Arc::new(ready.unstored));
        let mut joined = None;
        let mut stored = None;
        // A command that an earlier runtime began may have ended since its host was last asked.
        if let Some(desk) = self
            .desks
            .get(actor)
            .filter(|desk| desk.facts().is_some_and(|host| !host.commands.is_empty()))
        {
            self.look_at(&desk).await;
        }
        loop {
            let grants = self.ledger.state(|state| scopes::candidates(state, &draft));
            let covering = self.covering(&grants, draft.payload_hash, unstored.clone()).await?;
            let (gate, is_stored) = stored.take().unzip();
            let ask = Ask {
                draft: draft.clone(),
                fresh: self.mint(RefKind::Effect),
                stored: is_stored,
                joined,
                covering: covering.clone(),
            };
            let carry = Carry { action: action.clone(), progress: progress.clone(), gate };
            let lost = || {
                Refusal::new(
                    Code::ParticipantIndeterminate,
                    "the runtime stopped or failed before it knew what became of the effect",
                )
            };
            let standing = match bracket::run(self, ask, carry).await?.ok_or_else(lost)? {
                Carried::Out(answer) => return Ok(answer),
                Carried::Nothing(standing) => standing,
            };
            match standing {
                Standing::Unstored => {
                    let gate = self.payload_gate.clone().read_owned().await;
                    stored = Some((gate, self.store(unstored.clone().ok_or_else(lost)?).await?));
                }
                Standing::Waiting { reference, is_new } => {
                    // The payload is read again if it is needed, so that a long wait holds no copy.
                    (unstored, joined) = (None, Some(reference));
                    if is_new {
                        self.notify(Notice::Request { actor: actor.clone(), reference });
                    }
                    let _ = progress.as_ref().map(|progress| progress.try_send(Progress::Waiting));
                    self.await_change(reference, &draft, &grants, &covering).await?;
                }
                Standing::Denied(reason) => {
                    let reason = self
                        .text(reason)
                        .await
                        .map(|reason| format!(": {reason}"))
                        .unwrap_or_default();
                    return Err(Refusal::new(
                        Code::ApprovalDenied,
                        format!("a person denied the request{reason}"),
                    ));
                }
                Standing::Lapsed(Lapse::Expired) => return Err(Code::ApprovalExpired.into()),
                Standing::Lapsed(Lapse::Voided) => return Err(Code::ApprovalVoided.into()),
                Standing::Saved(receipt) => {
                    return self
                        .read(move |ledger| {
                            Ok(EffectAnswer::Done(Performed::saved(&receipt, ledger)))
                        })
                        .await;
                }
                Standing::Reconciled(finding) => return self.reconciled(finding).await,
            }
        }
    }

    /// Runs `work` where it may block. Parsing a payload can take far more memory than the payload,
    /// so only a few do so at once.
    pub(super) async fn digest<T: Send + 'static>(
        &self,
        work: impl FnOnce(&crate::ledger::Ledger) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let turn = self.parsers.clone().acquire_owned().await;
        self.read(move |ledger| (turn, work(ledger)).1).await
    }

    /// A person's stored words, unless they have been deleted.
    pub(super) async fn text(&self, hash: Option<Digest>) -> Option<String> {
        let hash = hash?;
        String::from_utf8(self.read(move |ledger| ledger.payloads().get(hash)).await.ok()?).ok()
    }

    async fn store(&self, parts: Arc<Unstored>) -> Result<Stored, Refusal> {
        self.digest(move |ledger| {
            let Unstored { canonical, claim } = &*parts;
            let display_hash = Payload::parse(canonical)?.display_hash();
            ledger.put_for_agent(canonical)?;
            Ok(Stored {
                display_hash,
                claim_hash: claim.as_ref().map(|claim| ledger.put_for_agent(claim)).transpose()?,
            })
        })
        .await
    }

    /// Waits until asking again could give another answer.
    async fn await_change(
        &self,
        reference: Ref,
        draft: &Draft,
        grants: &[(Name, Digest)],
        covering: &[Name],
    ) -> Result<(), Refusal> {
        let still_waits = |state: &State| {
            let effect = state.effects.waiting_for(reference)?;
            let now = Timestamp::now();
            let unchanged = effect.stage == Stage::Pending
                && state.authority.allows(effect, covering, now).is_none()
                && scopes::candidates(state, draft).iter().all(|grant| grants.contains(grant));
            let left = effect.request.expires_at.duration_since(now).try_into().ok();
            left.filter(|_| unchanged).map(|left| (state.seq, left))
        };
        while let Some((seq, left)) = self.ledger.state(still_waits) {
            let grown = self.grown_past(seq, Some(&draft.actor));
            tokio::time::timeout(left, grown).await.unwrap_or(Ok(()))?;
        }
        Ok(())
    }

    async fn reconciled(&self, finding: EffectReconciliation) -> Result<EffectAnswer, Refusal> {
        let story = self.story(finding.of.effect_ref).await?;
        let record = story.records.iter().find(|record| {
            matches!(*record.body, crate::model::records::Body::EffectReconciliation(_))
        });
        let record = agent_view(record.ok_or(Code::ParticipantUnavailable)?);
        Ok(EffectAnswer::Reconciled {
            finding: finding.finding,
            reason: self.text(Some(finding.reason_hash)).await,
            record,
        })
    }
}
