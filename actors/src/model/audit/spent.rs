//! At most once: no reference, and no caller's id, has a second attempt.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use super::breach::{Breach, require};
use crate::model::{Name, Ref};

/// The references and callers' ids that have had an attempt. Only hashes are kept, to save memory.
#[derive(Default)]
pub(super) struct Spent {
    hashes: HashSet<u64>,
    hasher: RandomState,
}

impl Spent {
    pub fn holds(&self, reference: Ref) -> bool {
        self.hashes.contains(&self.hasher.hash_one(reference))
    }

    /// Notes an attempt, which must be the first under its reference and under each caller's id.
    pub fn spend<'a>(
        &mut self,
        reference: Ref,
        actor: &Name,
        ids: impl IntoIterator<Item = &'a Name>,
    ) -> Result<(), Breach> {
        require(
            self.hashes.insert(self.hasher.hash_one(reference)),
            "a reference has a second attempt",
        )?;
        let mut ids = ids.into_iter().map(|id| self.hasher.hash_one((reference.kind(), actor, id)));
        require(ids.all(|id| self.hashes.insert(id)), "a caller's id has a second attempt")
    }
}
