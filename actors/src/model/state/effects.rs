//! Effects: what an agent does to the outside world, at most once under each id.
//!
//! ```text
//! request ─▶ decision ─▶ attempt ─▶ receipt
//!    └─▶ lapse              └─▶ (unknown) ─▶ reconciliation
//! ```

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Effect, Stage};
use crate::model::records::{AuthorityRecord, Body, EffectRecord, Lapse, Stance, WorldRecord};
use crate::model::{Digest, EffectRef, Name};

/// The effects that wait, or can still get an outcome.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Effects {
    /// Pending, or approved and unspent.
    waiting: BTreeMap<EffectRef, Effect>,
    /// The references of those that wait, by agent.
    waiting_by_actor: BTreeMap<Name, BTreeSet<EffectRef>>,
    /// Attempted, with no outcome, and neither overdue nor reconciled.
    open: BTreeMap<EffectRef, Effect>,
    /// Those, waiting or open, that have a deadline, soonest first.
    deadlines: BTreeSet<(Timestamp, EffectRef)>,
    /// For each agent, the payloads that seats have objected to, and those seats.
    contested: BTreeMap<Name, BTreeMap<Digest, BTreeSet<Name>>>,
    /// How many others have an unknown outcome, and no finding. The indexes list them.
    unknown: u64,
}

impl Effects {
    /// The requests that are pending, or approved and unspent. Some may have expired.
    pub fn waiting(&self) -> impl Iterator<Item = &Effect> {
        self.waiting.values()
    }

    /// The waiting requests of one agent.
    pub fn waiting_of(&self, actor: &Name) -> impl Iterator<Item = &Effect> {
        let references = self.waiting_by_actor.get(actor).into_iter().flatten();
        references.filter_map(|reference| self.waiting.get(reference))
    }

    /// The request with this reference, if it is waiting.
    pub fn waiting_for(&self, reference: EffectRef) -> Option<&Effect> {
        self.waiting.get(&reference)
    }

    /// The requests that await a decision at `now`.
    pub fn pending(&self, now: Timestamp) -> impl Iterator<Item = &Effect> {
        self.waiting().filter(move |effect| effect.is_pending(now))
    }

    /// The effects that have an attempt and no outcome, and are neither overdue nor reconciled.
    pub fn open(&self) -> impl Iterator<Item = &Effect> {
        self.open.values()
    }

    /// The effect with this reference, if it is open.
    pub fn open_for(&self, reference: EffectRef) -> Option<&Effect> {
        self.open.get(&reference)
    }

    /// How many effects have an outcome that will never be known, and no finding.
    pub fn unknown(&self) -> u64 {
        self.unknown
    }

    /// The seats that have objected to this agent's asking for this payload, if any have.
    pub fn objectors(&self, actor: &Name, payload: Digest) -> Option<&BTreeSet<Name>> {
        self.contested.get(actor)?.get(&payload)
    }

    /// The effect with this reference, if it waits or is open. Unlike one that is made from its
    /// records alone, its deadline has moved with the clock.
    pub fn live(&self, reference: EffectRef) -> Option<&Effect> {
        self.waiting_for(reference).or_else(|| self.open_for(reference))
    }

    pub(super) fn next_deadline(&self) -> Option<Timestamp> {
        self.deadlines.first().map(|(deadline, _)| *deadline)
    }

    /// A record for each whose deadline `has_passed`.
    pub(in crate::model) fn timed_out(
        &self,
        has_passed: impl Fn(Timestamp) -> bool,
    ) -> impl Iterator<Item = Body> {
        let passed = self.deadlines.iter().take_while(move |(deadline, _)| has_passed(*deadline));
        passed.filter_map(|(_, reference)| self.live(*reference)).map(|effect| match effect.stage {
            Stage::Attempted => Body::EffectOverdue(effect.request.of.clone()),
            _ => effect.lapse(Lapse::Expired),
        })
    }

    /// Lets go of all that waits for an agent which has been removed or replaced.
    pub(super) fn dismiss(&mut self, actor: &Name) {
        self.void(Some(actor));
        self.contested.remove(actor);
    }

    /// Gives the effect whose outcome `record` leaves unknown, if there is one.
    pub(super) fn apply(
        &mut self,
        seq: u64,
        record: EffectRecord<'_>,
        format: u32,
    ) -> Option<Effect> {
        // In format 1, an objection held for one request alone.
        if let EffectRecord::Vote(vote) = record
            && vote.verdict != Stance::Approve
            && format > 1
        {
            self.contest(vote.of.effect_ref, vote.seat.clone());
        }
        let Some(mut effect) = self.take(record.invocation().effect_ref) else {
            self.apply_unheld(seq, record);
            return None;
        };
        effect.advance(seq, record);
        if effect.is_unknown() {
            self.unknown += 1;
            return Some(effect);
        }
        self.put(effect);
        None
    }

