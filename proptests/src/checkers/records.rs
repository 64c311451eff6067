//! The laws that can be read from the records alone.

use std::collections::HashSet;

use serde_json::Value;

use super::Breaches;
use crate::accounts::Evidence;
use crate::accounts::call::KEYS;
use crate::accounts::journal::{ACKNOWLEDGEMENT, ATTEMPT, OBSERVATION, OUTCOME};

/// Law 2: one attempt, then one outcome at most, and none from a later runtime.
pub fn append_only(Evidence { journal, history, .. }: &Evidence, breaches: &mut Breaches) {
    let mut begun = HashSet::new();
    for entry in &journal.entries {
        let reference = entry.text("/intervention_ref");
        let seq = entry.seq;
        match entry.kind() {
            ATTEMPT => breaches.require(begun.insert(reference), || {
                format!("record {seq} is a second attempt of {reference}")
            }),
            OUTCOME | OBSERVATION | ACKNOWLEDGEMENT => breaches
                .require(begun.contains(reference), || format!("record {seq} has no attempt")),
            _ => {}
        }
    }
    for act in journal.acts() {
        let reference = act.reference();
        breaches.require(act.all(OUTCOME).count() <= 1, || format!("{reference} has two outcomes"));
        for outcome in act.all(OUTCOME) {
            let open = act.attempt.seq..outcome.seq;
            breaches.require(!history.deaths.iter().any(|d| open.contains(&d.journal)), || {
                format!("{reference} was alone when its runtime died, and has an outcome now")
            });
        }
    }
}

/// Law 3: each outcome gives its grounds, and only an APPLIED one is committed.
pub fn only_measured(evidence: &Evidence, breaches: &mut Breaches) {
    for entry in &evidence.journal.entries {
        let outcome = entry.text("/outcome");
        let has = |key| entry.json.get(key).is_some();
        let grounded = match entry.kind() {
            ATTEMPT => entry.json["committed"] == false,
            OUTCOME => {
                entry.json["committed"] == (outcome == "APPLIED")
                    && has("refused_as") == (outcome == "REFUSED")
                    && has("reason") == (outcome == "INDETERMINATE")
                    && (outcome != "APPLIED" || entry.text("/attested_by") == "host")
            }
            _ => true,
        };
        breaches.require(grounded, || format!("record {} claims more than it shows", entry.seq));
    }
}

/// Law 5: an unknown SHAPE is looked at once at most, in its own generation, and stays unknown.
pub fn looking_settles_nothing(evidence: &Evidence, breaches: &mut Breaches) {
    for act in evidence.journal.acts() {
        for (nth, look) in act.all(OBSERVATION).enumerate() {
            let seq = look.seq;
            let seen = (look.number("/rows"), look.number("/cols"));
            let word =
                if seen == act.size() { "REQUESTED_GEOMETRY_OBSERVED" } else { "NOT_CONVERGED" };
            let fits = nth == 0
                && act.is("SHAPE")
                && look.text("/observation") == word
                && look.number("/worker_generation") == act.target().1;
            breaches.require(fits, || format!("observation {seq} does not fit its attempt"));
            let settles = !act.is_unknown() || act.all(OUTCOME).any(|outcome| outcome.seq > seq);
            breaches.require(!settles, || format!("observation {seq} goes with {}", act.outcome()));
        }
    }
}

/// Law 7: an intervention's records name their agent as `target_actor`, at the top.
pub fn target_actor(Evidence { journal, .. }: &Evidence, breaches: &mut Breaches) {
    for act in journal.acts() {
        for entry in act.records() {
            let target = entry.text("/target_actor");
            let is_named = !target.is_empty() && target == act.target().0;
            breaches.require(is_named && entry.json.get("actor").is_none(), || {
                format!("record {} does not name its agent as a top-level target_actor", entry.seq)
            });
        }
    }
}

/// Law 9: no file holds what was typed, its echo, or its exact count.
pub fn no_keystrokes(Evidence { files, journal, .. }: &Evidence, breaches: &mut Breaches) {
    for (path, bytes) in files {
        let found = memchr::memmem::find(bytes, KEYS.as_bytes());
        breaches.require(found.is_none(), || format!("{} holds keystrokes", path.display()));
    }
    for outcome in journal.of_kind(OUTCOME) {
        breaches.require(outcome.number("/bytes_at_most").is_multiple_of(64), || {
            format!("record {} counts keystrokes", outcome.seq)
        });
    }
}

/// Law 10: no forbidden key, and no string but a plain word, at any depth.
pub fn plain(evidence: &Evidence, breaches: &mut Breaches) {
    for entry in &evidence.journal.entries {
        breaches.require(is_plain(&entry.json), || format!("this is not plain: {}", entry.line));
    }
}

fn is_plain(value: &Value) -> bool {
    const FORBIDDEN: &str = "channel_epoch effect_endpoint effect_channel fd descriptor socket \
        endpoint sock request_id";
    match value {
        Value::Object(members) => members.iter().all(|(key, member)| {
            FORBIDDEN.split(' ').all(|word| word != key) && (key == "kind" || is_plain(member))
        }),
        Value::Array(items) => items.iter().all(is_plain),
        Value::String(text) => {
            (1..=128).contains(&text.len())
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._:-".contains(&byte))
        }
        _ => true,
    }
}
