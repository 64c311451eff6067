//! The journal against what the witnesses saw.

use std::collections::{HashMap, HashSet};

use super::Breaches;
use crate::accounts::journal::{ATTEMPT, OUTCOME, RecordedAct};
use crate::accounts::{Evidence, Life};

/// Law 1: no program ran, and nothing reached one, without an attempt that names that very run.
pub fn attempt_first(evidence: &Evidence, breaches: &mut Breaches) {
    for (testimony, start) in evidence.starts() {
        breaches.require(start.is_some(), || {
            format!("the program of {} ran without an attempt", testimony.label)
        });
    }
    let texts = texts(evidence);
    for (run, life) in &evidence.lives() {
        for Delivery { what, causes } in arrivals(life, &texts).iter().flatten() {
            breaches
                .require(!causes.is_empty(), || format!("{what} reached {run:?} with no attempt"));
        }
    }
}

/// Law 3: what is APPLIED arrived, and what is REFUSED did not.
pub fn only_measured(evidence: &Evidence, breaches: &mut Breaches) {
    let texts = texts(evidence);
    for (run, life) in &evidence.lives() {
        let arrivals = arrivals(life, &texts);
        for Delivery { what, causes } in arrivals.iter().flatten() {
            let denied = !causes.is_empty() && !causes.iter().any(|act| act.may_have_run());
            breaches.require(!denied, || format!("{what} reached {run:?}, and is REFUSED"));
        }
        let seen: HashSet<_> = arrivals.iter().flatten().map(|arrival| &arrival.what).collect();
        let open = |kind| life.acts.iter().filter(move |act| act.is(kind) && act.may_have_run());
        let first_stop = open("STOP").next().map(|stop| stop.attempt.seq);
        let last_shape = open("SHAPE").next_back().map(|shape| shape.attempt.seq);
        // A witness looks a last time at SIGTERM. One that was killed outright could not.
        let killed = life.testimony.is_none_or(|witness| witness.gone && witness.terms == 0);
        for act in life.acts.iter().filter(|act| act.outcome() == "APPLIED") {
            let settled = act.all(OUTCOME).next().map_or(0, |outcome| outcome.seq);
            let shown = if act.is("STOP") {
                life.testimony.is_none_or(|witness| witness.gone)
            } else {
                trace(act, &texts).is_none_or(|what| seen.contains(&what))
                    || first_stop.is_some_and(|stop| stop < settled || killed)
                    || act.is("SHAPE") && last_shape > Some(act.attempt.seq)
            };
            breaches.require(shown, || {
                format!("{} is APPLIED, and {run:?} saw nothing of it", act.reference())
            });
        }
    }
}

/// Law 4: nothing arrives more often than it was attempted, and no call or id is attempted twice.
pub fn never_repeat(evidence: &Evidence, breaches: &mut Breaches) {
    let texts = texts(evidence);
    for (run, life) in &evidence.lives() {
        let mut counts = HashMap::<_, usize>::new();
        for Delivery { what, causes } in arrivals(life, &texts).into_iter().flatten() {
            let count = *counts.entry(what.clone()).and_modify(|count| *count += 1).or_insert(1);
            breaches
                .require(count <= causes.len().max(1), || format!("{what} reached {run:?} again"));
        }
    }
    for (number, case) in evidence.cases().0 {
        let workers: HashSet<_> = case.acts.iter().map(|act| act.target().0).collect();
        breaches.require(case.acts.len() == workers.len(), || {
            format!("call {number} has two attempts")
        });
    }
    let (mut ids, mut programs) = (HashSet::new(), HashSet::new());
    for attempt in evidence.journal.of_kind(ATTEMPT) {
        let target = attempt.text("/target_actor");
        let id = attempt.text("/caller_id");
        breaches.require(id.is_empty() || ids.insert((target, id)), || {
            format!("the id {id} has a second attempt on {target}")
        });
    }
    for start in evidence.starts().into_iter().filter_map(|(_, start)| start) {
        breaches.require(programs.insert(start.seq), || {
            format!("the program of {} ran twice", start.label())
        });
    }
}

/// One worker's acts reach it in the order of their attempts.
pub fn ledger_order(evidence: &Evidence, breaches: &mut Breaches) {
    let texts = texts(evidence);
    for (run, life) in &evidence.lives() {
        for sort in arrivals(life, &texts) {
            let mut reached = 0;
            for Delivery { what, causes } in sort.iter().filter(|seen| !seen.causes.is_empty()) {
                let next = causes.iter().map(|act| act.attempt.seq).find(|seq| *seq >= reached);
                breaches.require(next.is_some(), || format!("{what} reached {run:?} out of order"));
                reached = next.unwrap_or(reached);
            }
        }
    }
}

/// Something that reached a terminal, and the attempts on that run which asked for it.
struct Delivery<'a> {
    what: String,
    causes: Vec<&'a RecordedAct<'a>>,
}

/// The text that each DRIVE's caller typed, by reference.
fn texts(evidence: &Evidence) -> HashMap<&str, String> {
    let cases = evidence.cases().0;
    let typed = cases.values().flat_map(|case| {
        let drives = case.acts.iter().filter(|act| act.is("DRIVE"));
        drives.map(|act| (act.reference(), case.call.text()))
    });
    typed.collect()
}

/// What a witness would report of this act.
fn trace(act: &RecordedAct, texts: &HashMap<&str, String>) -> Option<String> {
    match act.attempt.text("/intervention") {
        "SHAPE" => Some(format!("the size {:?}", act.size())),
        // A viewer can leave before its keys have been read.
        "DRIVE" if act.all(OUTCOME).any(|outcome| outcome.json["bytes_at_most"] == 0) => None,
        "DRIVE" => texts.get(act.reference()).cloned(),
        "STOP" => Some("SIGTERM".into()),
        _ => None,
    }
}

/// The sizes, the lines and the signals of one run, each in the order of their arrival.
fn arrivals<'a>(life: &'a Life, texts: &HashMap<&str, String>) -> [Vec<Delivery<'a>>; 3] {
    let mut causes = HashMap::<_, Vec<_>>::new();
    for act in &life.acts {
        causes.entry(trace(act, texts)).or_default().push(act);
    }
    let seen = life.testimony.cloned().unwrap_or_default();
    let mut sizes: Vec<_> = seen.sizes.iter().map(|size| format!("the size {size:?}")).collect();
    if life.is_restart && !sizes.is_empty() && !causes.contains_key(&sizes.first().cloned()) {
        sizes.remove(0);
    }
    [sizes, seen.lines, vec!["SIGTERM".into(); seen.terms]].map(|sort: Vec<String>| {
        let arrival = |what: String| Delivery {
            causes: causes.get(&Some(what.clone())).cloned().unwrap_or_default(),
            what,
        };
        sort.into_iter().map(arrival).collect()
    })
}
