//! What can be subscribed to.

use std::sync::Arc;

use parking_lot::Mutex;

use super::notices::{Known, Notice, Notices};
use super::records::Records;
use super::requests::PendingRequests;
use super::stream::Subscription;
use super::update::Update;
use super::workers::{AllWorkers, OneRun, RunUpdate};
use crate::ledger::{Page, Query};
use crate::model::records::Record;
use crate::model::view::AgentRecord;
use crate::model::{Code, Name, Refusal, Side};
use crate::otp::Work;
use crate::participants::{SharedLedger, WorkerList};
use crate::views::{Aim, Inboxes, RequestInfo, Requests, Stories, WorkerInfo};

/// Begins subscriptions.
pub struct Subscriptions {
    ledger: SharedLedger,
    stories: Arc<Stories>,
    workers: WorkerList,
    requests: Arc<Requests>,
    inboxes: Arc<Inboxes>,
    work: Work,
    /// What the ledger held before any host was heard, until someone has asked what came after.
    at_start: Mutex<Option<Known>>,
}

impl Subscriptions {
    pub(crate) fn new(
        stories: &Arc<Stories>,
        workers: &WorkerList,
        requests: &Arc<Requests>,
        inboxes: &Arc<Inboxes>,
        work: &Work,
    ) -> Self {
        Self {
            at_start: Mutex::new(Some(Known::now(workers, requests))),
            ledger: stories.ledger.clone(),
            stories: stories.clone(),
            workers: workers.clone(),
            requests: requests.clone(),
            inboxes: inboxes.clone(),
            work: work.clone(),
        }
    }

    /// The listed workers.
    pub fn workers(&self) -> Subscription<Update<WorkerInfo>> {
        Subscription::of(AllWorkers::new(self.workers.clone(), self.stories.clone()), &self.work)
    }

    /// One run of a worker, until its end.
    pub fn run(
        &self,
        Aim { worker, generation, .. }: &Aim,
    ) -> Result<Subscription<RunUpdate>, Refusal> {
        let listed = self.workers.named(worker)?;
        if let Some(generation) = generation.filter(|it| *it != listed.launch.worker_generation) {
            let message = format!("{worker} is no longer in generation {generation}");
            return Err(Refusal::new(Code::WorkerGenerationStale, message));
        }
        let status = listed.subscribe();
        Ok(Subscription::of(OneRun::new(status, self.stories.clone()), &self.work))
    }

    /// The requests that await a decision.
    pub fn requests(&self) -> Subscription<Update<RequestInfo>> {
        let follower = PendingRequests::new(self.ledger.clone(), self.requests.clone());
        Subscription::of(follower, &self.work)
    }

    /// The page that `query` gives, and then pages of the later records that it would match.
    pub fn records(&self, query: Query) -> Subscription<Page<Record>> {
        let ledger = self.ledger.clone();
        let read = move |query: Query| {
            let ledger = ledger.clone();
            async move { ledger.read(move |ledger| ledger.records(&query)).await }
        };
        Subscription::of(Records::new(&self.ledger, None, query, read), &self.work)
    }

    /// The same, for one side of what an agent may read.
    pub fn records_of(
        &self,
        actor: &Name,
        side: Side,
        query: Query,
    ) -> Subscription<Page<AgentRecord>> {
        let reader = (self.inboxes.clone(), actor.clone());
        let read = move |query| {
            let (inboxes, actor) = reader.clone();
            async move { inboxes.page(&actor, side, query).await }
        };
        Subscription::of(Records::new(&self.ledger, Some(actor), query, read), &self.work)
    }

    /// Notices from now on.
    pub fn notices(&self) -> Subscription<Notice> {
        self.notices_after(Known::now(&self.workers, &self.requests))
    }

    /// [`Self::notices`], which for its first caller begin with the world's start.
    pub fn notices_since_start(&self) -> Subscription<Notice> {
        let at_start = self.at_start.lock().take();
        at_start.map_or_else(|| self.notices(), |known| self.notices_after(known))
    }

    fn notices_after(&self, known: Known) -> Subscription<Notice> {
        let notices =
            Notices::new(known, self.workers.clone(), self.requests.clone(), &self.ledger);
        Subscription::of(notices, &self.work)
    }
}
