//! The handlers of a [`Reader`]'s requests.

use stepin_actors::ledger::Ledger;

use crate::api::handles::Reader;
use crate::api::request::{Request, Topic};
use crate::api::requests::{
    Export, FindReferences, FollowPending, FollowRecords, FollowRun, FollowWorkers, GetAuthority,
    GetBoundary, GetChanges, GetDiff, GetHistory, GetProject, GetScreen, GetStatus, GetStory,
    GetWork, ListGrants, ListPending, ListRecords, ListStories, ListUnresolved, ListWorkers,
    LocateWorker, PlanRepair, ShowCall, ShowEffect,
};
use crate::{Refusal, Subscription};

impl Request for ListRecords {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.ledger.read(move |ledger| ledger.records(&self.query)).await
    }
}

impl Topic for FollowRecords {
    fn begin(self, reader: &Reader) -> Result<Subscription<Self::Reply>, Refusal> {
        Ok(reader.world.subscriptions.records(self.query))
    }

    fn resume_after(&mut self, page: &Self::Reply) {
        (self.query, _) = self.query.onward(page);
    }
}

impl Request for ListStories {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.stories.page(self.query).await
    }
}

impl Request for GetStory {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.stories.get(self.reference).await
    }
}

impl Request for FindReferences {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        let prefix = self.prefix.parse()?;
        reader.world.ledger.read(move |ledger| ledger.references(&prefix)).await
    }
}

impl Request for ListUnresolved {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.stories.unresolved(self.query).await
    }
}

impl Request for ListPending {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.requests.pending().await
    }
}

impl Topic for FollowPending {
    fn begin(self, reader: &Reader) -> Result<Subscription<Self::Reply>, Refusal> {
        Ok(reader.world.subscriptions.requests())
    }
}

impl Request for ShowCall {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.requests.show_call(self.reference).await
    }
}

impl Request for ShowEffect {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.requests.show(self.reference).await
    }
}

impl Request for GetAuthority {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        Ok(reader.world.ledger.state(|state| state.authority.clone()))
    }
}

impl Request for ListGrants {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.grants.all().await
    }
}

impl Request for ListWorkers {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        Ok(reader.world.roster.all().await)
    }
}

impl Topic for FollowWorkers {
    fn begin(self, reader: &Reader) -> Result<Subscription<Self::Reply>, Refusal> {
        Ok(reader.world.subscriptions.workers())
    }
}

impl Topic for FollowRun {
    fn begin(self, reader: &Reader) -> Result<Subscription<Self::Reply>, Refusal> {
        reader.world.subscriptions.run(&self.run)
    }

    fn resume_after(&mut self, update: &Self::Reply) {
        self.run = update.worker.aim();
    }
}

impl Request for LocateWorker {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.roster.locate(&self.worker).await
    }
}

impl Request for GetScreen {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.roster.screen(&self.worker).await
    }
}

impl Request for GetHistory {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.roster.history(&self.worker).await
    }
}

impl Request for GetWork {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.worktrees.work(&self.worker).await
    }
}

impl Request for GetDiff {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.worktrees.diff(&self.worker, self.detail).await
    }
}

impl Request for GetBoundary {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.roster.boundary(&self.worker).await
    }
}

impl Request for GetChanges {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.lifecycle.check_paths(&self.worker).await?;
        reader.world.roster.changes(&self.worker).await
    }
}

impl Request for GetProject {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.projects.settings(self.directory).await
    }
}

impl Request for GetStatus {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.inspector.status().await
    }
}

impl Request for Export {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.retention.export(self.directory.as_path().into()).await
    }
}

impl Request for PlanRepair {
    async fn handle(self, reader: &Reader) -> Result<Self::Reply, Refusal> {
        reader.world.ledger.read(Ledger::repair_plan).await
    }
}
