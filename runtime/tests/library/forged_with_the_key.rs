//! What `verify` catches of someone who has the world's key: records that break a law.

use serde_json::json;
use stepin::Digest;

use crate::support::forger::*;

/// `forge` gives the index of the first bad record.
#[track_caller]
fn breaks(words: &str, forge: impl FnOnce(&mut Forger) -> usize) {
    let mut forger = Forger::new();
    let at = forge(&mut forger);
    forger.rechain().sign(&OWN_KEY).relist().is_caught_at(at, words);
}

fn without(kind: &str, id: Option<&str>) -> impl FnOnce(&mut Forger) -> usize {
    move |forger| {
        let at = forger.find(kind, id);
        forger.records.remove(at);
        at
    }
}

fn twice(kind: &str, id: Option<&str>) -> impl FnOnce(&mut Forger) -> usize {
    move |forger| {
        let at = forger.find(kind, id);
        forger.records.insert(at, forger.records[at].clone());
        at + 1
    }
}

fn with(
    kind: &str,
    id: &str,
    member: &str,
    value: impl ToString,
) -> impl FnOnce(&mut Forger) -> usize {
    move |forger| {
        let at = forger.find(kind, Some(id));
        forger.records[at][member] = json!(value.to_string());
        at
    }
}

#[test]
fn an_outcome_with_no_attempt() {
    breaks("no attempt", without("intervention-attempt", None));
    breaks("no attempt", without("effect-attempt", Some("greet")));
    breaks("no attempt", without("effect-attempt", Some("late")));
}

#[test]
fn two_outcomes_or_two_attempts() {
    breaks("resolved already", twice("intervention-outcome", None));
    breaks("resolved already", twice("effect-receipt", Some("greet")));
    breaks("second outcome", twice("effect-receipt", Some("voted")));
    breaks("no request that is waiting", twice("effect-attempt", Some("greet")));
}

#[test]
fn an_outcome_that_claims_too_much() {
    breaks("only an APPLIED", with("effect-receipt", "greet", "outcome", "INDETERMINATE"));
}

#[test]
fn an_attempt_without_its_exact_approval() {
    let other = Digest::of(b"other");
    breaks("lacks the authority", without("decision", Some("greet")));
    breaks("another text", with("decision", "greet", "display_hash", other));
    breaks("not exactly", with("effect-attempt", "greet", "payload_hash", other));
    breaks("not exactly", with("effect-attempt", "greet", "display_hash", other));
    breaks("lacks the authority", with("attempt", "greet", "checked_at", "2999-01-01T00:00:00Z"));
    breaks("no request", |forger| with("decision", "greet", "decision", "denied")(forger) + 1);
}

#[test]
fn a_display_hash_or_class_that_does_not_derive() {
    breaks("do not derive", with("request", "greet", "class", "email"));
    breaks("do not derive", |forger| {
        let mut change = |kind| with(kind, "greet", "display_hash", Digest::of(b"ls"))(forger);
        ["request", "decision", "attempt"].map(&mut change)[0]
    });
}

#[test]
fn a_bad_reconciliation() {
    let other = Digest::of(b"other");
    breaks("not signed", with("reconciliation", "late", "finding", "no-effects"));
    breaks("not signed", with("reconciliation", "late", "reason_hash", other));
    breaks("another snapshot", without("effect-observation", Some("late")));
    breaks("resolved already", twice("reconciliation", Some("late")));
}

#[test]
fn a_lapse_that_would_hide_an_attempt() {
    breaks("lapse", |forger| {
        let mut lapse = forger.records[forger.find("lapse", Some("voided"))].clone();
        let attempt = &forger.records[forger.find("attempt", Some("voted"))];
        for member in ["effect_ref", "invocation_id"] {
            lapse[member] = attempt[member].clone();
        }
        forger.records.push(lapse);
        forger.records.len() - 1
    });
}

#[test]
fn an_id_that_is_bound_to_a_second_payload() {
    breaks("another payload", with("request", "voided", "invocation_id", "denied"));
}

#[test]
fn a_repair_that_names_another_record() {
    for (member, value) in [("seq", json!(7)), ("hash", json!(Digest::of(b"other")))] {
        breaks("does not follow", |forger| {
            let at = forger.find("world-repaired", None);
            forger.records[at]["follows"][member] = value;
            at
        });
    }
}
