//! An agent's effects: asking, waiting for a decision, and carrying out at most once.
//!
//! Each pass of the loop is a bracket whose admit is [`RequestEffect`]. It makes the request, or spends its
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

use tokio::sync::mpsc;

pub use self::answer::{EffectAnswer, MAX_SAVED_OUTPUT, Performed, Progress};
use self::carry::{Carried, Carry};
pub use self::deciding::Findings;
pub(super) use self::job::MAX_WORDS;
pub use self::job::{Claim, Exec, Http, Job, Proposal};
use self::job::{Ready, Unstored};
pub use self::report::Account;
pub use self::shown::{EffectState, RequestInfo, Shown};
use super::{Context, Notice, bracket};
use crate::model::approval::PayloadError;
use crate::model::commands::{Draft, RequestEffect, Standing, Stored};
use crate::model::records::{Body, EffectReconciliation, Lapse};
use crate::model::state::{Phase, Stage};
use crate::model::view::agent_view;
use crate::model::{AgentId, Code, Digest, EffectRef, GrantRef, Name, Refusal, State};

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
        agent: &AgentId,
        job: Job,
        progress: Option<mpsc::Sender<Progress>>,
    ) -> Result<EffectAnswer, Refusal> {
        let ready = self.prepare(&agent.name, job).await?;
        let draft = Draft {
            agent: agent.clone(),
            id: ready.id,
            executor: ready.action.executor(),
            class: ready.class,
            payload_hash: ready.hash,
            joins_by_payload: ready.joins_by_payload,
            expiry: self.validity.approval,
            report_time: self.validity.report,
        };
        let (action, subject) = (Arc::new(ready.action), Arc::new(ready.subject));
        let mut unstored = Some(ready.unstored);
        let (mut stored, mut joined) = (None, None);
        loop {
            let grants = self.ledger.state(|state| scopes::candidates(state, &draft, self.now()));
            let covering = self.covering(&grants, &subject).await?;
            let (gate, is_stored) = stored.take().unzip();
            let ask = RequestEffect {
                draft: draft.clone(),
                fresh: self.mint(EffectRef::mint),
                stored: is_stored,
                joined: joined.clone(),
                covering: covering.clone(),
            };
            let carry = Carry {
                agent: agent.clone(),
                action: action.clone(),
                progress: progress.clone(),
                gate,
            };
            let standing = match bracket::run(self, ask, carry).await?.ok_or_else(lost)? {
                Carried::Out(answer) => return Ok(answer),
                Carried::Nothing(standing) => standing,
            };
            match standing {
                Standing::Unstored => {
                    let gate = self.payload_gate.clone().read_owned().await;
                    stored = Some((
                        gate,
                        self.store(agent.clone(), unstored.take().ok_or_else(lost)?).await?,
                    ));
                }
                Standing::Waiting { of, is_new } => {
                    let reference = of.effect_ref;
                    // A long wait holds no copy of the payload.
                    (unstored, joined) = (None, Some(of));
                    if is_new {
                        self.notify(Notice::Request { actor: agent.name.clone(), reference });
                    }
                    let _ = progress.as_ref().map(|progress| progress.try_send(Progress::Waiting));
                    self.await_change(reference, &draft, &grants, &covering).await?;
                }
                Standing::Denied(reason) => return Err(denied(self.text(reason).await)),
                Standing::Lapsed(Lapse::Expired) => return Err(Code::ApprovalExpired.into()),
                Standing::Lapsed(Lapse::Voided) => return Err(Code::ApprovalVoided.into()),
                Standing::Lapsed(Lapse::Withdrawn) => return Err(Code::RequestWithdrawn.into()),
                Standing::Saved(receipt) => {
                    let saved = self.read(move |ledger| Ok(Performed::saved(&receipt, ledger)));
                    return saved.await.map(EffectAnswer::Done);
                }
                Standing::Reconciled(finding) => return self.reconciled(finding).await,
            }
        }
    }

    /// Checks a job, and brings up to date what its decision will look at.
    async fn prepare(&self, actor: &Name, job: Job) -> Result<Ready, Refusal> {
        // A parsed payload can take far more memory than its bytes, so only a few exist at once.
        let turn = self.parsers.clone().acquire_owned().await;
        let ready = self.read(move |ledger| {
            let _turn = turn;
            // Space may have been freed since the disk was full, with nothing written to notice it.
            ledger.restore_reserve();
            job.prepare()
        });
        let ready = ready.await?;
        let Some(desk) = self.desks.get(actor) else { return Ok(ready) };
        if self
            .ledger
            .state(|state| state.workers.get(actor).is_some_and(|it| it.phase == Phase::Starting))
        {
            // A worker has authority only once its start is on record.
            desk.sees(self.deadlines.participant, |sight| sight.reported).await;
        }
        // A command that an earlier runtime began may have ended since its host was last asked.
        if desk.facts().is_some_and(|host| !host.commands.is_empty()) {
            self.look_at(&desk).await;
        }
        Ok(ready)
    }

    /// A person's stored words, unless they have been deleted.
    pub(super) async fn text(&self, hash: Option<Digest>) -> Option<String> {
        let hash = hash?;
        String::from_utf8(self.read(move |ledger| ledger.payloads().get(hash)).await.ok()?).ok()
    }

    async fn store(
        &self,
        agent: AgentId,
        Unstored { canonical, display_hash, claim }: Unstored,
    ) -> Result<Stored, Refusal> {
        self.read(move |ledger| {
            ledger.put_for_agent(&agent, &canonical)?;
            let claim_hash = claim.map(|claim| ledger.put_for_agent(&agent, &claim)).transpose()?;
            Ok(Stored { display_hash, claim_hash })
        })
        .await
    }

    /// Waits until asking again could give another answer.
    async fn await_change(
        &self,
        reference: EffectRef,
        draft: &Draft,
        grants: &[(GrantRef, Digest)],
        covering: &[GrantRef],
    ) -> Result<(), Refusal> {
        let still_waits = |state: &State| {
            let effect = state.effects.waiting_for(reference)?;
            let now = self.now();
            let unchanged = effect.stage == Stage::Pending
                && state.authority.allows(effect, covering, now).is_none()
                && scopes::candidates(state, draft, now).iter().all(|grant| grants.contains(grant));
            let left = effect.request.expires_at.duration_since(now).try_into().ok();
            left.filter(|_| unchanged).map(|left| (state.seq, left))
        };
        while let Some((seq, left)) = self.ledger.state(still_waits) {
            let grown = self.grown_past(seq, Some(&draft.agent.name));
            tokio::time::timeout(left, grown).await.unwrap_or(Ok(()))?;
        }
        Ok(())
    }

    async fn reconciled(&self, finding: EffectReconciliation) -> Result<EffectAnswer, Refusal> {
        let story = self.story(finding.of.effect_ref).await?;
        let record = story
            .records
            .iter()
            .find(|record| matches!(*record.body, Body::EffectReconciliation(_)));
        let record = agent_view(record.ok_or(Code::ParticipantUnavailable)?);
        Ok(EffectAnswer::Reconciled {
            finding: finding.finding,
            reason: self.text(Some(finding.reason_hash)).await,
            record,
        })
    }
}

fn lost() -> Refusal {
    let message = "the runtime stopped or failed before it knew what became of the effect";
    Refusal::new(Code::ParticipantIndeterminate, message)
}

fn denied(reason: Option<String>) -> Refusal {
    let reason = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
    Refusal::new(Code::ApprovalDenied, format!("a person denied the request{reason}"))
}
