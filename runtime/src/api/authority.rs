//! What a person can do about effects, and about who else may allow them.

use stepin_actors::model::commands::{Approve, Enrol, Revoke, SetMode};

use crate::records::{EffectReconciliation, Member, Mode, Role};
use crate::{
    EffectRef, Findings, GrantInfo, GrantRef, Granting, Name, Person, PublicKey, Refusal, Swept,
};

impl Person {
    /// Approves a request, once. `hash` is its display hash, or at least the first 8 digits.
    pub async fn approve(&self, reference: EffectRef, hash: impl ToString) -> Result<(), Refusal> {
        let hash = hash.to_string();
        self.command("approve", |peer| Approve { peer, reference, hash }).await
    }

    /// Denies a request that has not been spent. The agent is told the reason.
    pub async fn deny(&self, reference: EffectRef, reason: Option<&str>) -> Result<(), Refusal> {
        self.noted(
            "deny",
            self.context().deny(&self.connection, reference, reason.map(String::from)).await,
        )
    }

    /// Records a signed finding about an effect whose outcome is unknown. Its id stays spent.
    pub async fn reconcile(
        &self,
        reference: EffectRef,
        findings: Findings,
    ) -> Result<EffectReconciliation, Refusal> {
        self.noted(
            "reconcile",
            self.context().reconcile(&self.connection, reference, findings).await,
        )
    }

    /// Latches one worker, or the world; voids its grants, requests and approvals; and stops its
    /// processes. Once this is `Ok` the latch stands, whatever each worker's answer is.
    pub async fn freeze(&self, worker: Option<&str>) -> Result<Vec<Swept>, Refusal> {
        self.noted("freeze", self.context().freeze(&self.connection, worker).await)
    }

    /// Stops the processes with no record. It is refused unless the ledger is sealed or cannot be
    /// written. Their hosts hold them until a thaw, which records the freeze first.
    pub async fn freeze_unrecorded(&self, worker: Option<&str>) -> Result<Vec<Swept>, Refusal> {
        self.noted("freeze", self.context().freeze_unrecorded(&self.connection, worker).await)
    }

    /// Lifts one worker's latch, or all, and lets the processes go on. Nothing voided comes back.
    pub async fn thaw(&self, worker: Option<&str>) -> Result<Vec<Swept>, Refusal> {
        self.noted("thaw", self.context().thaw(&self.connection, worker).await)
    }

    /// Sets the mode, at most one step up, if the authority epoch is still `epoch`.
    pub async fn set_mode(&self, mode: Mode, epoch: u64) -> Result<(), Refusal> {
        self.command("mode", |peer| SetMode { peer, mode, epoch }).await
    }

    /// Makes a grant for each class that has a scope. They allow nothing while the mode is
    /// human-gated.
    pub async fn grant(&self, granting: Granting) -> Result<Vec<GrantInfo>, Refusal> {
        self.noted("grant", self.context().grant(&self.connection, granting).await)
    }

    /// Takes back the grant with this reference, or every grant that names this actor.
    pub async fn revoke(&self, grant_or_actor: &str) -> Result<Vec<GrantRef>, Refusal> {
        self.revoke_these(vec![Name::new(grant_or_actor)?]).await
    }

    /// Takes back every grant.
    pub async fn revoke_all(&self) -> Result<Vec<GrantRef>, Refusal> {
        self.revoke_these(Vec::new()).await
    }

    /// Enrols a seat. The agent with the seat's name, and `holder`, can never be allowed by quorum.
    pub async fn seat(
        &self,
        name: &str,
        public_key: PublicKey,
        domain: &str,
        holder: Option<&str>,
    ) -> Result<(), Refusal> {
        let member = Member {
            public_key,
            domain: Some(Name::new(domain)?),
            holder: holder.map(Name::new).transpose()?,
        };
        self.enrol(Role::Seat, Name::new(name)?, Some(member)).await
    }

    /// Enrols a sentinel, whose signed RED freezes the world.
    pub async fn sentinel(&self, name: &str, public_key: PublicKey) -> Result<(), Refusal> {
        self.enrol(
            Role::Sentinel,
            Name::new(name)?,
            Some(Member { public_key, domain: None, holder: None }),
        )
        .await
    }

    /// Removes a seat or a sentinel.
    pub async fn unenrol(&self, role: Role, name: &str) -> Result<(), Refusal> {
        self.enrol(role, Name::new(name)?, None).await
    }

    pub(crate) async fn revoke_these(&self, which: Vec<Name>) -> Result<Vec<GrantRef>, Refusal> {
        self.command("revoke", |peer| Revoke { peer, which }).await
    }

    pub(crate) async fn enrol(
        &self,
        role: Role,
        name: Name,
        member: Option<Member>,
    ) -> Result<(), Refusal> {
        self.command(&role.to_string(), |peer| Enrol { peer, role, name, member }).await
    }
}
