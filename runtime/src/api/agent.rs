//! What an agent can do.

use std::sync::Arc;

use stepin_actors::model::Side;
use stepin_actors::model::view::agent_view;
use stepin_actors::orchestration::Context;

use crate::{AgentRecord, Name, Page, Query, Refusal, Tail};

/// One agent's handle. It reaches nothing of any other agent's, and nothing that is a person's.
#[derive(Clone)]
pub struct Agent {
    context: Arc<Context>,
    name: Name,
}

impl Agent {
    pub(crate) fn new(context: Arc<Context>, name: Name) -> Self {
        Self { context, name }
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
        Tail::new(self.context.clone(), query, move |query| {
            let agent = agent.clone();
            Box::pin(async move { agent.page(side, query).await })
        })
    }
}