    /// Folds in a record of an effect that is not held here: one that is new, unknown or over.
    fn apply_unheld(&mut self, seq: u64, record: EffectRecord<'_>) {
        use EffectRecord as E;
        match record {
            E::Request(request) => self.put(Effect::begin(seq, request)),
            E::Reconciliation(_) => self.unknown = self.unknown.saturating_sub(1),
            E::Vote(_) | E::Decision(_) | E::Lapse(_) | E::Attempt(_) => {}
            E::Receipt(_) | E::Overdue(_) | E::Observation(_) => {}
        }
    }

    pub(super) fn apply_authority(&mut self, record: AuthorityRecord<'_>) {
        use AuthorityRecord as A;
        match record {
            A::Frozen(latch) => self.void(latch.worker.as_ref()),
            A::ModeSet(_) | A::Granted(_) | A::Revoked(_) | A::GrantExpired(_) => {}
            A::Thawed(_) | A::Green(_) | A::Enrolment(_) => {}
        }
    }

    pub(super) fn apply_world(&mut self, record: WorldRecord<'_>) {
        match record {
            WorldRecord::Created(_) => {}
            WorldRecord::Repaired(_) => self.void(None),
            WorldRecord::ClockChanged(changed) => {
                for (_, reference) in self.deadlines.clone() {
                    let Some(mut effect) = self.take(reference) else { continue };
                    effect.follow_clock(changed);
                    self.put(effect);
                }
            }
            WorldRecord::Upgraded(_) => {
                let objections = self.waiting.iter().flat_map(|(reference, effect)| {
                    effect.objections.iter().map(|(seat, _)| (*reference, seat.clone()))
                });
                for (reference, seat) in objections.collect::<Vec<_>>() {
                    self.contest(reference, seat);
                }
            }
        }
    }

    /// Drops the waiting requests of one agent, or of all.
    fn void(&mut self, actor: Option<&Name>) {
        let voided: Vec<EffectRef> = match actor {
            Some(actor) => {
                self.waiting_by_actor.get(actor).into_iter().flatten().copied().collect()
            }
            None => self.waiting.keys().copied().collect(),
        };
        voided.into_iter().for_each(|reference| drop(self.take(reference)));
    }

    /// Leaves to a person whatever this request's agent asks with its payload, now or later.
    fn contest(&mut self, reference: EffectRef, seat: Name) {
        let Some(Effect { request, .. }) = self.waiting.get(&reference) else { return };
        let (actor, payload) = (request.of.actor.clone(), request.payload_hash);
        for reference in self.waiting_by_actor.get(&actor).into_iter().flatten() {
            self.waiting.entry(*reference).and_modify(|twin| {
                twin.contested |= twin.request.payload_hash == payload;
            });
        }
        self.contested.entry(actor).or_default().entry(payload).or_default().insert(seat);
    }

    fn take(&mut self, reference: EffectRef) -> Option<Effect> {
        let effect = self.waiting.remove(&reference).or_else(|| self.open.remove(&reference))?;
        if let Some(deadline) = effect.deadline() {
            self.deadlines.remove(&(deadline, reference));
        }
        let actor = &effect.request.of.actor;
        if let Some(references) = self.waiting_by_actor.get_mut(actor)
            && references.remove(&reference)
            && references.is_empty()
        {
            self.waiting_by_actor.remove(actor);
        }
        Some(effect)
    }

    /// Files an effect by its stage, or drops one that is over.
    fn put(&mut self, effect: Effect) {
        let of = &effect.request.of;
        self.deadlines.extend(effect.deadline().map(|deadline| (deadline, of.effect_ref)));
        match &effect.stage {
            Stage::Pending | Stage::Approved(_) => {
                self.waiting_by_actor.entry(of.actor.clone()).or_default().insert(of.effect_ref);
                self.waiting.insert(of.effect_ref, effect);
            }
            Stage::Attempted => drop(self.open.insert(of.effect_ref, effect)),
            Stage::Denied(_)
            | Stage::Lapsed(_)
            | Stage::Overdue
            | Stage::Settled(_)
            | Stage::Reconciled(_) => {}
        }
    }
}
