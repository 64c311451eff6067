//! From a person's call to its bracket.

use std::sync::Arc;

use futures_util::TryFutureExt;
use serde::{Deserialize, Serialize};
use stepin_host::protocol::Act;

use super::deed::{Deed, MAX_TEXT};
use super::perform::{Intervene, InterventionParts};
use crate::acts::Brackets;
use crate::model::commands::{Admit, Answer, Asker};
use crate::model::records::{Intervention, Outcome, Request};
use crate::model::{Code, InterventionRef, Name, Refusal};
use crate::participants::peers::Peer;
use crate::participants::workers::WorkerHandle;
use crate::participants::{PersonConnection, SharedLedger};
use crate::views::Aim;

/// Carries out people's acts on workers.
pub struct InterventionRunner {
    pub(crate) brackets: Arc<Brackets>,
    pub(crate) parts: Arc<InterventionParts>,
    pub(crate) ledger: SharedLedger,
}

/// What a freeze or thaw came to for one worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Swept {
    /// The worker.
    pub worker: Name,
    /// Its bracket's answer.
    pub answer: Result<Answer, Refusal>,
}

impl InterventionRunner {
    /// Records the attempt, acts once, and records what was measured.
    pub async fn intervene(
        &self,
        person: &PersonConnection,
        aim: Aim,
        deed: Deed,
    ) -> Result<Answer, Refusal> {
        if matches!(&deed, Deed::Send(text) | Deed::Submit(text) if text.0.len() > MAX_TEXT) {
            let message = format!("a text is at most {} MiB", MAX_TEXT >> 20);
            return Err(Refusal::new(Code::InputTooLarge, message));
        }
        let worker = Name::new(&aim.worker)?;
        // A worker that is not listed has no generation, but a spent id still gets its answer.
        let current =
            || self.parts.workers.get(&worker).map_or(0, |it| it.launch.worker_generation);
        let generation = aim.generation.unwrap_or_else(current);
        let caller_id = aim.id.as_deref().map(Name::new).transpose()?;
        let (intervention, request) = deed.recorded_as();
        let peer = person.peer().await?;
        let admit = Admit {
            reference: self.mint(),
            asker: Asker::Person(peer.id),
            worker: worker.clone(),
            generation,
            intervention,
            request,
            caller_id,
        };
        let doing = self.parts.workers.get(&worker).and_then(|it| it.status().doing());
        let act = deed.for_host(&self.parts.deadlines, doing);
        let answer = self.bracket(admit, Some(peer), act).await?;
        if (intervention, answer.outcome()) == (Intervention::Stop, Outcome::Applied)
            && let Some(worker) = self.parts.workers.get(&worker)
            && worker.launch.worker_generation == generation
        {
            // The caller's next step, such as a restart, should find the worker ended.
            worker.until(self.parts.deadlines.participant, |it| it.offered_end.is_some()).await;
        }
        Ok(answer)
    }

    /// FREEZE or THAW of one worker, whose latch is on record already.
    pub(crate) async fn hold(
        &self,
        worker: &WorkerHandle,
        is_held: bool,
        (asker, peer): (Asker, Option<Peer>),
    ) -> Result<Answer, Refusal> {
        let (intervention, act) = if is_held {
            (Intervention::Freeze, Act::Freeze)
        } else {
            (Intervention::Thaw, Act::Thaw)
        };
        let admit = Admit {
            reference: self.mint(),
            asker,
            worker: worker.name().clone(),
            generation: worker.launch.worker_generation,
            intervention,
            request: Request::default(),
            caller_id: None,
        };
        self.bracket(admit, peer, act).await
    }

    pub(super) fn mint(&self) -> InterventionRef {
        InterventionRef::mint(self.ledger.head(), crate::entropy())
    }

    pub(super) fn act(&self, reference: InterventionRef, worker: Name, act: Act) -> Intervene {
        Intervene { reference, worker, act, parts: self.parts.clone() }
    }

    fn bracket(
        &self,
        admit: Admit,
        peer: Option<Peer>,
        act: Act,
    ) -> impl Future<Output = Result<Answer, Refusal>> {
        let reference = admit.reference;
        let act = self.act(reference, admit.worker.clone(), act);
        self.brackets
            .run(admit, peer, act)
            .map_ok(move |it| it.unwrap_or(Answer::Unresolved(reference)))
    }
}
