//! Each checker must object to evidence that is forged against its law.

mod forgery;

use std::path::Path;
use std::time::Duration;

use serde_json::json;
use stepin::Code;

use self::forgery::{Forgery, governed, sound, succeeded};
use super::laws::*;
use crate::accounts::call::{Heard, KEYS, Verb};
use crate::accounts::diary::{Condition, Death};
use crate::accounts::journal::{self, OBSERVATION, OUTCOME};
use crate::accounts::outside::Ran;
use crate::accounts::rule::Rule;

/// Where the records of the one SHAPE and the one DRIVE are.
const SHAPE: usize = 3;
const DRIVE: usize = 5;

fn sealed() -> Condition {
    Condition::Sealed("damage".into())
}

type Forge = fn(&mut Forgery);

const OF_INTERVENTIONS: &[(&str, Forge)] = &[
    ("chain", |f| drop(f.files.insert("ledger/2".into(), b"{\"id\"".into()))),
    (LOST, |f| drop(f.records.pop())),
    (LOST, |f| f.files.retain(|path, _| !path.starts_with("payloads"))),
    ("never-sealed", |f| f.found(99, [sealed()])),
    ("seal-stands", |f| f.found(99, [Condition::Tampered, sealed(), Condition::Whole])),
    ("seal-stands", |f| f.found(f.last_call(), [Condition::Tampered, sealed()])),
    ("root", |f| drop(f.files.insert("key".into(), "11".repeat(32).into()))),
    ("root", |f| f.history.deaths.push(Death { journal: 7, root: 5, calls: 99 })),
    ("append-only", |f| f.records.push(f.records[SHAPE + 1].clone())),
    ("append-only", |f| f.history.deaths.push(Death { journal: 4, root: 0, calls: 0 })),
    ("looking-settles-nothing", |f| {
        let mut look = f.records[SHAPE + 1].clone();
        look["kind"] = json!(OBSERVATION);
        f.records.push(look);
    }),
    ("target-actor", |f| f.records[SHAPE + 1]["actor"] = json!("agent")),
    ("no-keystrokes", |f| drop(f.files.insert("log".into(), f.witness.lines[0].clone().into()))),
    ("no-keystrokes", |f| f.records[DRIVE + 1]["bytes_at_most"] = json!(13)),
    ("plain", |f| f.records[SHAPE]["basis"]["fd"] = json!(3)),
    ("plain", |f| f.records[1]["locus_ref"] = json!("/a/path")),
    ("attempt-first", |f| f.witness.lines.push(format!("{KEYS}99"))),
    ("attempt-first", |f| f.witness.terms = 1),
    ("attempt-first", |f| f.records[SHAPE]["target"]["worker_generation"] = json!(2)),
    ("only-measured", |f| f.witness.lines.clear()),
    ("only-measured", |f| f.witness.sizes.clear()),
    ("only-measured", |f| f.records[SHAPE]["committed"] = json!(true)),
    ("only-measured", |f| f.records[SHAPE + 1]["attested_by"] = json!("runtime")),
    (REPEATED, |f| f.witness.lines.push(f.witness.lines[0].clone())),
    (REPEATED, |f| f.records[SHAPE]["caller_id"] = json!("id")),
    ("ledger-order", |f| {
        let mut later = f.records[SHAPE].clone();
        (later["intervention_ref"], later["request"]["rows"]) = (json!("iv_0"), json!(31));
        f.records.push(later);
        f.witness.sizes.insert(0, (31, 90));
    }),
    (TRUTH, |f| f.records[DRIVE + 1]["outcome"] = json!("INDETERMINATE")),
    (TRUTH, |f| {
        f.history.heard.insert(f.last_call(), Heard::Refusal(Code::ParticipantNotApplied.into()));
    }),
    (TRUTH, |f| f.deny(|verb| verb == Verb::Run)),
    (TRUTH, |f| f.deny(|verb| matches!(verb, Verb::Shape { .. }))),
    ("who-asked", |f| f.records[SHAPE]["initiator"]["label"] = json!("another")),
    ("fault-is-a-value", |f| drop(f.history.heard.remove(&f.last_call()))),
];

const AUTHORISED: &str = "authorised";
const DISSENT: &str = "dissent-stands";
const STILL: &str = "stands-still";
const PAST: &str = "2000-01-01T00:00:00Z";

