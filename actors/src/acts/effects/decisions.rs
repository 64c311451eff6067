//! A person denies an effect, or reconciles one whose outcome is unknown.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::ledger::Query;
use crate::model::commands::{AcknowledgeCalls, Deny, MAX_EVIDENCE, Reconcile};
use crate::model::records::{EffectReconciliation, Finding};
use crate::model::{Code, Digest, EffectRef, Ref, Refusal};
use crate::participants::shared_ledger::PayloadHold;
use crate::participants::{Coordinator, PersonConnection, SharedLedger};
use crate::views::{MAX_WORDS, Requests, Stories};

/// The reason of the finding that closes a gated call.
const UNEXAMINED: &str = "Acknowledged, with nothing found out.";

/// What a person found of an effect whose outcome is unknown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Findings {
    /// The effect's [`snapshot`](crate::views::Shown::snapshot) when they looked.
    pub snapshot: Digest,
    /// What they found.
    pub finding: Finding,
    /// Why they think so.
    pub reason: String,
    /// The hashes of their evidence files, which stepin does not keep.
    pub evidence: Vec<Digest>,
}

/// Records those of a person's decisions that come with words of their own.
pub struct Decisions {
    pub(crate) coordinator: Arc<Coordinator>,
    pub(crate) stories: Arc<Stories>,
    pub(crate) requests: Arc<Requests>,
    pub(crate) ledger: SharedLedger,
}

impl Decisions {
    /// Denies a request. The agent is told the reason.
    pub async fn deny(
        &self,
        person: &PersonConnection,
        reference: EffectRef,
        reason: Option<String>,
    ) -> Result<(), Refusal> {
        let (peer, payloads) = (person.peer().await?, self.ledger.hold_payloads().await);
        let reason_hash = match reason {
            Some(reason) => Some(keep_words(&payloads, reason).await?),
            None => None,
        };
        self.coordinator.commit_as(&peer, Deny { peer: peer.id, reference, reason_hash }).await
    }

    /// Takes tool calls, gated or not, off the unresolved list: those `named`, or else all. Their
    /// outcomes stay unknown. Gives those that were on it.
    pub async fn acknowledge_calls(
        &self,
        person: &PersonConnection,
        named: Option<Vec<Ref>>,
    ) -> Result<Vec<Ref>, Refusal> {
        let peer = person.peer().await?;
        let mut next = named.is_none().then(|| Query::oldest().limit(Query::MAX_PAGE));
        let mut references = named.unwrap_or_default();
        while let Some(query) = next {
            let page = self.stories.unresolved(query.clone()).await?;
            next = query.next(&page);
            let calls = page.items.iter().map(|it| &it.lead().body).filter(|it| it.is_tool_call());
            references.extend(calls.filter_map(|lead| lead.subject().reference()));
        }
        let (payloads, mut taken) = (self.ledger.hold_payloads().await, Vec::new());
        for references in references.chunks(Query::MAX_PAGE).map(<[_]>::to_vec) {
            let acknowledged = async {
                let reason_hash = payloads.put(UNEXAMINED.into()).await?;
                let command = AcknowledgeCalls { peer: peer.id, references, reason_hash };
                self.coordinator.commit_as(&peer, command).await
            };
            match acknowledged.await {
                Ok(these) => taken.extend(these),
                Err(refusal) if taken.is_empty() => return Err(refusal),
                Err(refusal) => return Err(refusal.after("some calls were acknowledged")),
            }
        }
        Ok(taken)
    }

    /// Records a person's signed finding.
    pub async fn reconcile(
        &self,
        person: &PersonConnection,
        reference: EffectRef,
        Findings { snapshot, finding, reason, evidence }: Findings,
    ) -> Result<EffectReconciliation, Refusal> {
        if reason.trim().is_empty() {
            return Err(Refusal::new(Code::RequestInvalid, "a finding needs a reason"));
        } else if evidence.len() > MAX_EVIDENCE {
            let message = format!("a finding names at most {MAX_EVIDENCE} evidence files");
            return Err(Refusal::new(Code::InputTooLarge, message));
        }
        // The decision refuses a command that still runs, so it needs the host's latest word.
        if let Ok(story) = self.stories.get(reference.into()).await
            && let Some(effect) = story.effect()
        {
            self.requests.runs_in_host(&effect).await;
        }
        let (peer, payloads) = (person.peer().await?, self.ledger.hold_payloads().await);
        let reason_hash = keep_words(&payloads, reason).await?;
        let reconcile =
            Reconcile { peer: peer.id, reference, snapshot, finding, reason_hash, evidence };
        self.coordinator.commit_as(&peer, reconcile).await
    }
}

async fn keep_words(payloads: &PayloadHold, words: String) -> Result<Digest, Refusal> {
    if words.len() > MAX_WORDS {
        let message = format!("a reason is at most {} KiB", MAX_WORDS >> 10);
        return Err(Refusal::new(Code::InputTooLarge, message));
    }
    payloads.put(words.into_bytes()).await
}
