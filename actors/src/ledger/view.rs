//! What is durable, as readers see it.

use std::sync::Arc;

use super::Damage;
use super::index::{Index, Lengths, Pages};
use super::segment::Segment;
use super::tenancy::Location;
use crate::model::State;
use crate::model::records::{Body, Head};

pub(super) struct View {
    pub head: Head,
    pub state: State,
    pub index: Index,
    pub segments: Vec<Segment>,
    /// What sealed the world. The rest is then what verifies.
    pub damage: Option<Damage>,
}

impl View {
    /// A view of no records, with indexes that have never been written.
    pub fn empty(index: Location) -> Self {
        let index =
            Index::new(Arc::new(Pages::new(index, crate::entropy() as u32)), Lengths::default());
        Self {
            head: Head::default(),
            state: State::default(),
            index,
            segments: Vec::new(),
            damage: None,
        }
    }

    /// Takes in the next record, which lies at `offset` in the newest file. Appends and replay both
    /// come through here.
    pub fn take(&mut self, offset: u32, body: &Body) {
        if let Some(effect) = self.state.apply(body) {
            self.index.add_unknown(&effect);
        }
        self.index.add(self.state.seq, offset, body);
    }
}
