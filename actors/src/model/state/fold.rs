//! The fold over records. It holds what is live, so it does not grow with history.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Authority, Calls, Effect, Effects, Interventions, Workers};
use crate::model::records::{
    Body, Boot, CallOutcome, CallRecord, EffectRecord, Group, StorageRecord, WorldRecord,
};
use crate::model::{Code, Digest, Incarnation, PublicKey, Refusal, WorldRef};

/// What the records so far add up to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    /// How many records that is.
    pub seq: u64,
    /// The world. It is absent only if not even the first record can be read.
    pub world: Option<WorldState>,
    /// The torn tails that have been recorded.
    pub set_aside: BTreeSet<Digest>,
    /// The listed workers.
    pub workers: Workers,
    /// The interventions that are not resolved.
    pub interventions: Interventions,
    /// The effects that are not over.
    pub effects: Effects,
    /// The tool calls that are not over.
    pub calls: Calls,
    /// Who may decide.
    pub authority: Authority,
    /// How the clock stood when the deadlines were set, or last moved.
    pub boot: Option<Boot>,
}

/// The world, in its current generation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorldState {
    /// The format whose rules its records now follow.
    pub format: u32,
    /// Names it for good.
    pub world_ref: WorldRef,
    /// Starts at 1, and rises only on repair.
    pub world_generation: u64,
    /// Changes with the generation.
    pub world_incarnation: Incarnation,
    /// The key that signs its checkpoints.
    pub public_key: PublicKey,
    /// The hard `RLIMIT_LOCKS` below which a process is not a person's.
    pub mark_threshold: u64,
}

impl State {
    /// Folds in the next record. If that leaves an effect's outcome unknown for good, the effect
    /// is given back, since only the indexes keep those.
    pub fn apply(&mut self, body: &Body) -> Option<Effect> {
        self.seq += 1;
        if let Some(boot) = body.boot() {
            self.boot = Some(boot.clone());
        }
        match body.group() {
            Group::World(record) => {
                self.apply_world(record);
                self.workers.apply_world(record);
                self.authority.apply_world(record);
                self.effects.apply_world(record);
            }
            Group::Storage(StorageRecord::TailSetAside(tail)) => {
                self.set_aside.insert(tail.sha256);
            }
            Group::Storage(StorageRecord::PayloadsForgotten(_)) => {}
            Group::Worker(record) => {
                // In format 1, authority stayed with the name.
                if let Some(name) = self.workers.departure(record).filter(|_| self.format() > 1) {
                    self.authority.dismiss(name);
                    self.effects.dismiss(name);
                }
                self.workers.apply(self.seq, record);
            }
            Group::Intervention(record) => {
                self.workers.apply_intervention(record);
                self.interventions.apply(self.seq, record);
            }
            Group::Effect(record) => return self.apply_effect(record),
            Group::Call(record) => self.apply_call(record),
            Group::Authority(record) => {
                self.authority.apply(record);
                self.effects.apply_authority(record);
            }
        }
        None
    }

    fn apply_effect(&mut self, record: EffectRecord<'_>) -> Option<Effect> {
        let of = record.invocation();
        if matches!(record, EffectRecord::Reconciliation(_))
            && self.effects.live(of.effect_ref).is_none()
        {
            self.workers.remove_unknown(&of.actor, of.effect_ref.into());
        }
        self.authority.count_use(record, &self.effects);
        let unknown = self.effects.apply(self.seq, record, self.format())?;
        self.workers.add_unknown(&of.actor, of.effect_ref.into(), unknown.seq);
        Some(unknown)
    }

    fn apply_call(&mut self, record: CallRecord<'_>) {
        match record {
            CallRecord::Ended(ended) if ended.outcome == CallOutcome::Unknown => {
                if let Some(open) = self.calls.open_for(&ended.of) {
                    self.workers.add_unknown(&open.of.actor, open.of.call_ref.into(), open.seq);
                }
            }
            CallRecord::Acknowledgement(seen) => {
                self.workers.remove_unknown(&seen.of.actor, seen.of.call_ref.into());
            }
            CallRecord::Made(_) | CallRecord::Ended(_) | CallRecord::Gap(_) => {}
        }
        self.calls.apply(self.seq, record);
    }

    fn apply_world(&mut self, record: WorldRecord<'_>) {
        match record {
            WorldRecord::Created(created) => {
                self.world = Some(WorldState {
                    format: created.format,
                    world_ref: created.world_ref.clone(),
                    world_generation: created.world_generation,
                    world_incarnation: created.world_incarnation.clone(),
                    public_key: created.public_key,
                    mark_threshold: created.mark_threshold,
                });
            }
            WorldRecord::Repaired(repaired) => {
                if let Some(world) = &mut self.world {
                    world.world_generation = repaired.world_generation;
                    world.world_incarnation = repaired.world_incarnation.clone();
                    world.public_key = repaired.public_key;
                }
            }
            WorldRecord::Upgraded(upgraded) => {
                if let Some(world) = &mut self.world {
                    world.format = upgraded.format;
                }
            }
            WorldRecord::ClockChanged(_) => {}
        }
    }

    /// The format whose rules the next record follows.
    pub fn format(&self) -> u32 {
        self.world.as_ref().map_or(0, |world| world.format)
    }

    /// When the next request, report or grant runs out of time.
    pub fn next_deadline(&self) -> Option<Timestamp> {
        let grants = self.authority.grants.values().filter_map(|grant| grant.deadline());
        grants.chain(self.effects.next_deadline()).min()
    }

    /// The world, for a decision. Only a sealed ledger lacks one.
    pub fn world(&self) -> Result<&WorldState, Refusal> {
        self.world.as_ref().ok_or_else(|| Code::WorldSealed.into())
    }
}
