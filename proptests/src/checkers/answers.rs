//! The journal against what the callers asked and were told.

use std::collections::HashMap;

use stepin::{Answer, Code, Happened};

use super::Findings;
use crate::accounts::call::{Deed, Heard, spell};
use crate::accounts::journal::START;
use crate::accounts::rule::{Rule, SENTINEL};
use crate::accounts::{Case, Evidence};

/// Each answer agrees with the ledger, and a refusal means that nothing was sent.
pub fn told_the_truth(evidence: &Evidence, findings: &mut Findings) {
    let acts = evidence.journal.acts();
    let by_reference: HashMap<_, _> = acts.iter().map(|act| (act.reference(), act)).collect();
    for (number, Case { call, acts }) in evidence.cases().0 {
        let Some(heard) = evidence.history.heard.get(&number) else { continue };
        let named = heard.reference().and_then(|reference| by_reference.get(&*reference));
        let agrees = match heard {
            Heard::Answer(Answer::Settled(outcome)) => {
                acts.first().is_some_and(|act| act.brief() == spell(outcome))
            }
            Heard::Answer(Answer::Repeated(outcome)) => named.is_some_and(|act| {
                let id = Some(act.attempt.text("/caller_id"));
                act.brief() == spell(outcome) && id == call.request.id.as_deref()
            }),
            Heard::Answer(Answer::Unrecorded { measured, .. }) => acts
                .first()
                .is_some_and(|act| act.outcome() == "alone" || act.brief() == spell(measured)),
            Heard::Answer(Answer::Unresolved(_)) => true,
            Heard::Refusal(refusal) => {
                let text = call.text();
                let arrived = evidence.testimonies.iter().any(|witness| match call.request.deed {
                    Deed::Run => {
                        witness.label == call.label && refusal.happened == Happened::Nothing
                    }
                    _ => witness.lines.contains(&text),
                });
                // These say that there is no record. Others may leave a lone attempt behind.
                let unrecorded = !matches!(
                    refusal.code,
                    Code::LedgerUnwritable | Code::ParticipantIndeterminate
                );
                let unsent = acts.iter().all(|act| matches!(act.outcome(), "alone" | "REFUSED"));
                !arrived && unsent && (acts.is_empty() || !unrecorded)
            }
            Heard::Effect(_) | Heard::Pending | Heard::Reported(_) | Heard::Ruled => true,
            Heard::Started { generation } => evidence.journal.of_kind(START).any(|start| {
                start.label() == call.label && start.number("/worker_generation") == *generation
            }),
        };
        findings.require(agrees, || {
            let held: Vec<_> = acts
                .iter()
                .chain(named.copied())
                .map(super::super::accounts::journal::Act::brief)
                .collect();
            format!("call {number} heard \"{}\", and the ledger holds {held:?}", heard.brief())
        });
    }
}

/// Law 6: each attempt is some caller's, as it was asked, and no two connections share a peer.
pub fn who_asked(evidence: &Evidence, findings: &mut Findings) {
    let ((cases, strays), mut peers) = (evidence.cases(), HashMap::new());
    let red = cases.values().any(|case| case.call.request.deed == Deed::Rule(Rule::Red));
    for act in strays {
        let by_sentinel = red && act.is("FREEZE") && act.attempt.label() == SENTINEL;
        findings.require(by_sentinel, || format!("nobody asked for {}", act.reference()));
    }
    for (number, Case { call, acts }) in &cases {
        for act in acts {
            let (request, attempt) = (&call.request, act.attempt);
            let size = match request.deed {
                Deed::Shape { rows, cols } => (rows.into(), cols.into()),
                _ => (0, 0),
            };
            let is_aimed = match request.deed {
                Deed::Rule(Rule::Freeze { all } | Rule::Thaw { all }) => {
                    all || act.target().0 == request.worker
                }
                _ => act.target() == (&request.worker, request.generation),
            };
            let as_asked = act.is(request.deed.name())
                && is_aimed
                && act.size() == size
                && attempt.text("/caller_id") == request.id.as_deref().unwrap_or("");
            findings.require(as_asked, || format!("call {number} asked for something else"));
            let peer = attempt.text("/initiator/control_peer_ref");
            let is_own = *peers.entry(peer).or_insert(&call.label) == &call.label;
            findings.require(peer.starts_with("pc-") && is_own, || {
                format!("call {number} is recorded under another's peer, {peer}")
            });
        }
    }
}

/// Law 8: a call is answered unless its runtime died, and a participant's fault is classified.
pub fn fault_is_a_value(Evidence { history, .. }: &Evidence, findings: &mut Findings) {
    // The last death is the harness's own, after every call has had its time.
    let cut_short = history.deaths.iter().rev().nth(1).map_or(0, |death| death.calls);
    for number in history.calls.keys() {
        let classified = match history.heard.get(number) {
            None => *number < cut_short,
            Some(Heard::Refusal(refusal)) => {
                let advice = (refusal.retryable, refusal.requires_human, refusal.happened);
                match refusal.code {
                    Code::ParticipantIndeterminate => advice == (false, true, Happened::Unknown),
                    Code::ParticipantNotApplied | Code::ParticipantUnavailable => {
                        advice == (true, false, Happened::Nothing)
                    }
                    _ => true,
                }
            }
            Some(_) => true,
        };
        findings.require(classified, || format!("call {number} got no classified answer"));
    }
}
