//! Each checker must object to evidence that is forged against its law.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use stepin::records::{Mode, Stance};
use stepin::{Code, Run, Size};

use super::*;
use crate::accounts::call::{Call, Deed, Heard, KEYS, Request};
use crate::accounts::diary::{Condition, Death, Event, History};
use crate::accounts::journal::{OBSERVATION, OUTCOME, sha256};
use crate::accounts::outside::{Ran, Way};
use crate::accounts::rule::Rule;
use crate::accounts::time::Shift;
use crate::accounts::witness::Testimony;
use crate::accounts::{Files, journal};
use crate::caller::{Caller, moment};
use crate::faults::disk::SimulatedDisk;
use crate::rig::Rig;

/// Where the records of the one SHAPE and the one DRIVE are.
const SHAPE: usize = 3;
const DRIVE: usize = 5;

#[derive(Clone)]
struct Forgery {
    files: Files,
    records: Vec<Value>,
    witness: Testimony,
    history: History,
    runs: Vec<Ran>,
}

/// Runs a worker, and gives the label that it is recorded with. A test's program is no witness.
async fn run_cat(rig: &Rig) -> anyhow::Result<String> {
    let (Caller { person, label, .. }, number) = (rig.caller(), rig.diary.number());
    let (request, began) = (Request::new("agent", 0, Deed::Run), rig.diary.now());
    rig.diary.note(Event::Asked(Call { number, label: label.clone(), request, began }));
    let generation = person.run(Run::new(["cat"]).name("agent")).await?.generation;
    rig.diary.note(Event::Heard(
        number,
        Heard::Started { generation },
        moment(&person, &rig.diary).await,
    ));
    Ok(label)
}

/// A real world's files after a SHAPE and a DRIVE, with the other accounts to match.
async fn sound() -> anyhow::Result<Forgery> {
    let mut rig = Rig::new(Some(SimulatedDisk::new(0)))?;
    rig.start().await?;
    let (label, mut caller, size) = (run_cat(&rig).await?, rig.caller(), Size::new(30, 90));
    caller.ask(Request::new("agent", 1, Deed::Shape { rows: size.rows, cols: size.cols })).await;
    caller.ask(Request::new("agent", 1, Deed::Drive).with_id("id")).await;
    let lines = rig.diary.history().calls.values().skip(2).map(Call::text).collect();
    let sizes = vec![(30, 90)];
    let witness = Testimony { label, pid: 1, sizes, lines, ..Testimony::default() };
    Forgery::of(rig, witness).await
}

/// A real world's files after effects that a person, a grant and a quorum allowed, and a freeze.
async fn governed() -> anyhow::Result<Forgery> {
    let mut rig = Rig::new(Some(SimulatedDisk::new(0)))?;
    rig.start().await?;
    let rule = async |rule| rig.expect(&Request::rule("agent", rule), "ruled").await;
    let effect = |id, in_scope| {
        Request::new("agent", 0, Deed::Effect { way: Way::Http, in_scope }).with_id(id)
    };
    let reader = rig.world().reader();
    for mode in [Mode::Policy, Mode::Quorum] {
        rule(Rule::Mode(mode, reader.authority().epoch)).await?;
    }
    for seat in 0..4 {
        rule(Rule::Seat { seat, held: false }).await?;
    }
    rig.approve(&effect("person", true)).await?;
    rig.carry_out(&effect("person", true)).await?;
    rule(Rule::Grant { way: Way::Http, budget: 1, millis: 600_000, shadow: false }).await?;
    rig.carry_out(&effect("grant", true)).await?;
    rig.expect(&effect("quorum", false), "pending").await?;
    let pending = reader.pending().await?.remove(0);
    for seat in 0..3 {
        rule(Rule::Vote(seat, pending.reference, pending.display_hash, Stance::Approve)).await?;
    }
    rig.carry_out(&effect("quorum", false)).await?;
    rule(Rule::Freeze { all: true }).await?;
    rule(Rule::Thaw { all: true }).await?;
    Forgery::of(rig, Testimony::default()).await
}

