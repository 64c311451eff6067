//! How many of one agent's effects and calls have an unknown outcome that no person has dealt with.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::Ref;

/// A count, which does not grow with history. Each method takes `since`, the record with which the
/// agent began.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UnknownActs {
    /// Those of its first moments, whose references do not tell them from an earlier agent's.
    early: BTreeSet<Ref>,
    later: u64,
}

impl UnknownActs {
    /// How many they are.
    pub fn count(&self) -> u64 {
        self.early.len() as u64 + self.later
    }

    pub(super) fn add(&mut self, act: Ref, since: u64) {
        if act.may_predate(since) {
            self.early.insert(act);
        } else {
            self.later += 1;
        }
    }

    pub(super) fn remove(&mut self, act: Ref, since: u64) {
        if act.may_predate(since) {
            self.early.remove(&act);
        } else {
            self.later = self.later.saturating_sub(1);
        }
    }
}
