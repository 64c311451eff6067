//! Who may decide: the mode, the latches, the grants and the enrolled keys.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Effect, Effects, Grant, Stage, quorum};
use crate::model::class::Class;
use crate::model::records::{
    AuthorityRecord, Decider, EffectRecord, Initiator, Member, Mode, Role, Ruling, WorldRecord,
};
use crate::model::{Digest, GrantRef, Name};

/// Who may decide, now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Authority {
    /// What, besides a person, can allow an effect.
    pub mode: Mode,
    /// Rises with each freeze, thaw, repair, change of mode and enrolment.
    pub epoch: u64,
    /// Whether the whole world is frozen.
    pub frozen: bool,
    /// The workers that are frozen by name.
    pub frozen_workers: BTreeSet<Name>,
    /// The grants, by reference. Some may have expired.
    pub grants: BTreeMap<GrantRef, Grant>,
    /// The seats, by name.
    pub seats: BTreeMap<Name, Member>,
    /// The sentinels, by name.
    pub sentinels: BTreeMap<Name, Sentinel>,
    /// For each agent, the payloads of the connections that have been approved for it.
    #[serde(default)]
    pub connections: BTreeMap<Name, BTreeSet<Digest>>,
    /// The workers that the boundary has frozen, each with the payload that says what changed.
    #[serde(default)]
    pub changed: BTreeMap<Name, Option<Digest>>,
}

/// An enrolled sentinel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sentinel {
    /// Its key.
    pub member: Member,
    /// The epoch that its RED began, until its GREEN.
    pub red: Option<u64>,
    /// A RED that was signed in an earlier epoch than this has been heard already.
    pub(in crate::model) heard_until: u64,
    /// The epoch that its enrolment began.
    pub(in crate::model) since: u64,
}

impl Authority {
    /// Whether a latch holds this actor.
    pub fn is_frozen(&self, actor: &Name) -> bool {
        self.frozen || self.frozen_workers.contains(actor)
    }

    /// What allows a waiting effect to be spent at `now`, if anything does. `covering` are the
    /// grants whose scopes reach its payload, and `standing` the terms or settings if they do.
    /// Admission and verification both ask this.
    pub fn allows(
        &self,
        effect: &Effect,
        (covering, standing): (&[GrantRef], Option<&Decider>),
        now: Timestamp,
    ) -> Option<Decider> {
        let (request, actor) = (&effect.request, &effect.request.of.actor);
        let was_approved =
            || self.connections.get(actor).is_some_and(|it| it.contains(&request.payload_hash));
        let standing = standing.filter(|it| matches!(it, Decider::Terms | Decider::Settings));
        let is_connection = request.is_connection() && !effect.contested;
        match &effect.stage {
            _ if self.is_frozen(actor) || effect.has_expired(now) => None,
            Stage::Approved(person) => Some(person.clone()),
            Stage::Pending if is_connection && standing.is_some() => standing.cloned(),
            Stage::Pending if is_connection && was_approved() => Some(Decider::EarlierApproval),
            Stage::Pending
                if !request.may_have_run && !effect.contested && self.mode > Mode::HumanGated =>
            {
                let grant = self
                    .usable(covering, actor, request.class, now)
                    .find(|grant| !grant.terms.shadow);
                grant
                    .map(|grant| Decider::Grant { grant_ref: grant.terms.grant_ref.clone() })
                    .or_else(|| {
                        let sits = self.mode == Mode::Quorum;
                        sits.then(|| quorum::approving(&self.seats, self.epoch, effect))?
                    })
            }
            _ => None,
        }
    }

    /// The shadow grants among `covering` that would allow a request.
    pub(in crate::model) fn shadows(
        &self,
        covering: &[GrantRef],
        actor: &Name,
        class: Class,
        now: Timestamp,
    ) -> Vec<GrantRef> {
        let shadows = self.usable(covering, actor, class, now).filter(|grant| grant.terms.shadow);
        shadows.map(|grant| grant.terms.grant_ref.clone()).collect()
    }

    fn usable(
        &self,
        among: &[GrantRef],
        actor: &Name,
        class: Class,
        now: Timestamp,
    ) -> impl Iterator<Item = &Grant> {
        among
            .iter()
            .filter_map(|name| self.grants.get(name))
            .filter(move |grant| grant.is_for(actor, class, now))
    }

