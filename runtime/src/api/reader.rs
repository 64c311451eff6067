//! What anyone whom the embedder trusts can read.

use std::path::Path;
use std::sync::Arc;

use stepin_actors::orchestration::Context;
use tokio::runtime::Handle;
use tokio::sync::broadcast;

use crate::records::Checkpoint;
use crate::{
    Authority, EffectRef, Exit, GrantInfo, Notice, Page, Query, Record, Ref, Refusal, RepairPlan,
    RequestInfo, Shown, Status, Story, Tail, WorkerInfo,
};

/// Reads a world, and changes nothing. It sees only what is durable.
#[derive(Clone)]
pub struct Reader(Arc<Context>);

impl Reader {
    pub(crate) fn new(context: Arc<Context>) -> Self {
        Self(context)
    }

    /// A page of records, as they are stored.
    pub async fn records(&self, query: Query) -> Result<Page<Record>, Refusal> {
        self.0.read(move |ledger| ledger.records(&query)).await
    }

    /// The records that `query` gives, and each later one that it would match.
    pub fn follow(&self, query: Query) -> Tail<Record> {
        let reader = self.clone();
        Tail::new(self.0.clone(), None, query, move |query| {
            let reader = reader.clone();
            Box::pin(async move { reader.records(query).await })
        })
    }

    /// A page of stories: attempts with their outcomes joined, and the records that stand alone.
    pub async fn stories(&self, query: Query) -> Result<Page<Story>, Refusal> {
        self.0.stories(query).await
    }

    /// All the records of one intervention or effect.
    pub async fn story(&self, reference: impl Into<Ref>) -> Result<Story, Refusal> {
        self.0.story(reference).await
    }

    /// A page of the acts that are alone or INDETERMINATE, and that no person has dealt with.
    pub async fn unresolved(&self, query: Query) -> Result<Page<Story>, Refusal> {
        self.0.unresolved(query).await
    }

    /// The requests that await a decision, oldest first.
    pub async fn pending(&self) -> Result<Vec<RequestInfo>, Refusal> {
        self.0.pending().await
    }

    /// All that is known of one effect, with the text that a person approves.
    pub async fn show(&self, reference: EffectRef) -> Result<Shown, Refusal> {
        self.0.show(reference).await
    }

    /// The mode, the epoch, the latches and the enrolled keys.
    pub fn authority(&self) -> Authority {
        self.0.authority()
    }

    /// The grants with their scopes, and for each shadow what it would have allowed.
    pub async fn grants(&self) -> Result<Vec<GrantInfo>, Refusal> {
        self.0.grants().await
    }

    /// Every listed worker, by name. A stalled host is given as it was last seen.
    pub async fn workers(&self) -> Vec<WorkerInfo> {
        self.0.workers().await
    }

    /// One listed worker.
    pub async fn worker(&self, name: &str) -> Result<WorkerInfo, Refusal> {
        self.0.worker(name).await
    }

    /// A worker's screen as text, also after its program has ended. It is the agent's text.
    pub async fn screen(&self, worker: &str) -> Result<String, Refusal> {
        self.0.screen(worker).await
    }

    /// Waits for a worker's program to end. If its host was lost, how it ended is not known.
    pub async fn wait(&self, worker: &str) -> Result<Option<Exit>, Refusal> {
        self.0.wait(worker).await
    }

    /// The world at this moment.
    pub async fn status(&self) -> Result<Status, Refusal> {
        self.0.status().await
    }

    /// Signs the last record, and writes all up to it into a new or empty directory, for
    /// [`Verify`](crate::Verify). The payloads go too, and the private key does not.
    ///
    /// It appears whole and durable, or not at all. Dropping the future ends it.
    pub async fn export(&self, directory: impl AsRef<Path>) -> Result<Checkpoint, Refusal> {
        let directory = directory.as_ref().to_owned();
        let draft = self.0.read(move |ledger| ledger.draft_export(&directory)).await?;
        let path = draft.path().to_owned();
        let mut draft = DropAside(Some(draft));
        let written = self.0.export(path).await;
        let draft = draft.0.take();
        let finish = move |_: &_| {
            let checkpoint = written?;
            draft.map_or(Ok(()), |draft| draft.publish())?;
            Ok(checkpoint)
        };
        self.0.change(finish).await
    }

    /// What a repair of this sealed world would set aside.
    pub async fn repair_plan(&self) -> Result<RepairPlan, Refusal> {
        self.0.read(stepin_actors::ledger::Ledger::repair_plan).await
    }

    /// Hears from now on of whatever may want a person's attention.
    pub fn notices(&self) -> broadcast::Receiver<Notice> {
        self.0.notices()
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.0
    }
}

/// Holds what blocks when it is dropped, and drops it on a thread that may.
struct DropAside<T: Send + 'static>(Option<T>);

impl<T: Send + 'static> Drop for DropAside<T> {
    fn drop(&mut self) {
        if let (Some(value), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            runtime.spawn_blocking(move || drop(value));
        }
    }
}
