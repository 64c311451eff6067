//! The fold over records. It holds what is live, so it does not grow with history.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Authority, Effect, Effects, Interventions, Workers};
use crate::model::records::{Body, Boot, ClockChanged, EffectRequest, Granted};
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
        match body {
            Body::WorldCreated(created) => {
                self.world = Some(WorldState {
                    format: created.format,
                    world_ref: created.world_ref.clone(),
                    world_generation: created.world_generation,
                    world_incarnation: created.world_incarnation.clone(),
                    public_key: created.public_key,
                    mark_threshold: created.mark_threshold,
                });
            }
            Body::WorldRepaired(repaired) => {
                if let Some(world) = &mut self.world {
                    world.world_generation = repaired.world_generation;
                    world.world_incarnation = repaired.world_incarnation.clone();
                    world.public_key = repaired.public_key;
                }
            }
            Body::WorldUpgraded(upgraded) => {
                if let Some(world) = &mut self.world {
                    world.format = upgraded.format;
                }
            }
            Body::ClockChanged(ClockChanged { boot, .. })
            | Body::EffectRequest(EffectRequest { boot: Some(boot), .. })
            | Body::Granted(Granted { boot: Some(boot), .. }) => self.boot = Some(boot.clone()),
            Body::TailSetAside(tail) => drop(self.set_aside.insert(tail.sha256)),
            _ => {}
        }
        // In format 1, authority stayed with the name.
        if let Some(name) = self.workers.departure(body).filter(|_| self.format() > 1) {
            self.authority.dismiss(name);
            self.effects.dismiss(name);
        }
        self.workers.apply(self.seq, body);
        self.interventions.apply(self.seq, body);
        self.authority.apply(body, &self.effects);
        self.effects.apply(self.seq, body, self.format())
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
