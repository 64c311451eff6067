//! How many of one agent's effects and calls have an unknown outcome that no person has dealt with.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::Ref;
use crate::model::records::Launch;

/// A count, which does not grow with history.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UnknownActs {
    /// The record with which the agent began, or 0 if it is the first of its name.
    since: u64,
    /// Those of its first moments, whose references do not tell them from an earlier agent's.
    early: BTreeSet<Ref>,
    later: u64,
}

impl UnknownActs {
    /// For an agent that begins with `launch`, in the record `seq`.
    pub(super) fn new(launch: &Launch, seq: u64) -> Self {
        Self { since: if launch.worker_generation > 1 { seq } else { 0 }, ..Self::default() }
    }

    /// How many they are.
    pub fn count(&self) -> u64 {
        self.early.len() as u64 + self.later
    }

    pub(super) fn add(&mut self, act: Ref) {
        if act.may_predate(self.since) {
            self.early.insert(act);
        } else {
            self.later += 1;
        }
    }

    pub(super) fn remove(&mut self, act: Ref) {
        if act.may_predate(self.since) {
            self.early.remove(&act);
        } else {
            self.later = self.later.saturating_sub(1);
        }
    }
}