/// A real world's files after a dissent, an expiry, a freeze, and a second worker of one name.
async fn succeeded() -> anyhow::Result<Forgery> {
    let mut rig = Rig::new(Some(SimulatedDisk::new(0)))?;
    rig.start().await?;
    let label = run_cat(&rig).await?;
    let rule = async |rule| rig.expect(&Request::rule("agent", rule), "ruled").await;
    let effect =
        |id| Request::new("agent", 0, Deed::Effect { way: Way::Http, in_scope: true }).with_id(id);
    let grant = Rule::Grant { way: Way::Http, budget: 9, millis: 600_000, shadow: false };
    let reader = rig.world().reader();
    for mode in [Mode::Policy, Mode::Quorum] {
        rule(Rule::Mode(mode, reader.authority().epoch)).await?;
    }
    for seat in 0..4 {
        rule(Rule::Seat { seat, held: false }).await?;
    }
    rig.expect(&effect("opposed"), "pending").await?;
    let pending = reader.pending().await?.remove(0);
    rule(Rule::Vote(0, pending.reference, pending.display_hash, Stance::Dissent)).await?;
    rule(grant).await?;
    rig.shift(Shift::Suspend(1000));
    rig.approve(&effect("opposed:again")).await?;
    rig.carry_out(&effect("opposed:again")).await?;
    rule(Rule::Freeze { all: false }).await?;
    rule(Rule::Thaw { all: false }).await?;
    rule(grant).await?;
    rig.carry_out(&effect("first")).await?;
    rig.expect(&Request::new("agent", 1, Deed::Stop), "APPLIED").await?;
    run_cat(&rig).await?;
    rig.expect(&effect("first"), "refusal invocation-spent").await?;
    rule(grant).await?;
    rig.carry_out(&effect("second")).await?;
    Forgery::of(rig, Testimony { label, pid: 1, terms: 1, gone: true, ..Testimony::default() })
        .await
}

impl Forgery {
    async fn of(mut rig: Rig, witness: Testimony) -> anyhow::Result<Self> {
        rig.shutdown().await?;
        let Evidence { files, journal, history, runs, .. } = rig.evidence();
        let records = journal.entries.into_iter().map(|entry| entry.json).collect();
        Ok(Self { files, records, witness, history, runs })
    }

    /// Where the last record is whose kind ends so, of the effect with this id if one is given.
    fn at(&self, kind: &str, id: &str) -> usize {
        let fits = |record: &Value| {
            record["kind"].as_str().unwrap().ends_with(&format!("{kind}@1"))
                && (id.is_empty() || record["invocation_id"] == id)
        };
        self.records.iter().rposition(fits).unwrap()
    }

    fn record(&mut self, kind: &str, id: &str) -> &mut Value {
        let at = self.at(kind, id);
        &mut self.records[at]
    }

    /// Moves the last records of these kinds to just before the last effect's attempt.
    fn hasten(&mut self, kinds: &[&str]) {
        for kind in kinds {
            let record = self.records.remove(self.at(kind, ""));
            self.records.insert(self.at("attempt", "quorum"), record);
        }
    }

    /// Changes what callers asked for.
    fn ask(&mut self, change: fn(&mut Deed)) {
        self.history.calls.values_mut().for_each(|call| change(&mut call.request.deed));
    }

