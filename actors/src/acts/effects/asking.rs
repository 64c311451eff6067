//! One call for an effect, from its request to its answer.
//!
//! Each pass of the loop is a bracket whose admit is [`RequestEffect`]. That makes the request, or
//! spends its approval, or says where the id stands. The waiting happens between brackets.

use std::sync::Arc;
use std::time::Duration;

use stepin_host::protocol::{Ask, Confinement, Destination, Stream};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::timeout;

use super::answer::{EffectAnswer, Progress};
use super::carry::{Carried, Carry};
use super::connection::Connection;
use super::http::Consent;
use super::ready::{Action, AnyEffect, Ready, Unstored};
use super::resolution::Resolved;
use super::withdrawal::Withdrawal;
use crate::acts::Brackets;
use crate::acts::grants::{candidates, covering};
use crate::acts::projects::Projects;
use crate::model::commands::{Draft, RequestEffect, Standing, Stored};
use crate::model::records::{Body, EffectReconciliation, Lapse};
use crate::model::state::{Phase, Stage};
use crate::model::view::agent_view;
use crate::model::{AgentId, Code, Digest, EffectRef, GrantRef, Name, Refusal, State};
use crate::otp::Work;
use crate::participants::shared_ledger::PayloadHold;
use crate::participants::workers::WorkerHandle;
use crate::participants::{Coordinator, Deadlines, SharedLedger, WorkerList};
use crate::views::{Performed, Stories};

/// The first version of a host that takes [`Ask::CloseOutput`].
const CLOSES_OUTPUT: u32 = 2;

/// A parsed payload can take far more memory than its bytes, so only a few exist at once.
pub(crate) const PARSERS: usize = 4;

/// How long an agent's requests hold good.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Validity {
    /// From a request until it can no longer be approved or spent.
    pub approval: Duration,
    /// From letting an agent go ahead until its report is due.
    pub report: Duration,
}

impl Default for Validity {
    fn default() -> Self {
        Self { approval: Duration::from_mins(15), report: Duration::from_hours(1) }
    }
}

/// Takes agents' requests for effects, and their reports.
pub struct EffectRunner {
    pub(crate) brackets: Arc<Brackets>,
    pub(crate) coordinator: Arc<Coordinator>,
    pub(crate) stories: Arc<Stories>,
    pub(crate) projects: Arc<Projects>,
    pub(crate) workers: WorkerList,
    pub(crate) ledger: SharedLedger,
    pub(crate) work: Work,
    pub(crate) deadlines: Deadlines,
    pub(crate) validity: Validity,
    /// Has [`PARSERS`] permits.
    pub(crate) parsers: Arc<Semaphore>,
}

impl EffectRunner {
    /// Asks for `effect`, waits for a decision, and carries it out at most once.
    pub async fn ask(
        &self,
        agent: &AgentId,
        effect: AnyEffect,
        progress: Option<mpsc::Sender<Progress>>,
    ) -> Result<EffectAnswer, Refusal> {
        let ready = self.prepare(&agent.name, effect).await?;
        let worker =
            self.workers.get(&agent.name).filter(|it| it.launch.confinement != Confinement::None);
        let (Some(worker), Action::Http(_)) = (worker, &ready.action) else {
            return self.see_through(agent, ready, progress, None).await;
        };
        let (consent, mut asked) = mpsc::channel::<(_, oneshot::Sender<_>)>(1);
        let decide = async {
            if let Some((destination, answer)) = asked.recv().await {
                let _ =
                    answer.send(self.allow_address(&worker, destination, progress.clone()).await);
            }
            std::future::pending().await
        };
        tokio::select! {
            answer = self.see_through(agent, ready, progress.clone(), Some(consent)) => answer,
            never = decide => never,
        }
    }

    /// A request for `destination`, which knows whether the worker's terms or the settings allow
    /// it.
    pub(crate) async fn connection(
        &self,
        worker: &WorkerHandle,
        id: String,
        destination: Destination,
    ) -> Result<Connection, Refusal> {
        let recipe = self.ledger.recipe(&worker.launch).await?;
        let settings =
            self.projects.of_project(recipe.project.unwrap_or_default().as_path().into()).await?;
        Ok(Connection::new(id, destination, &recipe.terms.unwrap_or_default(), &settings.terms()))
    }

