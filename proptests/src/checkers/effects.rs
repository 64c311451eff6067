//! The records of effects against what really ran, and what agents were told.

use std::collections::{HashMap, HashSet};

use stepin::{Code, EffectAnswer, Outcome, Reported};

use super::Breaches;
use crate::accounts::Evidence;
use crate::accounts::call::Heard;
use crate::accounts::id::{is_retry, subject};
use crate::accounts::journal::*;
use crate::accounts::outside::Ran;

/// Law 1: whatever ran has an attempt, which the root held before its runtime died.
pub fn attempt_first(evidence: &Evidence, breaches: &mut Breaches) {
    let effects = by_mark(evidence);
    for Ran { mark: run, .. } in &evidence.runs {
        let anchored = effects.get(run).is_some_and(|RecordedAct { attempt, .. }| {
            let next = evidence.history.deaths.iter().find(|death| death.journal >= attempt.seq);
            next.is_none_or(|death| death.root >= attempt.seq)
        });
        breaches.require(anchored, || format!("{run} ran without a durable attempt"));
    }
}

/// Law 4: an id has one attempt at most, and runs once at most.
pub fn never_repeat(evidence: &Evidence, breaches: &mut Breaches) {
    let attempted: Vec<_> =
        evidence.journal.of_kind(EFFECT_ATTEMPT).flat_map(RawRecord::marks).collect();
    let ran = evidence.runs.iter().map(|ran| ran.mark.clone()).collect();
    for (marks, what) in [(&ran, "ran"), (&attempted, "was attempted")] {
        let mut seen = HashSet::new();
        for mark in marks {
            breaches.require(seen.insert(mark), || format!("{mark} {what} twice"));
        }
    }
}

/// Laws 2 and 3: what is APPLIED ran, what is REFUSED did not, and no outcome comes afterwards.
pub fn only_measured(evidence: &Evidence, breaches: &mut Breaches) {
    let runs: HashSet<_> = evidence.runs.iter().map(|ran| &ran.mark).collect();
    for effect in evidence.journal.effects() {
        let (mark, outcome) = (effect.attempt.mark(), effect.outcome());
        let belied = if runs.contains(&mark) { "REFUSED" } else { "APPLIED" };
        breaches.require(outcome != belied, || format!("{mark} is falsely {outcome}"));
        for (nth, receipt) in effect.all(RECEIPT).enumerate() {
            let open = effect.attempt.seq..receipt.seq;
            // Only an agent can outlive the runtime and still say what it measured.
            let is_late = effect.attempt.text("/executor") != "agent"
                && evidence.history.deaths.iter().any(|death| open.contains(&death.journal));
            breaches.require(nth == 0 && !is_late, || format!("{mark} got an outcome afterwards"));
        }
        let is_moot = effect.all(RECONCILIATION).count() > usize::from(effect.is_unknown());
        breaches.require(!is_moot, || format!("{mark} is reconciled without need"));
    }
}

/// What an agent was told is in the ledger, and a result is that effect's own.
pub fn told_the_truth(evidence: &Evidence, breaches: &mut Breaches) {
    let (Evidence { journal, history, .. }, effects) = (evidence, by_mark(evidence));
    let mut asked = HashMap::new();
    for request in journal.of_kind(REQUEST) {
        asked.entry(request.mark()).or_insert(request.seq);
        asked.entry(subject(&request.mark()).into()).or_insert(request.seq);
    }
    let mut let_go = HashSet::new();
    for (number, heard) in &history.heard {
        let call = &history.calls[number];
        let (mark, last) = (call.request.mark(), history.seq_after(call));
        let effect = effects.get(&mark).filter(|effect| effect.attempt.seq <= last);
        let holds = |outcome: &str| effect.is_some_and(|effect| effect.outcome() == outcome);
        let has = |kind| effect.is_some_and(|effect| effect.all(kind).count() == 1);
        let agrees = match heard {
            Heard::Effect(EffectAnswer::Done(done)) => {
                let is_own =
                    |effect: &RecordedAct| done.stdout.0 == effect.attempt.mark().as_bytes();
                (holds(&done.outcome.to_string()) || !done.recorded && holds("alone"))
                    && (done.outcome != Outcome::Applied || done.cut || effect.is_some_and(is_own))
            }
            Heard::Effect(EffectAnswer::GoAhead) => effect.is_some() && let_go.insert(mark.clone()),
            Heard::Effect(EffectAnswer::Reconciled { .. }) => has(RECONCILIATION),
            Heard::Pending => {
                let joined = if is_retry(&mark) { subject(&mark) } else { &mark };
                asked.get(joined).is_some_and(|seq| *seq <= last)
                    && effect.is_none_or(|effect| effect.attempt.seq > call.began.seq)
            }
            Heard::Reported(Reported::Outcome | Reported::Repeated) => holds("APPLIED"),
            Heard::Reported(Reported::Observation) => has(LATE_REPORT),
            Heard::Refusal(refusal) if refusal.code == Code::InvocationRequiresReconciliation => {
                effect.is_some_and(RecordedAct::is_unknown)
            }
            _ => continue,
        };
        breaches.require(agrees, || {
            format!("{mark} heard \"{}\" in call {number}, falsely", heard.brief())
        });
    }
}

/// Each effect, under every id that it spent. Of two under one id, the first counts.
fn by_mark(evidence: &Evidence) -> HashMap<String, RecordedAct<'_>> {
    let effects = evidence.journal.effects().into_iter().rev();
    effects
        .flat_map(|effect| effect.attempt.marks().map(move |mark| (mark, effect.clone())))
        .collect()
}
