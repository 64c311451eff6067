//! The records of effects against what really ran, and what agents were told.

use std::collections::{HashMap, HashSet};

use stepin::{EffectAnswer, Outcome, Reported};

use super::Findings;
use crate::accounts::Evidence;
use crate::accounts::call::Heard;
use crate::accounts::journal::{Act, RECEIPT, RECONCILIATION};
use crate::accounts::outside::mark;

/// Law 1: whatever ran has an attempt, which the root held before its runtime died.
pub fn attempt_first(evidence: &Evidence, findings: &mut Findings) {
    let effects = by_mark(evidence);
    for run in &evidence.runs {
        let anchored = effects.get(run).is_some_and(|Act { attempt, .. }| {
            let next = evidence.history.deaths.iter().find(|death| death.journal >= attempt.seq);
            next.is_none_or(|death| death.root >= attempt.seq)
        });
        findings.require(anchored, || format!("{run} ran without a durable attempt"));
    }
}

/// Law 4: an id has one attempt at most, and runs once at most.
pub fn never_repeat(evidence: &Evidence, findings: &mut Findings) {
    let attempted = evidence.journal.effects().iter().map(|e| e.attempt.mark()).collect();
    for (marks, what) in [(&evidence.runs, "ran"), (&attempted, "was attempted")] {
        let mut seen = HashSet::new();
        for mark in marks {
            findings.require(seen.insert(mark), || format!("{mark} {what} twice"));
        }
    }
}

/// Laws 2 and 3: what is APPLIED ran, what is REFUSED did not, and no outcome comes afterwards.
pub fn only_measured(evidence: &Evidence, findings: &mut Findings) {
    let runs: HashSet<_> = evidence.runs.iter().collect();
    for effect in evidence.journal.effects() {
        let (mark, outcome) = (effect.attempt.mark(), effect.outcome());
        let belied = if runs.contains(&mark) { "REFUSED" } else { "APPLIED" };
        findings.require(outcome != belied, || format!("{mark} is falsely {outcome}"));
        for (nth, receipt) in effect.all(RECEIPT).enumerate() {
            let open = effect.attempt.seq..receipt.seq;
            // Only an agent can outlive the runtime and still say what it measured.
            let is_late = effect.attempt.text("/executor") != "agent"
                && evidence.history.deaths.iter().any(|death| open.contains(&death.journal));
            findings.require(nth == 0 && !is_late, || format!("{mark} got an outcome afterwards"));
        }
        let is_moot = effect.all(RECONCILIATION).count() > usize::from(effect.is_unknown());
        findings.require(!is_moot, || format!("{mark} is reconciled without need"));
    }
}

/// What an agent was told is in the ledger, and a result is that effect's own.
pub fn told_the_truth(evidence: &Evidence, findings: &mut Findings) {
    let effects = by_mark(evidence);
    for (number, heard) in &evidence.history.heard {
        let request = &evidence.history.calls[number].request;
        let mark = mark(&request.worker, request.id.as_deref().unwrap_or(""));
        let effect = effects.get(&mark);
        let holds = |outcome: &str| effect.is_some_and(|effect| effect.outcome() == outcome);
        let agrees = match heard {
            Heard::Effect(EffectAnswer::Done(done)) => {
                (holds(&done.outcome.to_string()) || !done.recorded && holds("alone"))
                    && (done.outcome != Outcome::Applied
                        || done.cut
                        || done.stdout.0 == mark.as_bytes())
            }
            Heard::Effect(EffectAnswer::Reconciled { .. }) => {
                effect.is_some_and(|effect| effect.all(RECONCILIATION).count() == 1)
            }
            Heard::Reported(Reported::Outcome | Reported::Repeated) => holds("APPLIED"),
            _ => true,
        };
        findings.require(agrees, || format!("{mark} heard \"{}\", falsely", heard.brief()));
    }
}

fn by_mark(evidence: &Evidence) -> HashMap<String, Act<'_>> {
    evidence.journal.effects().into_iter().map(|effect| (effect.attempt.mark(), effect)).collect()
}
