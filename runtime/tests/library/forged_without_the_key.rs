//! What `verify` catches of someone who lacks the world's key.

use std::fs;

use nix::sys::stat::Mode;
use serde_json::json;
use stepin::{Digest, SecretKey};

use crate::support::forger::*;
use crate::support::{OLD_RECORDS, PATIENCE, contents, patiently};

/// Opening the old home has added the record of its upgrade.
const RECORDS: u64 = OLD_RECORDS + 1;
const LAST: usize = RECORDS as usize - 1;

#[test]
fn the_forgers_tools_alone_spoil_nothing_and_verifying_changes_nothing() {
    let mut forger = Forger::new();
    let report = forger.verify(OWN_KEY.public()).run();
    assert_eq!((report.flaw, report.pinned, report.signed_through), (None, true, RECORDS));
    assert_eq!(contents(&forger.path("")), *GENUINE);
    assert_eq!(forger.save().relist().verify(OWN_KEY.public()).run().flaw, None);
    let resigned = forger.rechain().sign(&OWN_KEY).relist();
    assert_eq!(resigned.verify(OWN_KEY.public()).run().flaw, None);
}

#[test]
fn a_changed_record() {
    let mut forger = Forger::new();
    let at = forger.find("intervention-attempt", None);
    forger.records[at]["request"]["rows"] = json!(41);
    forger.save().relist().is_caught_at(at, "hash does not match");
    forger.rechain().relist().is_caught_at(LAST, "or a record before it");
}

#[test]
fn a_removed_record() {
    let mut forger = Forger::new();
    let at = forger.find("acknowledgement", None);
    forger.records.remove(at);
    forger.save().relist().is_caught_at(at, "stands in its place");
    forger.rechain().relist().is_caught_at(LAST, "missing");
}

#[test]
fn two_swapped_records() {
    let mut forger = Forger::new();
    let at = forger.find("vote", Some("voted"));
    forger.records.swap(at, at + 1);
    forger.save().relist().is_caught_at(at, "stands in its place");
    forger.rechain().relist().is_caught_at(LAST, "or a record before it");
}

#[test]
fn a_cut_tail() {
    let (mut forger, genuine) = (Forger::new(), Forger::new());
    forger.records.truncate(LAST - 1);
    forger.save().relist().is_caught_at(LAST - 1, "missing");

    // Cut back to a checkpoint that the world did sign, only a root kept apart shows it.
    let verify = forger.sign(&OWN_KEY).relist().verify(OWN_KEY.public());
    assert!(verify.run().ok);
    let flaw = verify.root(genuine.path("root")).run().flaw.unwrap();
    assert_eq!(flaw.record.unwrap().0, RECORDS - 1, "{flaw}");
}

#[test]
fn an_added_record_also_when_the_export_is_dressed_as_a_home() {
    let mut forger = Forger::new();
    forger.records.push(forger.records[forger.find("revocation", None)].clone());
    forger.rechain_from(LAST + 1).relist().is_caught_at(LAST + 1, "no signature");

    forger.write("lock", "");
    forger.flaw();
    fs::remove_file(forger.path("inventory.json")).unwrap();
    forger.flaw();
    fs::create_dir(forger.path("key")).unwrap();
    forger.flaw();
    fs::remove_dir(forger.path("key")).unwrap();
    forger.write("key", SecretKey::generate().unwrap().file_contents());
    forger.flaw();
}

