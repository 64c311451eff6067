//! The handlers of an [`Agent`]'s requests.

use stepin_actors::acts::AnyEffect;
use stepin_actors::model::{Side, commands};

use crate::api::handles::Agent;
use crate::api::request::{Request, Topic};
use crate::api::requests::{
    AskExec, AskHttp, Attest, CloseOutput, FollowInbox, FollowReceipts, GiveAccount, ListInbox,
    ListReceipts, Propose, TakeNews, Withdraw,
};
use crate::{Refusal, Subscription};

impl Request for ListInbox {
    async fn handle(self, agent: &Agent) -> Result<Self::Reply, Refusal> {
        agent.world.inboxes.page(&agent.name, Side::Intervention, self.query).await
    }
}

impl Topic for FollowInbox {
    fn begin(self, agent: &Agent) -> Result<Subscription<Self::Reply>, Refusal> {
        Ok(agent.world.subscriptions.records_of(&agent.name, Side::Intervention, self.query))
    }

    fn resume_after(&mut self, page: &Self::Reply) {
        (self.query, _) = self.query.onward(page);
    }
}

impl Request for ListReceipts {
    async fn handle(self, agent: &Agent) -> Result<Self::Reply, Refusal> {
        agent.world.inboxes.page(&agent.name, Side::Effect, self.query).await
    }
}

impl Topic for FollowReceipts {
    fn begin(self, agent: &Agent) -> Result<Subscription<Self::Reply>, Refusal> {
        Ok(agent.world.subscriptions.records_of(&agent.name, Side::Effect, self.query))
    }

    fn resume_after(&mut self, page: &Self::Reply) {
        (self.query, _) = self.query.onward(page);
    }
}

impl Request for TakeNews {
    async fn handle(self, agent: &Agent) -> Result<Self::Reply, Refusal> {
        agent.world.inboxes.news(&agent.name).await
    }
}

impl Request for Attest {
    async fn handle(self, agent: &Agent) -> Result<Self::Reply, Refusal> {
        agent.world.attestations.attest(&agent.id(), self.attestation).await
    }
}

impl Request for AskExec {
    async fn handle(self, agent: &Agent) -> Result<Self::Reply, Refusal> {
        agent.ask(AnyEffect::Exec(self.exec)).await
    }
}

impl Request for CloseOutput {
    async fn handle(self, agent: &Agent) -> Result<Self::Reply, Refusal> {
        Ok(agent.world.effects.close_output(&agent.name, &self.id, self.stream).await)
    }
}

impl Request for AskHttp {
    async fn handle(self, agent: &Agent) -> Result<Self::Reply, Refusal> {
        agent.ask(AnyEffect::Http(self.http)).await
    }
}

impl Request for Propose {
    async fn handle(self, agent: &Agent) -> Result<Self::Reply, Refusal> {
        agent.ask(AnyEffect::Proposal(self.proposal)).await
    }
}

impl Request for Withdraw {
    async fn handle(self, agent: &Agent) -> Result<Self::Reply, Refusal> {
        agent.world.coordinator.commit(commands::Withdraw { agent: agent.id(), id: self.id }).await
    }
}

impl Request for GiveAccount {
    async fn handle(self, agent: &Agent) -> Result<Self::Reply, Refusal> {
        agent.world.effects.report(&agent.id(), self.account).await
    }
}
