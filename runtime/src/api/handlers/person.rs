//! The handlers of a [`Person`]'s requests.

use stepin_actors::acts::Deed;
use stepin_actors::model::Command;
use stepin_actors::model::commands::{Acknowledge, Approve, Enrol, Revoke, SetMode};

use crate::api::handles::Person;
use crate::api::request::Request;
use crate::api::requests::{
    AcknowledgeAll, AcknowledgeCalls, AcknowledgeThese, ApproveRequest, ChangeMode, ChangeProject,
    CheckPerson, DenyRequest, EnrolSeat, EnrolSentinel, ForgetPayloads, FreezeUnrecorded,
    FreezeWorkers, KeepHost, MakeGrant, OpenSpan, PrunePayloads, ReconcileEffect, RemoveSeat,
    RemoveSentinel, RemoveWorker, RepairWorld, Resize, RestartWorker, RevokeAll, RevokeGrants,
    SendText, StartWorker, StopUnrecorded, StopWorker, SubmitText, ThawWorkers,
};
use crate::records::{Member, Role};
use crate::{Name, PeerId, Refusal};

impl Request for StartWorker {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person.world.lifecycle.run(&person.connection, self.run).await
    }
}

impl Request for RestartWorker {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person.world.lifecycle.restart(&person.connection, &self.worker, self.like).await
    }
}

impl Request for RemoveWorker {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person.world.lifecycle.remove(&person.connection, &self.worker).await
    }
}

impl Request for Resize {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person
            .world
            .interventions
            .intervene(&person.connection, self.aim, Deed::Shape(self.size))
            .await
    }
}

impl Request for SendText {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person
            .world
            .interventions
            .intervene(&person.connection, self.aim, Deed::Send(self.text))
            .await
    }
}

impl Request for SubmitText {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        let deed = Deed::Submit(self.text);
        person.world.interventions.intervene(&person.connection, self.aim, deed).await
    }
}

impl Request for OpenSpan {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person
            .world
            .interventions
            .intervene(&person.connection, self.aim, Deed::Span(self.viewer))
            .await
    }
}

impl Request for StopWorker {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person.world.interventions.intervene(&person.connection, self.aim, Deed::Stop).await
    }
}

impl Request for StopUnrecorded {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person.world.interventions.stop_unrecorded(&person.connection, &self.worker).await
    }
}

impl Request for AcknowledgeThese {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        commit(person, |peer| Acknowledge { peer, references: Some(self.references) }).await
    }
}

impl Request for AcknowledgeAll {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        commit(person, |peer| Acknowledge { peer, references: None }).await
    }
}

impl Request for AcknowledgeCalls {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person.world.decisions.acknowledge_calls(&person.connection, self.references).await
    }
}

impl Request for ApproveRequest {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        commit(person, |peer| Approve { peer, reference: self.reference, hash: self.hash }).await
    }
}

impl Request for KeepHost {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person
            .world
            .projects
            .keep_host(&person.connection, self.reference, self.hash, self.holds)
            .await
    }
}

impl Request for ChangeProject {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person.world.projects.change(self.directory, self.holds, self.add, self.remove).await
    }
}

impl Request for DenyRequest {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person.world.decisions.deny(&person.connection, self.reference, self.reason).await
    }
}

impl Request for ReconcileEffect {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person.world.decisions.reconcile(&person.connection, self.reference, self.findings).await
    }
}

impl Request for FreezeWorkers {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person.world.latches.freeze(&person.connection, self.worker.as_deref()).await
    }
}

impl Request for FreezeUnrecorded {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person
            .world
            .interventions
            .freeze_unrecorded(&person.connection, self.worker.as_deref())
            .await
    }
}

impl Request for ThawWorkers {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person.world.latches.thaw(&person.connection, self.worker.as_deref()).await
    }
}

impl Request for ChangeMode {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        commit(person, |peer| SetMode { peer, mode: self.mode, epoch: self.epoch }).await
    }
}

impl Request for MakeGrant {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person.world.grants.make(&person.connection, self.granting).await
    }
}

impl Request for RevokeGrants {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        // To the command, an empty list means every grant.
        if self.which.is_empty() {
            return Ok(Vec::new());
        }
        commit(person, |peer| Revoke { peer, which: self.which }).await
    }
}

impl Request for RevokeAll {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        commit(person, |peer| Revoke { peer, which: Vec::new() }).await
    }
}

impl Request for EnrolSeat {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        let (domain, holder) =
            (Some(Name::new(&self.domain)?), self.holder.as_deref().map(Name::new));
        let member = Member { public_key: self.public_key, domain, holder: holder.transpose()? };
        enrol(person, Role::Seat, &self.name, Some(member)).await
    }
}

impl Request for RemoveSeat {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        enrol(person, Role::Seat, &self.name, None).await
    }
}

impl Request for EnrolSentinel {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        let member = Member { public_key: self.public_key, domain: None, holder: None };
        enrol(person, Role::Sentinel, &self.name, Some(member)).await
    }
}

impl Request for RemoveSentinel {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        enrol(person, Role::Sentinel, &self.name, None).await
    }
}

impl Request for ForgetPayloads {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person.world.retention.forget(&person.connection, &self.what).await
    }
}

impl Request for PrunePayloads {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person.world.retention.prune(&person.connection, self.age).await
    }
}

impl Request for RepairWorld {
    async fn handle(self, person: &Person) -> Result<Self::Reply, Refusal> {
        person.world.retention.repair(&person.connection).await
    }
}

impl Request for CheckPerson {
    async fn handle(self, _: &Person) -> Result<Self::Reply, Refusal> {
        Ok(())
    }
}

/// For a request that is only a decision, with nothing to do before or after it.
async fn commit<C: Command>(
    person: &Person,
    command: impl FnOnce(PeerId) -> C,
) -> Result<C::Answer, Refusal> {
    person.world.coordinator.commit_for(&person.connection, command).await
}

/// With no `member`, it is a removal.
async fn enrol(
    person: &Person,
    role: Role,
    name: &str,
    member: Option<Member>,
) -> Result<(), Refusal> {
    let name = Name::new(name)?;
    commit(person, |peer| Enrol { peer, role, name, member }).await
}
