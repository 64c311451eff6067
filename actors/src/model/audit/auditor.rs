//! Holds each record against the laws of its group, and then folds it in.

use super::breach::{Breach, require};
use super::calls::UnknownCalls;
use super::effects::EffectHistory;
use super::spent::Spent;
use super::{authority, interventions, world};
use crate::model::State;
use crate::model::records::{Body, Group, StorageRecord, WorkerRecord};

/// Checks each record against those before it.
#[derive(Default)]
pub struct Audit {
    state: State,
    spent: Spent,
    effects: EffectHistory,
    calls: UnknownCalls,
}

impl Audit {
    /// What the records so far add up to.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Takes the next record, unless it breaks a law.
    pub fn take(&mut self, body: &Body) -> Result<(), Breach> {
        let Self { state, spent, effects, calls } = self;
        require(
            matches!(body, Body::WorldCreated(_)) == (state.seq == 0),
            "a world is created by the first record, and by no other",
        )?;
        match body.group() {
            Group::World(record) => world::check(record, state)?,
            Group::Intervention(record) => interventions::check(record, state, spent)?,
            Group::Effect(record) => effects.take(record, state, spent)?,
            Group::Call(record) => calls.take(record, state)?,
            Group::Authority(record) => authority::check(record, state)?,
            // These may follow anything: a repair can set aside what led up to them.
            Group::Storage(
                StorageRecord::TailSetAside(_) | StorageRecord::PayloadsForgotten(_),
            )
            | Group::Worker(WorkerRecord::StartAttempt(_) | WorkerRecord::Started(_))
            | Group::Worker(WorkerRecord::Conversation(_))
            | Group::Worker(WorkerRecord::Ended(_) | WorkerRecord::Removed(_)) => {}
        }
        if let Some(unknown) = state.apply(body) {
            effects.keep_unknown(unknown);
        }
        Ok(())
    }
}
