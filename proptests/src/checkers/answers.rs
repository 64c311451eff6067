//! The journal against what the callers asked and were told.

use std::collections::{HashMap, HashSet};

use stepin::{Answer, Code, Happened, Ref};

use super::Breaches;
use crate::accounts::call::{Heard, LoggedCall, Verb, spell};
use crate::accounts::journal::*;
use crate::accounts::rule::{Rule, SEATS, SENTINEL};
use crate::accounts::{Case, Evidence};

/// Law 11: each answer to a person agrees with the ledger and the witnesses.
pub fn told_the_truth(evidence: &Evidence, breaches: &mut Breaches) {
    let all = evidence.journal.acts();
    let by_reference: HashMap<_, _> = all.iter().map(|act| (act.reference(), act)).collect();
    let named = |answer: &Answer| by_reference.get(&*answer.reference().to_string()).copied();
    let typed: HashSet<_> =
        evidence.testimonies.iter().flat_map(|witness| &witness.lines).collect();
    let starts = evidence.starts().into_iter().filter_map(|(_, start)| start);
    let started: HashSet<_> = starts.map(RawRecord::label).collect();
    let mut labelled = HashMap::<_, Vec<_>>::new();
    for entry in evidence.journal.entries.iter().filter(|entry| entry.kind() != ATTEMPT) {
        labelled.entry(entry.label()).or_default().push(entry);
    }
    for (number, Case { call, acts }) in evidence.cases().0 {
        let Some(heard) = evidence.history.heard.get(&number) else { continue };
        let own = labelled.get(&*call.label).map_or(&[][..], Vec::as_slice);
        let agrees = match heard {
            Heard::Answer(answer @ Answer::Repeated(_)) => {
                let is_its =
                    |act: &RecordedAct| act.attempt.text("/caller_id") == call.request.id();
                acts.is_empty()
                    && named(answer).is_some_and(|act| is_its(act) && fits(answer, Some(act)))
            }
            // It may be that of an earlier call under the same id.
            Heard::Answer(answer @ Answer::Unresolved(_)) if acts.is_empty() => {
                !typed.contains(&call.text())
                    && named(answer)
                        .is_none_or(|act| act.attempt.text("/caller_id") == call.request.id())
            }
            Heard::Answer(answer) => fits(answer, acts.first()),
            Heard::Refusal(_) if heard.is_nothing() || heard.is_of_an_earlier_call() => {
                acts.is_empty() && !typed.contains(&call.text()) && !started.contains(&*call.label)
            }
            // Its attempt may stand, but nothing was sent on it.
            Heard::Refusal(_) => {
                !typed.contains(&call.text())
                    && acts.iter().all(|act| matches!(act.outcome(), "alone" | "REFUSED"))
            }
            Heard::Started { generation } => {
                let run = (call.request.worker.as_str(), *generation);
                own.iter().any(|start| start.kind() == START && start.run() == run)
            }
            Heard::Swept(swept) => swept.iter().all(|one| match &one.answer {
                Ok(answer) => fits(answer, named(answer)),
                Err(refusal) => {
                    acts.iter().filter(|act| act.target().0 == one.worker.as_str()).all(|act| {
                        refusal.happened == Happened::Unknown
                            && matches!(act.outcome(), "alone" | "REFUSED")
                    })
                }
            }),
            Heard::Counted(count) => {
                let listed =
                    |entry: &&RawRecord| entry.json["payload_hashes"].as_array().map(Vec::len);
                own.iter().map(|entry| listed(entry).unwrap_or(1)).sum::<usize>() == *count
            }
            Heard::Ruled => is_recorded(evidence, call, own),
            // These are an agent's, which `effects` holds against the ledger.
            Heard::Effect(_) | Heard::Pending | Heard::Reported(_) => continue,
        };
        breaches.require(agrees, || {
            let kinds = own.iter().map(|entry| entry.kind().to_owned());
            let held: Vec<_> = acts.iter().map(RecordedAct::brief).chain(kinds).collect();
            let (asked, heard) = (call.request.verb, heard.brief());
            format!("call {number}, {asked:?}, heard \"{heard}\", and the ledger holds {held:?}")
        });
    }
}

/// Whether the answer says of this act what the ledger does.
fn fits(answer: &Answer, act: Option<&RecordedAct>) -> bool {
    match answer {
        Answer::Settled(outcome) | Answer::Repeated(outcome) => {
            act.is_some_and(|act| act.brief() == spell(outcome))
        }
        Answer::Unrecorded { measured, .. } => {
            act.is_some_and(|act| act.outcome() == "alone" || act.brief() == spell(measured))
        }
        // This claims nothing but that an attempt, if there is one, has this reference.
        Answer::Unresolved(of) => act.is_none_or(|act| act.reference() == of.to_string()),
    }
}

