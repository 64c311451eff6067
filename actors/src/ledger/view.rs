//! What is durable, as readers see it.

use std::sync::Arc;

use super::Damage;
use super::index::{Index, Lengths, Pages};
use super::segment::Segment;
use super::tenancy::Location;
use crate::model::State;
use crate::model::records::{Body, CallEnded, CallOutcome, EffectRequest, Head};
use crate::model::state::Effect;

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
        if let Body::CallEnded(CallEnded { of, outcome: CallOutcome::Unknown, .. }) = body
            && let Some(open) = self.state.calls.open_for(of)
        {
            self.index.add_unknown(&of.actor, of.call_ref.into(), open.seq);
        }
        if let Some(Effect { request: EffectRequest { of, .. }, seq, .. }) = self.state.apply(body)
        {
            self.index.add_unknown(&of.actor, of.effect_ref.into(), seq);
        }
        self.index.add(self.state.seq, offset, body);
    }
}
