//! Stories from the ledger, each marked if its bracket is still at work.

use std::collections::HashSet;

use jiff::Timestamp;

use super::Context;
use crate::ledger::{Page, Query, Story};
use crate::model::{Code, Key, Name, Ref, Refusal, State};

impl Context {
    /// A page of stories.
    pub async fn stories(&self, query: Query) -> Result<Page<Story>, Refusal> {
        let before = self.flights.all();
        Ok(self
            .read(move |ledger| ledger.stories(&query))
            .await?
            .map(|story| self.with_flight(story, &before)))
    }

    /// The story with this reference.
    pub async fn story(&self, reference: impl Into<Ref>) -> Result<Story, Refusal> {
        let reference = reference.into();
        let before = self.flights.all();
        let records = self.read(move |ledger| ledger.story(&Key::Ref(reference))).await?;
        if records.is_empty() {
            return Err(Refusal::new(
                Code::ReferenceUnknown,
                format!("the ledger has nothing under {reference}"),
            ));
        }
        Ok(self.with_flight(Story { records, in_flight: false }, &before))
    }

    /// A page of the acts whose outcome is unknown, and that no person has dealt with.
    pub async fn unresolved(&self, query: Query) -> Result<Page<Story>, Refusal> {
        self.catch_up().await;
        let (flights, now) = (self.flights.clone(), self.now());
        self.read(move |ledger| {
            ledger.unresolved(&query, |state| stranded(state, &flights.all(), now))
        })
        .await
    }

    /// Marks a story whose bracket was at work at any time while it was read.
    fn with_flight(&self, story: Story, before: &HashSet<Ref>) -> Story {
        let open = story.records.last().and_then(|last| last.body.attempt());
        Story {
            in_flight: open.is_some_and(|open| before.contains(&open) || self.flights.holds(open)),
            ..story
        }
    }
}

/// The first record and the worker of each act that is open with nobody at work on it. With the
/// effects whose outcome is unknown, they make the unresolved list.
pub(super) fn stranded(state: &State, flights: &HashSet<Ref>, now: Timestamp) -> Vec<(u64, Name)> {
    let open = state
        .interventions
        .open()
        .filter(|(reference, _)| !flights.contains(&Ref::from(*reference)));

    let effects = state.effects.open().filter(|effect| {
        !flights.contains(&effect.request.of.effect_ref.into()) && !effect.awaits_report(now)
    });
    let effects = effects.map(|effect| (effect.seq, effect.request.of.actor.clone()));
    open.map(|(_, open)| (open.seq, open.target_actor.clone())).chain(effects).collect()
}
