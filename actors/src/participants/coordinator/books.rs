//! What the coordinator decides against: the durable records, and those that it has queued.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;

use crate::ledger::Recollection;
use crate::model::records::Body;
use crate::model::{Key, State};
use crate::participants::receipts::{Append, Done, Lease};

/// Each key is hashed to one of these. Sharing a slot with a busy key only costs another read.
const SLOTS: usize = 16_384;

pub(super) struct Books {
    lease: Lease,
    state: State,
    /// The last record that was there when they were opened.
    opened_at: u64,
    /// By a key's hash, the last record since then that may have added to its story.
    touched: Vec<u64>,
    hasher: RandomState,
}

impl Books {
    pub fn new(lease: Lease, state: State) -> Self {
        let (touched, hasher) = (vec![0; SLOTS], RandomState::default());
        Self { lease, opened_at: state.seq, state, touched, hasher }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// Whether an append has failed, so that they may hold records which the ledger does not.
    pub fn have_lapsed(&self) -> bool {
        self.lease.has_lapsed()
    }

    /// Takes in `records`, and gives the append that makes them durable.
    pub fn enter(&mut self, records: Vec<Body>, done: Done) -> Append {
        let after = self.state.seq;
        for record in &records {
            self.state.apply(record);
            for key in record.keys() {
                let slot = self.slot(&key);
                self.touched[slot] = self.state.seq;
            }
        }
        Append::new(self.lease.clone(), after, records.into_iter().map(Arc::new).collect(), done)
    }

    /// Whether any of these stories may have gone on since it was read.
    pub fn has_outdated(
        &self,
        Recollection { as_of: (seq, generation), stories }: &Recollection,
    ) -> bool {
        let is_newer = |key: &Key| self.touched[self.slot(key)].max(self.opened_at) > *seq;
        // A repair counts its records again from an earlier one.
        let repaired = *generation != self.state.world.as_ref().map(|world| world.world_generation);
        stories.iter().any(|(key, story)| {
            let reference = story.first().and_then(|(_, lead)| lead.subject().reference());
            repaired || is_newer(key) || reference.is_some_and(|it| is_newer(&Key::Ref(it)))
        })
    }

    fn slot(&self, key: &Key) -> usize {
        self.hasher.hash_one(key) as usize % SLOTS
    }
}
