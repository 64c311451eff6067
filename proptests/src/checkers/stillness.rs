//! What is said to be frozen stands still, by its witness's own word.

use std::collections::HashMap;
use std::time::Duration;

use super::Breaches;
use crate::accounts::Evidence;
use crate::accounts::call::{Heard, Verb};
use crate::accounts::diary::SeenHeld;
use crate::accounts::journal::{OUTCOME, RecordedAct};
use crate::accounts::rule::Rule;

/// A run does not stir from when it is said to be held until a thaw or a stop of it is asked for.
pub fn stands_still(evidence: &Evidence, breaches: &mut Breaches) {
    let (lives, releases) = (evidence.lives(), releases(evidence));
    for SeenHeld { worker, generation, after, since } in holds(evidence) {
        let frees = |release: &&Release| {
            release.seq > after
                && release.worker.is_none_or(|it| it == worker)
                && release.generation.is_none_or(|it| it == generation)
        };
        let until = releases.iter().filter(frees).map(|release| release.asked).min();
        let held = since..until.unwrap_or(Duration::MAX);
        let witness = lives.get(&(&*worker, generation)).and_then(|life| life.testimony);
        let stirs =
            witness.iter().flat_map(|it| &it.stirred).filter(|at| held.contains(at)).count();
        breaches.require(stirs == 0, || {
            format!("{worker} was held after record {after}, and ran {stirs} times")
        });
    }
}

/// Each FREEZE that a caller heard is APPLIED, and each latch that stood in a world at rest.
pub fn holds(Evidence { journal, history, .. }: &Evidence) -> Vec<SeenHeld> {
    let (acts, mut holds) = (journal.acts(), history.holds.clone());
    for (number, heard) in &history.heard {
        let (Heard::Swept(swept), Some(ended)) = (heard, history.ended.get(number)) else {
            continue;
        };
        for reference in
            swept.iter().flat_map(|one| &one.answer).map(|it| it.reference().to_string())
        {
            let act = acts.iter().find(|act| act.reference() == reference);
            let held = act.filter(|act| act.is("FREEZE") && act.outcome() == "APPLIED");
            holds.extend(held.map(RecordedAct::target).map(|(worker, generation)| {
                let after = history.calls[number].began.seq;
                SeenHeld { worker: worker.into(), generation, after, since: ended.awake }
            }));
        }
    }
    holds
}

/// A call that may have let a worker, or all, go on.
struct Release<'a> {
    worker: Option<&'a str>,
    generation: Option<u64>,
    asked: Duration,
    /// It had done all that it would by this record.
    seq: u64,
}

fn releases(evidence: &Evidence) -> Vec<Release<'_>> {
    let thaws = evidence.journal.of_kind("authority-thaw@1");
    let thaws: HashMap<_, _> = thaws.map(|it| (it.label(), it.seq)).collect();
    // An act whose outcome is unknown can land until a later one overtakes it.
    let settled = |act: &RecordedAct| act.all(OUTCOME).next().unwrap_or(act.attempt).seq;
    let mut releases = Vec::new();
    for case in evidence.cases().0.into_values() {
        let (call, request) = (case.call, &case.call.request);
        let (worker, acted) = (request.worker.as_str(), case.acts.iter().map(settled).max());
        let (worker, seq) = match request.verb {
            Verb::Rule(Rule::Thaw { all }) => {
                ((!all).then_some(worker), acted.max(thaws.get(&*call.label).copied()))
            }
            // A STOP that lost its host's answer goes on without it.
            Verb::Stop if case.acts.iter().any(RecordedAct::is_unknown) => {
                (Some(worker), Some(u64::MAX))
            }
            Verb::Stop => (Some(worker), acted),
            _ => continue,
        };
        let generation = (request.verb == Verb::Stop).then_some(request.generation);
        releases.extend(seq.map(|seq| Release {
            worker,
            generation,
            asked: call.began.awake,
            seq,
        }));
    }
    releases
}
