//! What a world must see to unasked, whichever of its actors were killed.

use std::collections::BTreeSet;

use stepin::{Status, WorkerState};

use super::breaches::{Breaches, Violation};
use crate::accounts::truth::{TrueRun, Truth};

/// The journal and the processes must come to agree.
pub fn check_upkeep(truth: &Truth) -> Vec<Violation> {
    let [mut lives, mut latches, mut expiries] = std::array::from_fn(|_| Breaches::default());
    let (programs, starts) = (truth.programs, truth.runs.len());
    lives.require(programs == starts, || format!("{programs} programs have {starts} starts"));
    for run @ TrueRun { worker, generation, state, has_recorded_end, .. } in &truth.runs {
        lives.require(run.has_ended() == *has_recorded_end, || {
            format!("{worker} {generation} is {state}, and the journal says otherwise")
        });
        let escapes = *state == WorkerState::Running && truth.is_latched(worker);
        latches.require(!escapes, || format!("{worker} runs under a latch"));
    }
    for (reference, seq) in &truth.pending {
        expiries.require(*seq > truth.outlasted, || format!("{reference} has expired unrecorded"));
    }
    let found = [("runs-are-recorded", lives), ("latch-holds", latches), ("expires", expiries)];
    found.into_iter().flat_map(|(check, breaches)| breaches.under(check)).collect()
}

/// At rest no bracket is listed, each that was killed is counted, and every participant runs.
pub fn check_status(truth: &Truth, status: &Status) -> Vec<Violation> {
    let (Status { actors, brackets, brackets_died, .. }, killed) = (status, truth.brackets_killed);
    let mut breaches = Breaches::default();
    breaches.require(brackets.is_empty(), || format!("{brackets:?} are listed at rest"));
    breaches.require(*brackets_died == killed, || {
        format!("{killed} brackets were killed, and {brackets_died} are counted")
    });
    for actor in actors {
        breaches.require(actor.running, || format!("{} does not run", actor.participant));
    }
    let names = actors.iter().map(|actor| actor.participant.to_string());
    let terminals: BTreeSet<_> = names.filter(|name| name.starts_with("terminal ")).collect();
    let listed: BTreeSet<_> = truth.listed().map(|it| format!("terminal {}", it.worker)).collect();
    breaches.require(terminals == listed, || format!("it has {terminals:?}, and not {listed:?}"));
    breaches.under("tree-is-whole").collect()
}