#[test]
fn a_changed_or_missing_payload() {
    let forger = Forger::new();
    let at = forger.find("request", Some("greet"));
    let path = format!("payloads/{}", forger.records[at]["payload_hash"].as_str().unwrap());
    forger.write(&path, r#"{"argv":["echo","goodbye"],"cwd":"/"}"#);
    forger.relist().is_caught_at(at, "does not match its hash");
    fs::remove_file(forger.path(&path)).unwrap();
    forger.relist().is_caught_at(at, "deleted");
}

#[test]
fn a_changed_signature_or_another_key() {
    let mut forger = Forger::new();
    let other = SecretKey::generate().unwrap();
    assert_eq!(forger.sign(&other).relist().flaw().file.unwrap(), "root");

    // With a key of their own in the ledger it holds together, and only the pin shows it.
    forger.records.truncate(forger.find("reconciliation", Some("late")));
    (0..2).for_each(|at| forger.records[at]["public_key"] = json!(other.public()));
    let repair = forger.find("world-repaired", None);
    forger.records[repair]["follows"]["hash"] = forger.rechain().records[0]["hash"].clone();
    let kept = json!(forger.records).to_string();
    for (name, _) in contents(&forger.path("payloads")).iter().filter(|(n, _)| !kept.contains(n)) {
        fs::remove_file(forger.path("payloads").join(name)).unwrap();
    }
    let forged = forger.rechain().sign(&other).relist();
    assert_eq!(forged.verify(other.public()).run().flaw, None);
    assert!(forged.flaw().what.contains("not the pinned key"));
}

#[test]
fn a_file_from_another_world() {
    let foreign = exported(tempfile::tempdir().unwrap());
    for path in ["ledger/000000000001.jsonl", "root"] {
        let forger = Forger::new();
        forger.write(path, &foreign.iter().find(|(name, _)| name == path).unwrap().1);
        assert!(forger.relist().flaw().file.is_some());
    }
    for stray in ["notes.txt", "ledger/notes.txt", &format!("payloads/{}", Digest::of(b"stray"))] {
        let forger = Forger::new();
        forger.write(stray, "stray");
        assert_eq!(forger.flaw().file.unwrap(), stray);
        assert_eq!(forger.relist().flaw().file.unwrap(), stray);
    }
}

#[test]
fn a_file_that_never_ends_is_not_waited_for() {
    let payload = GENUINE.iter().map(|(path, _)| &**path).find(|p| p.starts_with("payloads/"));
    for path in ["root", "key", "inventory.json", "ledger/000000000001.jsonl", payload.unwrap()] {
        let forger = Forger::new();
        let _ = fs::remove_file(forger.path(path));
        nix::unistd::mkfifo(&forger.path(path), Mode::S_IRWXU).unwrap();
        let (found, flaw) = std::sync::mpsc::channel();
        std::thread::spawn(move || found.send(forger.flaw()));
        flaw.recv_timeout(PATIENCE).expect(path);
    }
}

#[test]
fn any_flipped_bit() {
    let forger = Forger::new();
    let signed: Vec<_> = GENUINE.iter().filter(|(path, _)| path != "inventory.json").collect();
    let parts = ["ledger/", "root", "payloads/"]
        .map(|part| signed.iter().filter(|(path, _)| path.starts_with(part)).collect::<Vec<_>>());
    for seed in 0..240 {
        let draw = |what: &str, below: usize| {
            Digest::of(format!("{seed} {what}").as_bytes()).prefix() as usize % below
        };
        let part = &parts[[0, 0, 0, 0, 1, 2][seed % 6]];
        let mut place = draw("byte", part.iter().map(|(_, bytes)| bytes.len()).sum());
        let holds = |length| place.checked_sub(length).map(|rest| place = rest).is_none();
        let (path, bytes) = part[part.iter().map(|file| file.1.len()).position(holds).unwrap()];
        let mut flipped = bytes.clone();
        flipped[place] ^= 1 << draw("bit", 8);
        forger.write(path, flipped);

        let flaw = forger.relist().verify(OWN_KEY.public()).run().flaw;
        let flaw = flaw.unwrap_or_else(|| panic!("seed {seed}: byte {place} of {path}"));
        if let Some(name) = path.strip_prefix("ledger/") {
            let before = bytes[..place].iter().filter(|byte| **byte == b'\n').count() as u64;
            let seq = name[..12].parse::<u64>().unwrap() + before;
            assert_eq!(flaw.record.map(|id| id.0), Some(seq), "seed {seed}: {flaw}");
        }
        forger.write(path, bytes);
    }
}

#[test]
fn an_unknown_format_or_kind_is_refused_by_name() {
    let mut forger = Forger::new();
    forger.write("inventory.json", r#"{"format":3}"#);
    assert!(forger.flaw().what.contains("format 3"));
    forger.records[LAST]["format"] = json!(3);
    forger.rechain().relist().is_caught_at(LAST, "format 3");
    forger.records[LAST]["kind"] = json!("worker-removed@2");
    forger.rechain().relist().is_caught_at(LAST, "worker-removed@2");
    forger.records[0]["format"] = json!(3);
    forger.rechain().relist().is_caught_at(0, "format 3");

    fs::remove_file(forger.path("inventory.json")).unwrap();
    let journal = contents(&forger.path("ledger"));
    patiently(async {
        let refusal = stepin::World::builder(forger.path("")).start().await.unwrap_err();
        assert_eq!(refusal.code, stepin::Code::FormatUnknown);
        assert!(refusal.message.contains("format 3"), "{refusal}");
    });
    assert_eq!(contents(&forger.path("ledger")), journal);
}
