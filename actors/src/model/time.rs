//! Deadlines. One that has passed is recorded, so that no setting of the clock undoes it, and one
//! that has not moves back with the clock, so that nothing lasts longer than it was given.

use jiff::{SignedDuration, Timestamp};

use super::State;
use super::records::{Body, Boot, ClockChanged, GrantExpired};

/// Two readings of a clock that nobody has set differ by less than this.
const NOISE: SignedDuration = SignedDuration::from_millis(100);

/// What the clock says at one moment.
#[derive(Clone, Debug)]
pub struct Reading {
    /// The wall clock's time.
    pub now: Timestamp,
    /// How that clock stands.
    pub boot: Boot,
}

/// The records that time alone calls for. They come before every decision.
///
/// `last_written` is the time of the last record that an earlier runtime appended.
pub fn due(state: &State, clock: &Reading, last_written: Option<Timestamp>) -> Vec<Body> {
    if state.next_deadline().is_none() {
        return Vec::new();
    }
    let set_back = match &state.boot {
        Some(before) if before.id == clock.boot.id => {
            Some(before.at.duration_since(clock.boot.at)).filter(|by| by.abs() > NOISE)
        }
        // How long the machine was off is not known, but it was no less than no time.
        _ => Some(last_written.unwrap_or(clock.now).duration_since(clock.now)),
    };
    let changed = set_back.map(|by| ClockChanged {
        boot: clock.boot.clone(),
        set_back_ms: by.as_millis().try_into().unwrap_or(0),
    });
    let has_passed = |deadline| {
        changed.as_ref().map_or(deadline, |changed| changed.moved(deadline)) <= clock.now
    };
    let grants = state.authority.grants.values();
    let grants = grants
        .filter(|grant| grant.deadline().is_some_and(has_passed))
        .map(|grant| Body::GrantExpired(GrantExpired { grant_ref: grant.terms.grant_ref.clone() }));
    let passed: Vec<_> = grants.chain(state.effects.timed_out(has_passed)).collect();
    changed.map(Body::ClockChanged).into_iter().chain(passed).collect()
}
