//! Law 12: authority belongs to the worker, and not to its name.

use std::collections::{HashMap, HashSet};

use stepin::Code;

use super::Breaches;
use crate::accounts::call::{Heard, LoggedCall, Verb};
use crate::accounts::journal::{ATTEMPT, EFFECT_ATTEMPT, GRANT, REQUEST, RawRecord, START};
use crate::accounts::{Evidence, Tenures};

/// No attempt rests on a request or a grant from before its name last changed hands.
pub fn inherits_no_authority(evidence: &Evidence, breaches: &mut Breaches) {
    let (tenures, mut made) = (Tenures::of(evidence), HashMap::new());
    for entry in &evidence.journal.entries {
        match entry.kind() {
            REQUEST => drop(made.insert(entry.text("/effect_ref"), entry.seq)),
            GRANT => drop(made.insert(entry.text("/grant_ref"), entry.seq)),
            EFFECT_ATTEMPT => {
                let changed = tenures.changed(entry.text("/actor"), entry.seq);
                for source in ["/effect_ref", "/decided_by/grant_ref"].map(|at| entry.text(at)) {
                    breaches.require(made.get(source).is_none_or(|made| *made > changed), || {
                        format!(
                            "record {} spends {source}, which was an earlier agent's",
                            entry.seq
                        )
                    });
                }
            }
            _ => {}
        }
    }
}

/// An id that an earlier agent spent is refused as such, and no other id is.
pub fn inherits_no_answer(evidence: &Evidence, breaches: &mut Breaches) {
    let (Evidence { journal, history, .. }, tenures) = (evidence, Tenures::of(evidence));
    let effects = journal.of_kind(EFFECT_ATTEMPT);
    let effects: HashMap<_, _> =
        effects.flat_map(|e| e.marks().map(|mark| (mark, e.seq))).collect();
    let acts = journal.of_kind(ATTEMPT).filter(|act| act.json.get("caller_id").is_some());
    let acts: HashMap<_, _> =
        acts.map(|act| ((act.text("/target_actor"), act.text("/caller_id")), act.seq)).collect();
    for (number, heard) in &history.heard {
        let call @ LoggedCall { request, began, .. } = &history.calls[number];
        let (name, last) = (request.worker.as_str(), history.seq_after(call));
        let spent = match request.verb {
            Verb::Effect { .. } | Verb::Report => effects.get(&request.mark()),
            _ => acts.get(&(name, request.id())),
        };
        if heard.code() == Some(Code::InvocationSpent) {
            breaches
                .require(spent.is_some_and(|spent| tenures.was_taken(name, *spent, last)), || {
                    format!("call {number} heard that an earlier agent spent its id, and none did")
                });
        }
        let attempt = spent.and_then(|seq| journal.get(*seq));
        let tells_of_it = attempt.is_some_and(|attempt| tells_of(attempt, call, heard));
        // While a name has no worker, nobody has succeeded whoever had it last.
        let stayed = tenures.changed(name, last) <= began.seq;
        let since = tenures.began(name, began.seq).filter(|_| stayed && tells_of_it);
        breaches.require(spent.zip(since).is_none_or(|(spent, since)| *spent > since), || {
            format!("call {number} heard \"{}\" of an earlier agent's id", heard.brief())
        });
    }
}

/// Whether the call was told of this attempt, as if it were about the agent that has the name.
fn tells_of(attempt: &RawRecord, call: &LoggedCall, heard: &Heard) -> bool {
    // A person who aims at the very run that it was made on is asking about that run.
    if attempt.json["target"]["worker_generation"] == call.request.generation {
        return false;
    }
    heard.is_of_an_earlier_call()
        || matches!(heard, Heard::Reported(_))
        || heard.reference().is_some_and(|named| named == attempt.text("/intervention_ref"))
}

/// The record tells agents apart: a `run` has a new `worker_ref`, and a `restart` keeps the last.
pub fn tells_agents_apart(evidence: &Evidence, breaches: &mut Breaches) {
    let (calls, mut seen, mut generations) =
        (evidence.last_calls(), HashSet::new(), HashMap::new());
    for start in evidence.journal.of_kind(START) {
        let restarts = calls.get(start.label()).is_some_and(|it| it.request.verb == Verb::Restart);
        let (name, generation) = start.run();
        breaches.require(seen.insert(start.text("/worker_ref")) != restarts, || {
            format!("record {} confuses the agents that were named {name}", start.seq)
        });
        breaches.require(generations.insert(name, generation) < Some(generation), || {
            format!("record {} gives {name} a generation that it has had", start.seq)
        });
    }
}
