//! What an agent can do.

use std::sync::Arc;

use stepin_actors::model::view::agent_view;
use stepin_actors::model::{AgentId, Side};
use stepin_actors::orchestration::{Context, Job};
use tokio::sync::mpsc;

use crate::{
    Account, AgentRecord, Council, EffectAnswer, Exec, Http, Name, News, Page, Progress, Proposal,
    Query, Refusal, Reported, Tail, WorkerRef,
};

/// One agent's handle. It reaches nothing of any other agent's, and nothing that is a person's.
///
/// Each effect has an id of the agent's choosing, and runs at most once under it. Asking again is
/// always safe: it joins the wait, or gets the saved result, or is told why not.
///
/// Each call is that of the agent which has the handle's name when the call begins.
#[derive(Clone)]
pub struct Agent {
    context: Arc<Context>,
    name: Name,
    /// The one worker that it stands for, if it is not whichever has the name.
    worker_ref: Option<WorkerRef>,
    progress: Option<mpsc::Sender<Progress>>,
}

impl Agent {
    pub(crate) fn new(context: Arc<Context>, name: Name, worker_ref: Option<WorkerRef>) -> Self {
        Self { context, name, worker_ref, progress: None }
    }

    /// The agent's name.
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// A page of what people have done to this agent. Only the query's cursor and limit count.
    pub async fn inbox(&self, query: Query) -> Result<Page<AgentRecord>, Refusal> {
        self.page(Side::Intervention, query).await
    }

    /// [`Self::inbox`], and then each later record, in the same bytes.
    pub fn follow_inbox(&self, query: Query) -> Tail<AgentRecord> {
        self.follow(Side::Intervention, query)
    }

    /// A page of the records of this agent's own effects.
    pub async fn receipts(&self, query: Query) -> Result<Page<AgentRecord>, Refusal> {
        self.page(Side::Effect, query).await
    }

    /// [`Self::receipts`], and then each later record, in the same bytes.
    pub fn follow_receipts(&self, query: Query) -> Tail<AgentRecord> {
        self.follow(Side::Effect, query)
    }

    /// What this agent has not been told yet: typing, stops, freezes and unknown outcomes.
    pub async fn news(&self) -> Result<News, Refusal> {
        self.context.news(&self.name).await.map_err(Refusal::without_detail)
    }

    /// Asks to run a command, waits for a decision, and has its worker's host run it.
    pub async fn exec(&self, exec: Exec) -> Result<EffectAnswer, Refusal> {
        self.effect(Job::Exec(exec)).await
    }

    /// Asks to send an HTTP request, waits for a decision, and sends it with a
    /// [`Proof`](crate::Proof).
    pub async fn http(&self, http: Http) -> Result<EffectAnswer, Refusal> {
        self.effect(Job::Http(http)).await
    }

    /// Asks to carry an effect out itself. On [`EffectAnswer::GoAhead`] it may, and must then
    /// report.
    pub async fn request(&self, proposal: Proposal) -> Result<EffectAnswer, Refusal> {
        self.effect(Job::Request(proposal)).await
    }

    /// Says what became of an effect that it carried out itself.
    pub async fn report(&self, account: Account) -> Result<Reported, Refusal> {
        self.noted("report", self.context.report(&self.id(), account).await)
    }

    /// A handle whose effects tell `progress` how they go, and send it all their output. An effect
    /// waits for room there, as it would for a pipe.
    #[must_use]
    pub fn watched(&self, progress: mpsc::Sender<Progress>) -> Self {
        Self { progress: Some(progress), ..self.clone() }
    }

    /// The handle for a seat or sentinel that this agent holds the key of.
    pub fn council(&self) -> Council {
        Council::new(self.context.clone(), Some(self.name.clone()))
    }

    pub(crate) async fn effect(&self, job: Job) -> Result<EffectAnswer, Refusal> {
        let call = job.command();
        self.noted(call, self.context.effect(&self.id(), job, self.progress.clone()).await)
    }

    fn id(&self) -> AgentId {
        match &self.worker_ref {
            None => self.context.agent_named(&self.name),
            worker_ref => AgentId { name: self.name.clone(), worker_ref: worker_ref.clone() },
        }
    }

    fn noted<T>(&self, call: &str, result: Result<T, Refusal>) -> Result<T, Refusal> {
        result
            .inspect_err(|refusal| self.context.note_refusal(call, Some(&self.name), refusal))
            .map_err(Refusal::without_detail)
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub(crate) async fn page(
        &self,
        side: Side,
        query: Query,
    ) -> Result<Page<AgentRecord>, Refusal> {
        let name = self.name.clone();
        let page = self.context.read(move |ledger| {
            Ok(ledger.records_for(&name, side, &query)?.map(|r| agent_view(&r)))
        });
        page.await.map_err(Refusal::without_detail)
    }

    pub(crate) fn follow(&self, side: Side, query: Query) -> Tail<AgentRecord> {
        let agent = self.clone();
        Tail::new(self.context.clone(), Some(self.name.clone()), query, move |query| {
            let agent = agent.clone();
            Box::pin(async move { agent.page(side, query).await })
        })
    }
}