/// Whether the ledger holds what a call was told is done. `own` are the records with its label.
fn is_recorded(
    Evidence { journal, history, .. }: &Evidence,
    call: &LoggedCall,
    own: &[&RawRecord],
) -> bool {
    // An approval or a vote that had been given already makes no second record.
    let given = |kind, reference: Ref, says: &[(&str, &str)]| {
        let reference = reference.to_string();
        let mut about = journal.of_kind(kind).filter(|it| it.text("/effect_ref") == reference);
        about.any(|it| {
            it.seq <= history.seq_after(call) && says.iter().all(|(at, word)| it.text(at) == *word)
        })
    };
    let kind = match call.request.verb {
        Verb::Rule(Rule::Approve(of, _)) => {
            return given(DECISION, of.into(), &[("/decision", "approved")]);
        }
        Verb::Rule(Rule::Vote(seat, of, _, stance)) => {
            return given(
                VOTE,
                of.into(),
                &[("/seat", SEATS[seat].0), ("/verdict", &stance.to_string())],
            );
        }
        // These are states, which `authority` holds against the ledger.
        Verb::Rule(Rule::Mode(..) | Rule::Green) => return true,
        Verb::Rule(Rule::Deny(_)) => DECISION,
        Verb::Rule(Rule::Reconcile(..)) => RECONCILIATION,
        Verb::Rule(Rule::Grant { .. }) => GRANT,
        Verb::Rule(Rule::Seat { .. } | Rule::Sentinel) => "authority-enrolment@1",
        Verb::Remove => REMOVED,
        _ => return false,
    };
    own.iter().any(|entry| entry.kind() == kind)
}

/// Law 6: each attempt is some caller's, as it was asked, and no two connections share a peer.
pub fn who_asked(evidence: &Evidence, breaches: &mut Breaches) {
    let ((cases, strays), mut peers) = (evidence.cases(), HashMap::new());
    let red = cases.values().any(|case| case.call.request.verb == Verb::Rule(Rule::Red));
    for act in strays {
        let by_sentinel = red && act.is("FREEZE") && act.attempt.label() == SENTINEL;
        breaches.require(by_sentinel, || format!("nobody asked for {}", act.reference()));
    }
    for (number, Case { call, acts }) in &cases {
        for act in acts {
            let (request, attempt) = (&call.request, act.attempt);
            let size = match request.verb {
                Verb::Shape { rows, cols } => (rows.into(), cols.into()),
                _ => (0, 0),
            };
            let is_aimed = match request.verb {
                Verb::Rule(Rule::Freeze { all } | Rule::Thaw { all }) => {
                    all || act.target().0 == request.worker
                }
                _ => act.target() == (&request.worker, request.generation),
            };
            let as_asked = act.is(request.verb.name())
                && is_aimed
                && act.size() == size
                && attempt.text("/caller_id") == request.id();
            breaches.require(as_asked, || format!("call {number} asked for something else"));
            let peer = attempt.text("/initiator/control_peer_ref");
            let is_own = *peers.entry(peer).or_insert(&call.label) == &call.label;
            breaches.require(peer.starts_with("pc-") && is_own, || {
                format!("call {number} is recorded under another's peer, {peer}")
            });
        }
    }
}

/// Law 8: a call is answered unless its runtime died, and a participant's fault is classified.
pub fn fault_is_a_value(Evidence { history, .. }: &Evidence, breaches: &mut Breaches) {
    // The last death is the harness's own, after every call has had its time.
    let cut_short = history.deaths.iter().rev().nth(1).map_or(0, |death| death.calls);
    for number in history.calls.keys() {
        let classified = match history.heard.get(number) {
            None => *number < cut_short,
            Some(Heard::Refusal(refusal)) => {
                let advice = (refusal.retryable, refusal.requires_human, refusal.happened);
                match refusal.code {
                    Code::ParticipantIndeterminate | Code::LedgerIndeterminate => {
                        advice == (false, true, Happened::Unknown)
                    }
                    Code::ParticipantNotApplied | Code::ParticipantUnavailable => {
                        advice == (true, false, Happened::Nothing)
                    }
                    _ => true,
                }
            }
            Some(_) => true,
        };
        breaches.require(classified, || format!("call {number} got no classified answer"));
    }
}