    pub(super) fn apply(&mut self, record: AuthorityRecord<'_>) {
        match record {
            AuthorityRecord::ModeSet(set) => {
                (self.mode, self.epoch) = (set.mode, set.authority_epoch);
            }
            AuthorityRecord::Frozen(latch) => {
                self.epoch = latch.authority_epoch;
                self.latch(latch.worker.as_ref());
                if let Some(worker) =
                    latch.worker.clone().filter(|_| latch.initiator == Initiator::BOUNDARY)
                {
                    self.changed.insert(worker, latch.changed_hash);
                }
                if let Some(sentinel) =
                    latch.red.as_ref().and_then(|red| self.sentinels.get_mut(&red.sentinel))
                {
                    (sentinel.red, sentinel.heard_until) = (Some(self.epoch), self.epoch);
                }
            }
            AuthorityRecord::Thawed(latch) => {
                self.epoch = latch.authority_epoch;
                self.frozen_workers
                    .retain(|frozen| latch.worker.as_ref().is_some_and(|thawed| thawed != frozen));
                self.frozen &= latch.worker.is_some();
                self.changed.retain(|worker, _| self.frozen_workers.contains(worker));
            }
            AuthorityRecord::Green(green) => {
                if let Some(sentinel) = self.sentinels.get_mut(&green.sentinel) {
                    sentinel.red = None;
                }
            }
            AuthorityRecord::Enrolment(enrolment) => {
                let name = enrolment.name.clone();
                let since = enrolment.authority_epoch;
                self.epoch = enrolment.authority_epoch;
                match (enrolment.role, enrolment.member.clone()) {
                    (Role::Seat, Some(member)) => drop(self.seats.insert(name, member)),
                    (Role::Seat, None) => drop(self.seats.remove(&name)),
                    (Role::Sentinel, Some(member)) => {
                        let sentinel = Sentinel { member, red: None, heard_until: since, since };
                        self.sentinels.insert(name, sentinel);
                    }
                    (Role::Sentinel, None) => drop(self.sentinels.remove(&name)),
                }
            }
            AuthorityRecord::Granted(terms) => {
                drop(self.grants.insert(terms.grant_ref.clone(), Grant::new(terms.clone())));
            }
            AuthorityRecord::Revoked(revoked) => drop(self.grants.remove(&revoked.grant_ref)),
            AuthorityRecord::GrantExpired(expired) => {
                self.count(std::slice::from_ref(&expired.grant_ref), |grant| grant.expired = true);
            }
        }
    }

    pub(super) fn apply_world(&mut self, record: WorldRecord<'_>) {
        match record {
            WorldRecord::Repaired(_) => {
                self.epoch += 1;
                self.latch(None);
            }
            WorldRecord::ClockChanged(changed) => {
                let timed = self.grants.values_mut().filter(|it| !it.terms.is_for_life());
                for Grant { terms, .. } in timed {
                    terms.expires_at = changed.moved(terms.expires_at);
                }
            }
            WorldRecord::Created(_) | WorldRecord::Upgraded(_) => {}
        }
    }

    /// Counts what an effect's record does to authority. `effects` is as it was before that record.
    pub(super) fn count_use(&mut self, record: EffectRecord<'_>, effects: &Effects) {
        match record {
            EffectRecord::Request(request) => {
                self.count(&request.shadowed_by, |shadow| shadow.used += 1);
            }
            EffectRecord::Decision(decided)
                if matches!(decided.decided_by, Decider::Person { .. }) =>
            {
                let effect = effects.waiting_for(decided.of.effect_ref);
                let shadows = effect.map_or(&[][..], |effect| &effect.request.shadowed_by);
                let overruled = effect.is_some_and(|effect| effect.stage != Stage::Pending);
                self.count(shadows, |shadow| {
                    shadow.approved = shadow.approved.saturating_sub(overruled.into());
                    match decided.decision {
                        Ruling::Approved => shadow.approved += 1,
                        Ruling::Denied => shadow.denied += 1,
                    }
                });
            }
            EffectRecord::Attempt(attempt) => match &attempt.decided_by {
                Decider::Grant { grant_ref } => {
                    self.count(std::slice::from_ref(grant_ref), |grant| grant.used += 1);
                }
                Decider::Person { .. } | Decider::Quorum { .. } => {
                    let effect = effects.waiting_for(attempt.of.effect_ref);
                    if effect.is_some_and(|effect| effect.request.is_connection()) {
                        self.connections
                            .entry(attempt.of.actor.clone())
                            .or_default()
                            .insert(attempt.payload_hash);
                    }
                }
                Decider::Terms | Decider::Settings | Decider::EarlierApproval => {}
            },
            EffectRecord::Decision(_)
            | EffectRecord::Vote(_)
            | EffectRecord::Lapse(_)
            | EffectRecord::Receipt(_)
            | EffectRecord::Overdue(_)
            | EffectRecord::Observation(_)
            | EffectRecord::Reconciliation(_) => {}
        }
    }

    fn latch(&mut self, worker: Option<&Name>) {
        let Some(worker) = worker else {
            (self.frozen, self.mode) = (true, Mode::HumanGated);
            self.connections.clear();
            return self.grants.clear();
        };
        self.frozen_workers.insert(worker.clone());
        self.dismiss(worker);
    }

    /// Takes an agent out of every grant, and its hosts from it.
    pub(super) fn dismiss(&mut self, agent: &Name) {
        self.connections.remove(agent);
        self.grants.retain(|_, grant| {
            grant.terms.actors.retain(|actor| actor != agent);
            !grant.terms.actors.is_empty()
        });
    }

    fn count(&mut self, grants: &[GrantRef], count: impl Fn(&mut Grant)) {
        for name in grants {
            if let Some(grant) = self.grants.get_mut(name) {
                count(grant);
            }
        }
    }
}