const OF_EFFECTS: &[(&str, Forge)] = &[
    ("attempt-first", |f| f.runs.push(Ran { mark: "agent.other".into(), call: 0 })),
    ("attempt-first", |f| f.history.deaths.push(Death { journal: 99, root: 1, calls: 0 })),
    (REPEATED, |f| f.runs.push(f.runs[0].clone())),
    (REPEATED, |f| f.record("attempt", "grant")["spent_as"] = json!("person")),
    ("only-measured", |f| f.runs.clear()),
    (TRUTH, |f| f.deny(|verb| matches!(verb, Verb::Rule(Rule::Grant { .. })))),
    (TRUTH, |f| f.deny(|verb| matches!(verb, Verb::Rule(Rule::Mode(..))))),
    (TRUTH, |f| f.deny(|verb| matches!(verb, Verb::Rule(Rule::Vote(..))))),
    (TRUTH, |f| f.deny(|verb| matches!(verb, Verb::Rule(Rule::Approve(..))))),
    (TRUTH, |f| f.deny(|verb| matches!(verb, Verb::Rule(Rule::Freeze { .. })))),
    (TRUTH, |f| {
        f.deny(|verb| matches!(verb, Verb::Effect { .. }));
        f.runs.pop();
    }),
    (TRUTH, |f| f.runs[0].call = 0),
    (TRUTH, |f| drop(f.records.remove(f.at("thaw", "")))),
    (TRUTH, |f| f.record("authority-grant", "")["kind"] = json!("another@1")),
    (TRUTH, |f| f.record("receipt", "grant")["outcome"] = json!("INDETERMINATE")),
    (AUTHORISED, |f| drop(f.records.remove(f.at("decision", "person")))),
    (AUTHORISED, |f| f.record("attempt", "person")["payload_hash"] = json!("other")),
    (EXPIRY, |f| f.record("request", "person")["expires_at"] = json!(PAST)),
    (EXPIRY, |f| f.record("authority-grant", "")["expires_at"] = json!(PAST)),
    (AUTHORISED, |f| f.record("authority-grant", "")["initiator"]["label"] = json!("nobody")),
    (AUTHORISED, |f| f.record("request", "grant")["may_have_run"] = json!(true)),
    (AUTHORISED, |f| {
        f.ask(|verb| {
            if let Verb::Rule(Rule::Grant { budget, .. }) = verb {
                *budget = 0;
            }
        });
    }),
    (AUTHORISED, |f| {
        f.ask(|verb| {
            if let Verb::Effect { in_scope, .. } = verb {
                *in_scope = false;
            }
        });
    }),
    (AUTHORISED, |f| drop(f.records.remove(f.at("vote", "quorum")))),
    (AUTHORISED, |f| f.record("vote", "quorum")["seat"] = json!("s3")),
    (AUTHORISED, |f| f.record("enrolment", "")["member"]["holder"] = json!("agent")),
    (AUTHORISED, |f| f.hasten(&["freeze"])),
    (AUTHORISED, |f| f.hasten(&["freeze", "thaw"])),
];

const OF_SUCCESSION: &[(&str, Forge)] = &[
    (INHERITED, |f| f.rest_on(1)),
    (INHERITED, |f| {
        f.record("start-attempt", "")["worker_ref"] = f.records[1]["worker_ref"].clone();
    }),
    (INHERITED, |f| f.record("start-attempt", "")["worker_generation"] = json!(1)),
    (INHERITED, |f| {
        let told = Heard::Refusal(Code::InvocationRequiresReconciliation.into());
        f.history.heard.insert(f.call_that_heard("refusal invocation-spent"), told);
    }),
    (INHERITED, |f| {
        f.history.heard.insert(f.last_call(), Heard::Refusal(Code::InvocationSpent.into()));
    }),
    (EXPIRY, |f| {
        let expiry = f.at("authority-expiry", "");
        f.records[expiry]["grant_ref"] = f.record("authority-grant", "")["grant_ref"].clone();
        let expiry = f.records.remove(expiry);
        f.records.insert(f.at("effect-attempt", ""), expiry);
    }),
    (EXPIRY, |f| {
        let set_back = json!({ "kind": journal::CLOCK, "set_back_ms": 3_600_000 });
        f.records.insert(f.at("effect-attempt", ""), set_back);
    }),
    (EXPIRY, |f| {
        f.history.calls.last_entry().unwrap().get_mut().began.slept += Duration::from_secs(700);
    }),
    (DISSENT, |f| f.record("request", "opposed:again")["contested"] = json!(false)),
    (DISSENT, |f| f.record("attempt", "opposed:again")["decided_by"]["kind"] = json!("quorum")),
    (STILL, |f| {
        let freeze = f.call_of(|verb| matches!(verb, Verb::Rule(Rule::Freeze { .. })));
        f.witness.stirred.push(f.history.ended[&freeze].awake);
    }),
];

#[tokio::test]
async fn forged_successions_expiries_dissents_and_holds_are_caught() -> anyhow::Result<()> {
    assert_caught(&succeeded().await?, OF_SUCCESSION);
    Ok(())
}

fn assert_caught(sound: &Forgery, forgeries: &[(&str, Forge)]) {
    assert_eq!(sound.clone().objections(), [""; 0]);
    for (nth, (check, forge)) in forgeries.iter().enumerate() {
        let mut forgery = sound.clone();
        forge(&mut forgery);
        assert!(forgery.objections().contains(check), "{check} missed forgery {nth}");
    }
}

#[tokio::test]
async fn forged_effects_and_authority_are_caught() -> anyhow::Result<()> {
    let mut sound = governed().await?;
    let marks: Vec<_> = sound.runs.iter().map(|ran| &ran.mark).collect();
    assert_eq!(marks, ["agent.person", "agent.grant", "agent.quorum"]);
    assert_caught(&sound, OF_EFFECTS);
    assert!(verify(&sound.files)?.is_none());
    sound.files.retain(|path, _| !path.starts_with("payloads"));
    assert!(verify(&sound.files)?.is_some());
    Ok(())
}

#[tokio::test]
async fn each_checker_objects_to_its_forgery_and_none_to_the_truth() -> anyhow::Result<()> {
    let sound = sound().await?;
    assert!(sound.files.contains_key(Path::new("key")) && journal::root(&sound.files)["seq"] == 7);
    assert!([SHAPE, DRIVE].iter().all(|at| sound.records[at + 1]["kind"] == OUTCOME));
    let mut later = sound.clone();
    later.records.push(json!({ "kind": "of-a-later-version@1", "actor": "agent" }));
    assert_eq!(later.objections(), [""; 0]);
    assert_caught(&sound, OF_INTERVENTIONS);
    for (check, _) in OF_STORAGE.iter().chain(OF_ACTS) {
        assert!(
            [OF_INTERVENTIONS, OF_EFFECTS, OF_SUCCESSION]
                .concat()
                .iter()
                .any(|(forged, _)| forged == check),
            "{check} has no forgery"
        );
    }
    Ok(())
}
