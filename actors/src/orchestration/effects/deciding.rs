//! A person denies an effect, or reconciles one whose outcome is unknown.

use serde::{Deserialize, Serialize};

use crate::model::commands::{Deny, MAX_EVIDENCE, Reconcile};
use crate::model::records::{EffectReconciliation, Finding};
use crate::model::{Code, Digest, EffectRef, Refusal};
use crate::orchestration::effects::MAX_WORDS;
use crate::orchestration::{Connection, Context};

/// What a person found of an effect whose outcome is unknown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Findings {
    /// The effect's [`snapshot`](super::Shown::snapshot) when they looked.
    pub snapshot: Digest,
    /// What they found.
    pub finding: Finding,
    /// Why they think so.
    pub reason: String,
    /// The hashes of their evidence files, which stepin does not keep.
    pub evidence: Vec<Digest>,
}

impl Context {
    /// Denies a request. The agent is told the reason.
    pub async fn deny(
        &self,
        person: &Connection,
        reference: EffectRef,
        reason: Option<String>,
    ) -> Result<(), Refusal> {
        let peer = person.peer().await?;
        let _gate = self.payload_gate.read().await;
        let reason_hash = match reason {
            Some(reason) => Some(self.keep_words(reason).await?),
            None => None,
        };
        self.commit(Deny { peer, reference, reason_hash }).await
    }

    /// Records a person's signed finding.
    pub async fn reconcile(
        &self,
        person: &Connection,
        reference: EffectRef,
        findings: Findings,
    ) -> Result<EffectReconciliation, Refusal> {
        let Findings { snapshot, finding, reason, evidence } = findings;
        if reason.trim().is_empty() {
            return Err(Refusal::new(Code::RequestInvalid, "a finding needs a reason"));
        } else if evidence.len() > MAX_EVIDENCE {
            return Err(Refusal::new(
                Code::InputTooLarge,
                format!("a finding names at most {MAX_EVIDENCE} evidence files"),
            ));
        }
        if let Ok(story) = self.story(reference).await
            && let Some(effect) = story.effect()
        {
            self.runs_in_host(&effect).await;
        }
        let peer = person.peer().await?;
        let _gate = self.payload_gate.read().await;
        let reason_hash = self.keep_words(reason).await?;
        self.commit(Reconcile { peer, reference, snapshot, finding, reason_hash, evidence }).await
    }

    async fn keep_words(&self, words: String) -> Result<Digest, Refusal> {
        if words.len() > MAX_WORDS {
            return Err(Refusal::new(
                Code::InputTooLarge,
                format!("a reason is at most {} KiB", MAX_WORDS >> 10),
            ));
        }
        self.read(move |ledger| ledger.put(words.as_bytes())).await
    }
}