    /// Asks whether an HTTP request may go to the local address that its host has turned out to
    /// have.
    async fn allow_address(
        &self,
        worker: &WorkerHandle,
        destination: Destination,
        progress: Option<mpsc::Sender<Progress>>,
    ) -> Result<(), Refusal> {
        let id = format!("net-{:016x}", crate::entropy());
        let connection =
            Connection { pass: None, ..self.connection(worker, id, destination).await? };
        self.see_through(&worker.launch.agent(), Ready::connection(connection)?, progress, None)
            .await
            .map(drop)
    }

    async fn see_through(
        &self,
        agent: &AgentId,
        ready: Ready,
        progress: Option<mpsc::Sender<Progress>>,
        consent: Option<Consent>,
    ) -> Result<EffectAnswer, Refusal> {
        let draft = Draft {
            agent: agent.clone(),
            id: ready.id,
            executor: ready.action.executor(),
            class: ready.class,
            payload_hash: ready.hash,
            asked: ready.asked,
            text_version: ready.text_version,
            standing: ready.standing,
            joins_by_payload: ready.joins_by_payload,
            tool_call: ready.tool_call,
            expiry: self.validity.approval,
            report_time: self.validity.report,
        };
        let (action, subject) = (Arc::new(ready.action), Arc::new(ready.subject));
        let mut unstored = Some(ready.unstored);
        let (mut stored, mut joined) = (None, None);
        let _withdrawal = draft.tool_call.then(|| Withdrawal {
            coordinator: self.coordinator.clone(),
            ledger: self.ledger.clone(),
            agent: agent.clone(),
            id: draft.id.clone(),
        });
        loop {
            let grants = self.ledger.state(|state| candidates(state, &draft, self.ledger.now()));
            let covering = covering(&self.ledger, &grants, &subject).await?;
            let (new_payloads, is_stored) = stored.take().unzip();
            let request = RequestEffect {
                draft: draft.clone(),
                fresh: EffectRef::mint(self.ledger.head(), crate::entropy()),
                stored: is_stored,
                joined: joined.clone(),
                covering: covering.clone(),
            };
            let carry = Carry {
                agent: agent.clone(),
                action: action.clone(),
                progress: progress.clone(),
                consent: consent.clone(),
                new_payloads,
                workers: self.workers.clone(),
                ledger: self.ledger.clone(),
                deadlines: self.deadlines,
            };
            let standing = match self.brackets.run(request, None, carry).await?.ok_or_else(lost)? {
                Carried::Out(answer) => return Ok(answer),
                Carried::Nothing(standing) => standing,
            };
            match standing {
                Standing::Unstored => {
                    stored = Some(self.store(agent, unstored.take().ok_or_else(lost)?).await?);
                }
                Standing::Waiting(of) => {
                    let reference = of.effect_ref;
                    // A long wait holds no copy of the payload.
                    (unstored, joined) = (None, Some(of));
                    let _ = progress.as_ref().map(|progress| progress.try_send(Progress::Waiting));
                    self.await_change(reference, &draft, &grants, &covering).await?;
                }
                Standing::Denied(reason) => return Err(denied(self.ledger.text(reason).await)),
                Standing::Lapsed(Lapse::Expired) => return Err(Code::ApprovalExpired.into()),
                Standing::Lapsed(Lapse::Voided) => return Err(Code::ApprovalVoided.into()),
                Standing::Lapsed(Lapse::Withdrawn) => return Err(Code::RequestWithdrawn.into()),
                Standing::Saved(receipt) => {
                    let saved = self.ledger.read(move |it| Ok(Performed::saved(&receipt, it)));
                    return saved.await.map(EffectAnswer::Done);
                }
                Standing::Reconciled(finding) => return self.reconciled(finding).await,
            }
        }
    }

