//! Asking for effects and deciding them, for the topics that need some.

use std::time::Duration;

use stepin::records::{Finding, Mode};
use stepin::{
    Agent, Class, EffectAnswer, EffectRef, Findings, Granting, Proposal, Refusal, RequestInfo,
};
use tokio::task::JoinHandle;

use super::{Rig, eventually};

pub type Answered = Result<EffectAnswer, Refusal>;

/// An order for `item`, which the agent would place itself.
pub fn order(id: &str, item: &str) -> Proposal {
    Proposal::new(id, format!(r#"{{"order":"{item}"}}"#))
}

/// A command that the agent would run itself.
pub fn command(id: impl ToString, line: &str) -> Proposal {
    Proposal::new(id, serde_json::json!({ "command": line }).to_string())
}

/// A grant of `ls` to the buyer.
pub fn ls_for(duration: Duration) -> Granting {
    Granting::new(["buyer"], 10_000, duration).scope(Class::Command, "ls")
}

impl Rig {
    pub fn buyer(&self) -> Agent {
        self.world().agent("buyer").unwrap()
    }

    /// Lets the buyer run `ls` unasked.
    pub async fn grant_ls(&self, duration: Duration) {
        self.buyer();
        self.person
            .set_mode(Mode::Policy, self.person.authority().await.unwrap().epoch)
            .await
            .unwrap();
        self.person.grant(ls_for(duration)).await.unwrap();
    }

    /// Whether the buyer's `ls` goes ahead with no person. If not, its request is left pending.
    pub async fn lists_unasked(&self, id: &str) -> bool {
        let buyer = self.buyer();
        tokio::select! {
            answer = buyer.request(command(id, "ls")) => assert_eq!(answer, Ok(EffectAnswer::GoAhead)),
            _ = self.listed(id) => return false,
        }
        true
    }

    /// Waits until a request with this id is pending.
    pub async fn listed(&self, id: &str) -> RequestInfo {
        let is_it = |request: &RequestInfo| request.id.as_str() == id;
        eventually(async || self.person.pending().await.unwrap().into_iter().find(is_it)).await
    }

    /// Orders `item`, and leaves the request pending.
    pub async fn ordering(&self, id: &str, item: &str) -> (RequestInfo, JoinHandle<Answered>) {
        let (agent, proposal) = (self.buyer(), order(id, item));
        let call = tokio::spawn(async move { agent.request(proposal).await });
        (self.listed(id).await, call)
    }

    pub async fn allow(&self, request: &RequestInfo) {
        self.person.approve(request.reference, request.display_hash).await.unwrap();
    }

    /// Orders `item`, and has that approved and spent.
    pub async fn ordered(&self, id: &str, item: &str) -> EffectRef {
        let (request, call) = self.ordering(id, item).await;
        self.allow(&request).await;
        assert_eq!(call.await.unwrap(), Ok(EffectAnswer::GoAhead));
        request.reference
    }

    /// A finding about the effect as it stands.
    pub async fn findings(&self, reference: EffectRef) -> Findings {
        let snapshot = self.person.show(reference).await.unwrap().snapshot;
        let reason = "the shop lists it".into();
        Findings { snapshot, finding: Finding::Completed, reason, evidence: Vec::new() }
    }
}