    /// The names of the checkers that object, once the records are chained again.
    fn objections(mut self) -> Vec<&'static str> {
        let (mut prev, mut bytes) = ("0".repeat(64), String::new());
        for (seq, record) in (1..).zip(&mut self.records) {
            record.as_object_mut().unwrap().shift_remove("hash");
            (record["id"], record["seq"]) = (json!(format!("rcpt-{seq:012}")), json!(seq));
            record["prev"] = json!(prev);
            let text = record.to_string();
            let hashed = text.strip_suffix('}').unwrap();
            prev = sha256(hashed.as_bytes());
            bytes += &format!("{hashed},\"hash\":\"{prev}\"}}\n");
        }
        self.files.retain(|path, _| path.extension().is_none_or(|end| end != "jsonl"));
        self.files.insert("ledger/1.jsonl".into(), bytes.into());
        let evidence = Evidence::new(self.files, vec![self.witness], self.history);
        check(&Evidence { runs: self.runs, ..evidence })
            .iter()
            .map(|violation| violation.check)
            .collect()
    }

    /// The number of the last call that heard this.
    fn call_that_heard(&self, brief: &str) -> u64 {
        *self.history.heard.iter().rfind(|(_, heard)| heard.brief() == brief).unwrap().0
    }

    /// The number of the last call that asked for this.
    fn call_of(&self, is_it: fn(Deed) -> bool) -> u64 {
        self.history.calls.values().rfind(|call| is_it(call.request.deed)).unwrap().number
    }

    /// Has the last call that asked for this hear that nothing was done.
    fn deny(&mut self, is_it: fn(Deed) -> bool) {
        self.history
            .heard
            .insert(self.call_of(is_it), Heard::Refusal(Code::LedgerUnwritable.into()));
    }

    /// Has the last attempt rest on the `nth` grant.
    fn rest_on(&mut self, nth: usize) {
        let mut grants = self.records.iter().filter(|record| record["kind"] == journal::GRANT);
        let grant = grants.nth(nth).unwrap()["grant_ref"].clone();
        self.record("effect-attempt", "")["decided_by"]["grant_ref"] = grant;
    }

    /// Has this been found of the home, before the call with this number.
    fn found(&mut self, number: u64, conditions: impl IntoIterator<Item = Condition>) {
        self.history.conditions.extend(conditions.into_iter().map(|found| (number, found)));
    }

    fn last_call(&self) -> u64 {
        self.history.next_number() - 1
    }
}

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
    (TRUTH, |f| f.deny(|deed| deed == Deed::Run)),
    (TRUTH, |f| f.deny(|deed| matches!(deed, Deed::Shape { .. }))),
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
    (TRUTH, |f| f.deny(|deed| matches!(deed, Deed::Rule(Rule::Grant { .. })))),
    (TRUTH, |f| f.deny(|deed| matches!(deed, Deed::Rule(Rule::Mode(..))))),
    (TRUTH, |f| f.deny(|deed| matches!(deed, Deed::Rule(Rule::Vote(..))))),
    (TRUTH, |f| f.deny(|deed| matches!(deed, Deed::Rule(Rule::Approve(..))))),
    (TRUTH, |f| f.deny(|deed| matches!(deed, Deed::Rule(Rule::Freeze { .. })))),
    (TRUTH, |f| {
        f.deny(|deed| matches!(deed, Deed::Effect { .. }));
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
        f.ask(|deed| {
            if let Deed::Rule(Rule::Grant { budget, .. }) = deed {
                *budget = 0;
            }
        });
    }),
    (AUTHORISED, |f| {
        f.ask(|deed| {
            if let Deed::Effect { in_scope, .. } = deed {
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
        f.record("start-attempt", "")["worker_ref"] = f.records[1]["worker_ref"].clone()
    }),
    (INHERITED, |f| f.record("start-attempt", "")["worker_generation"] = json!(1)),
    (INHERITED, |f| {
        let told = Heard::Refusal(Code::InvocationRequiresReconciliation.into());
        f.history.heard.insert(f.call_that_heard("refusal invocation-spent"), told);
    }),
    (INHERITED, |f| {
        drop(f.history.heard.insert(f.last_call(), Heard::Refusal(Code::InvocationSpent.into())))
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
        f.history.calls.last_entry().unwrap().get_mut().began.slept += Duration::from_secs(700)
    }),
    (DISSENT, |f| f.record("request", "opposed:again")["contested"] = json!(false)),
    (DISSENT, |f| f.record("attempt", "opposed:again")["decided_by"]["kind"] = json!("quorum")),
    (STILL, |f| {
        let freeze = f.call_of(|deed| matches!(deed, Deed::Rule(Rule::Freeze { .. })));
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
