//! The fold over records. It holds what is live, so it does not grow with history.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::authority::Authority;
use super::effects::Effects;
use super::interventions::Interventions;
use super::records::Body;
use super::workers::Workers;
use super::{Digest, Name, PublicKey};

/// What the records so far add up to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    /// How many records that is.
    pub seq: u64,
    /// The world. It is absent only if not even the first record can be read.
    pub world: Option<WorldState>,
    /// The torn tails that have been recorded.
    pub set_aside: BTreeSet<Digest>,
    /// Every name that has been run.
    pub workers: Workers,
    /// The interventions that are not resolved.
    pub interventions: Interventions,
    /// The effects that are not over.
    pub effects: Effects,
    /// Who may decide.
    pub authority: Authority,
}

/// The world, in its current generation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorldState {
    /// Names it for good.
    pub world_ref: Name,
    /// Starts at 1, and rises only on repair.
    pub world_generation: u64,
    /// Changes with the generation.
    pub world_incarnation: Name,
    /// The key that signs its checkpoints.
    pub public_key: PublicKey,
    /// The hard `RLIMIT_LOCKS` below which a process is not a person's.
    pub mark_threshold: u64,
}

impl State {
    /// Folds in the next record.
    pub fn apply(&mut self, body: &Body) {
        self.seq += 1;
        match body {
            Body::WorldCreated(created) => {
                self.world = Some(WorldState {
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
            Body::TailSetAside(tail) => drop(self.set_aside.insert(tail.sha256)),
            _ => {}
        }
        self.workers.apply(body);
        self.interventions.apply(self.seq, body);
        self.authority.apply(body, &self.effects);
        self.effects.apply(self.seq, body);
    }

    /// The world, for a decision. Only a sealed ledger lacks one.
    pub fn world(&self) -> Result<&WorldState, super::Refusal> {
        self.world.as_ref().ok_or_else(|| super::Code::WorldSealed.into())
    }
}
