//! Each checker must object to evidence that is forged against its law.

use std::path::Path;

use serde_json::{Value, json};
use stepin::{Code, Query, Run, Size};

use super::*;
use crate::accounts::diary::{Call, Death, Deed, Heard, History, KEYS, Request};
use crate::accounts::journal::{OBSERVATION, OUTCOME, sha256};
use crate::accounts::witness::Testimony;
use crate::accounts::{Files, journal};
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
}

/// A real world's files after a SHAPE and a DRIVE, with the other accounts to match.
async fn sound() -> anyhow::Result<Forgery> {
    let mut rig = Rig::new(Some(SimulatedDisk::new(0)))?;
    rig.start().await?;
    let (mut caller, size) = (rig.caller(), Size::new(30, 90));
    caller.person.run(Run::new(["cat"]).name("agent")).await?;
    caller.ask(Request::new("agent", 1, Deed::Shape { rows: size.rows, cols: size.cols })).await;
    caller.ask(Request::new("agent", 1, Deed::Drive).with_id("id")).await;
    let records = caller.person.records(Query::oldest()).await?.items;
    rig.shutdown().await?;
    let history = rig.diary.history();
    let lines = history.calls.values().skip(1).map(Call::text).collect();
    let (label, sizes) = (caller.label, vec![(30, 90)]);
    let witness = Testimony { label, pid: 1, sizes, lines, ..Testimony::default() };
    let records = records.iter().map(|record| record.line.parse()).collect::<Result<_, _>>()?;
    Ok(Forgery { files: rig.durable_files(), records, witness, history })
}

impl Forgery {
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
        check(&evidence).iter().map(|violation| violation.check).collect()
    }

    fn last_call(&self) -> u64 {
        self.history.next_number() - 1
    }
}

type Forge = fn(&mut Forgery);

#[rustfmt::skip]
const FORGERIES: &[(&str, Forge)] = &[
    ("chain", |f| drop(f.files.insert("ledger/2".into(), b"{\"id\"".into()))),
    (LOST, |f| drop(f.records.pop())),
    (LOST, |f| f.files.retain(|path, _| !path.starts_with("payloads"))),
    ("never-sealed", |f| f.history.seals.push("damage".into())),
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
    (REPEATED, |f| f.witness.lines.push(f.witness.lines[0].clone())),
    (REPEATED, |f| f.records[SHAPE]["caller_id"] = json!("id")),
    ("ledger-order", |f| {
        let mut later = f.records[SHAPE].clone();
        (later["intervention_ref"], later["request"]["rows"]) = (json!("iv_0"), json!(31));
        f.records.push(later);
        f.witness.sizes.insert(0, (31, 90));
    }),
    ("told-the-truth", |f| f.records[DRIVE + 1]["outcome"] = json!("INDETERMINATE")),
    ("told-the-truth", |f| {
        f.history.heard.insert(f.last_call(), Heard::Refusal(Code::ParticipantNotApplied.into()));
    }),
    ("who-asked", |f| f.records[SHAPE]["initiator"]["label"] = json!("another")),
    ("fault-is-a-value", |f| drop(f.history.heard.remove(&f.last_call()))),
];

#[tokio::test]
async fn each_checker_objects_to_its_forgery_and_none_to_the_truth() -> anyhow::Result<()> {
    let sound = sound().await?;
    assert!(sound.files.contains_key(Path::new("key")) && journal::root(&sound.files)["seq"] == 7);
    assert!([SHAPE, DRIVE].iter().all(|at| sound.records[at + 1]["kind"] == OUTCOME));
    let mut later = sound.clone();
    later.records.push(json!({ "kind": "of-a-later-version@1", "actor": "agent" }));
    assert_eq!(later.objections(), [""; 0]);
    for (nth, (check, forge)) in FORGERIES.iter().enumerate() {
        let mut forgery = sound.clone();
        forge(&mut forgery);
        assert!(forgery.objections().contains(check), "{check} missed forgery {nth}");
    }
    for (check, _) in OF_STORAGE.iter().chain(OF_ACTS) {
        assert!(FORGERIES.iter().any(|(forged, _)| forged == check), "{check} has no forgery");
    }
    Ok(())
}