    /// Closes one output of the agent's running command, since nobody reads it any more. Says
    /// whether its host was asked to.
    pub async fn close_output(&self, actor: &Name, id: &Name, stream: Stream) -> bool {
        let seq = self.ledger.state(|state| {
            let mut attempts = state.effects.open().filter_map(|effect| effect.attempt.as_ref());
            let its = attempts.find(|(_, it)| it.of.actor == *actor && it.of.invocation_id == *id);
            its.map(|(seq, _)| *seq)
        });
        let Some((seq, worker)) = seq.zip(self.workers.get(actor)) else { return false };
        let (version, ask) = (worker.status().version(), Ask::CloseOutput(seq, stream));
        version >= Some(CLOSES_OUTPUT)
            && matches!(worker.send(self.deadlines.participant, ask, None).await, Ok(Ok(_)))
    }

    /// Checks an effect, and brings up to date what its decision will look at.
    async fn prepare(&self, actor: &Name, effect: AnyEffect) -> Result<Ready, Refusal> {
        let worker = self.workers.get(actor);
        if let Some(worker) = &worker {
            let phase = self.ledger.state(|state| state.workers.get(actor).map(|it| it.phase));
            if phase == Some(Phase::Starting) {
                // A worker has authority only once its start is on record.
                worker.until(self.deadlines.participant, |status| status.offered).await;
            }
            // A command that an earlier runtime began may have ended since its host was last asked.
            if worker.status().facts().is_some_and(|host| !host.commands.is_empty()) {
                worker.glance().await;
            }
        }
        let check: Box<dyn FnOnce() -> _ + Send> = match effect {
            AnyEffect::Exec(exec) => {
                let command =
                    Resolved::find(exec, worker.as_ref(), &self.ledger, &self.deadlines).await?;
                Box::new(|| Ready::command(command))
            }
            AnyEffect::Http(http) => Box::new(|| Ready::http(http)),
            AnyEffect::Proposal(proposal) => Box::new(|| Ready::proposal(proposal, None)),
            AnyEffect::Own(own) => Box::new(|| Ready::proposal(own.proposal, Some(own.performer))),
            AnyEffect::Connection(connection) => Box::new(|| Ready::connection(connection)),
        };
        let turn = self.parsers.clone().acquire_owned().await;
        let ready = self.ledger.read(move |ledger| {
            let _turn = turn;
            // Space may have been freed since the disk was full, with nothing written to notice it.
            ledger.restore_reserve();
            check()
        });
        ready.await
    }

    async fn store(
        &self,
        agent: &AgentId,
        Unstored { canonical, display_hash, claim }: Unstored,
    ) -> Result<(PayloadHold, Stored), Refusal> {
        let payloads = self.ledger.hold_payloads().await;
        payloads.put_for_agent(agent, canonical).await?;
        let claim_hash = match claim {
            Some(claim) => Some(payloads.put_for_agent(agent, claim).await?),
            None => None,
        };
        Ok((payloads, Stored { display_hash, claim_hash }))
    }

    /// Waits until asking again could give another answer.
    async fn await_change(
        &self,
        reference: EffectRef,
        draft: &Draft,
        grants: &[(GrantRef, Digest)],
        covering: &[GrantRef],
    ) -> Result<(), Refusal> {
        let time_left = |state: &State| {
            let (effect, now) = (state.effects.waiting_for(reference)?, self.ledger.now());
            let unchanged = effect.stage == Stage::Pending
                && state.authority.allows(effect, (covering, None), now).is_none()
                && candidates(state, draft, now).iter().all(|grant| grants.contains(grant));
            effect.request.expires_at.duration_since(now).try_into().ok().filter(|_| unchanged)
        };
        let mut records = self.ledger.watch(Some(&draft.agent.name));
        while let Some(left) = self.ledger.state(time_left) {
            let _ = self.work.until_halted(timeout(left, records.changed())).await?;
        }
        Ok(())
    }

    async fn reconciled(&self, finding: EffectReconciliation) -> Result<EffectAnswer, Refusal> {
        let story = self.stories.get(finding.of.effect_ref.into()).await?;
        let mut records = story.records.iter();
        let record = records.find(|record| matches!(*record.body, Body::EffectReconciliation(_)));
        Ok(EffectAnswer::Reconciled {
            record: agent_view(record.ok_or(Code::ParticipantUnavailable)?),
            finding: finding.finding,
            reason: self.ledger.text(Some(finding.reason_hash)).await,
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
