//! Asking for effects and deciding them, for the topics that need some.

use stepin::records::Finding;
use stepin::{Agent, EffectAnswer, Findings, Proposal, Ref, Refusal, RequestInfo};
use tokio::task::JoinHandle;

use super::{Rig, eventually};

pub type Answered = Result<EffectAnswer, Refusal>;

/// An order for `item`, which the agent would place itself.
pub fn order(id: &str, item: &str) -> Proposal {
    Proposal::new(id, format!(r#"{{"order":"{item}"}}"#))
}

impl Rig {
    pub fn buyer(&self) -> Agent {
        self.world().agent("buyer").unwrap()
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
    pub async fn ordered(&self, id: &str, item: &str) -> Ref {
        let (request, call) = self.ordering(id, item).await;
        self.allow(&request).await;
        assert_eq!(call.await.unwrap(), Ok(EffectAnswer::GoAhead));
        request.reference
    }

    /// A finding about the effect as it stands.
    pub async fn findings(&self, reference: Ref) -> Findings {
        let snapshot = self.person.show(reference).await.unwrap().snapshot;
        let reason = "the shop lists it".into();
        Findings { snapshot, finding: Finding::Completed, reason, evidence: Vec::new() }
    }
}
