//! Stories from the ledger, each marked if its bracket is still at work.

use std::sync::Arc;

use foldhash::HashSet;
use jiff::Timestamp;

use crate::ledger::{Page, Query, Story};
use crate::model::{Code, Key, Name, Ref, Refusal, State};
use crate::participants::coordinator::InFlight;
use crate::participants::{Coordinator, SharedLedger};

/// Reads stories, and the list of acts whose outcome is unknown.
pub struct Stories {
    pub(crate) ledger: SharedLedger,
    pub(crate) in_flight: InFlight,
    pub(crate) coordinator: Arc<Coordinator>,
}

impl Stories {
    /// A page of stories.
    pub async fn page(&self, query: Query) -> Result<Page<Story>, Refusal> {
        let before = self.in_flight.all();
        let page = self.ledger.read(move |ledger| ledger.stories(&query)).await?;
        Ok(page.map(|story| self.marked(story, &before)))
    }

    /// The story with this reference.
    pub async fn get(&self, reference: Ref) -> Result<Story, Refusal> {
        let before = self.in_flight.all();
        let records = self.ledger.read(move |ledger| ledger.story(&Key::Ref(reference))).await?;
        if records.is_empty() {
            let message = format!("the ledger has nothing under {reference}");
            return Err(Refusal::new(Code::ReferenceUnknown, message));
        }
        Ok(self.marked(Story { records, in_flight: false }, &before))
    }

    /// A page of the acts whose outcome is unknown, and that no person has dealt with.
    pub async fn unresolved(&self, query: Query) -> Result<Page<Story>, Refusal> {
        self.coordinator.catch_up().await;
        let (in_flight, now) = (self.in_flight.clone(), self.ledger.now());
        let stranded = move |state: &State| stranded(state, &in_flight.all(), now);
        self.ledger.read(move |ledger| ledger.unresolved(&query, stranded)).await
    }

    /// How many those are.
    pub(crate) fn count_unresolved(&self) -> u64 {
        let (in_flight, now) = (self.in_flight.all(), self.ledger.now());
        self.ledger.state(|state| {
            let unknown = state.effects.unknown() + state.calls.unknown();
            stranded(state, &in_flight, now).len() as u64 + unknown
        })
    }

    /// Marks a story whose bracket was at work at any time while it was read.
    fn marked(&self, story: Story, before: &HashSet<Ref>) -> Story {
        let open = story.records.last().and_then(|last| last.body.attempt());
        let in_flight = open.is_some_and(|it| before.contains(&it) || self.in_flight.holds(it));
        Story { in_flight, ..story }
    }
}

/// The first record and the worker of each act that is open with nobody at work on it. With the
/// effects and calls whose outcome is unknown, they make the unresolved list.
fn stranded(state: &State, in_flight: &HashSet<Ref>, now: Timestamp) -> Vec<(u64, Name)> {
    let is_idle = |reference: Ref| !in_flight.contains(&reference);
    let open = state.interventions.open().filter(|(reference, _)| is_idle((*reference).into()));
    let effects = state.effects.open().filter(|effect| {
        is_idle(effect.request.of.effect_ref.into()) && !effect.awaits_report(now)
    });
    let effects = effects.map(|effect| (effect.seq, effect.request.of.actor.clone()));
    open.map(|(_, open)| (open.seq, open.target_actor.clone())).chain(effects).collect()
}
