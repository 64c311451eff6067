//! Stories from the ledger, each marked if its bracket is still at work.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use jiff::Timestamp;

use crate::ledger::{Page, Query, Story};
use crate::model::state::Worker;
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
        let open = move |state: &State| {
            Vec::from_iter(stranded(state, &in_flight, now).map(|(seq, name)| (seq, name.clone())))
        };
        self.ledger.read(move |ledger| ledger.unresolved(&query, open)).await
    }

    /// How many those are.
    pub(crate) fn count_unresolved(&self) -> u64 {
        let now = self.ledger.now();
        self.ledger.state(|state| {
            let unknown = state.effects.unknown() + state.calls.unknown();
            stranded(state, &self.in_flight, now).count() as u64 + unknown
        })
    }

    /// How many of them are of this worker's agent.
    pub(super) fn count_unresolved_of(
        &self,
        worker: &Worker,
        state: &State,
        now: Timestamp,
    ) -> u64 {
        let is_its =
            |(seq, name): &(u64, &Name)| **name == worker.launch.worker && *seq >= worker.since;
        stranded(state, &self.in_flight, now).filter(is_its).count() as u64 + worker.unknown.count()
    }

    /// The first record and the worker of each act that is open with nobody at work on it.
    pub(crate) fn stranded(&self) -> BTreeMap<u64, Name> {
        let now = self.ledger.now();
        self.ledger.state(|state| {
            stranded(state, &self.in_flight, now).map(|(seq, name)| (seq, name.clone())).collect()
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
fn stranded<'a>(
    state: &'a State,
    in_flight: &'a InFlight,
    now: Timestamp,
) -> impl Iterator<Item = (u64, &'a Name)> {
    let open = state.interventions.open().filter(|(it, _)| !in_flight.holds((*it).into()));
    let effects = state.effects.open().filter(move |effect| {
        !effect.awaits_report(now) && !in_flight.holds(effect.request.of.effect_ref.into())
    });
    let effects = effects.map(|effect| (effect.seq, &effect.request.of.actor));
    open.map(|(_, open)| (open.seq, &open.target_actor)).chain(effects)
}
