//! Deleting payloads, and the disk space that is kept for people.

use std::fs;
use std::io::ErrorKind::StorageFull;
use std::sync::Arc;
use std::time::Duration;

use stepin::faults::StoragePoint;
use stepin::records::InitiatorKind::HumanControl;
use stepin::records::{Body, Initiator, PayloadsForgotten};
use stepin::{Account, Code, Digest, Forgotten, Home, Outcome, Verify};
use stepin_actors::ledger::{Closing, Ledger, Options};

use crate::support::*;

async fn completed(rig: &Rig, id: &str, item: &str) -> stepin::EffectRef {
    let reference = rig.ordered(id, item).await;
    let account = Account::new(id, Outcome::Applied).status(201).output(format!("one {item}"));
    rig.buyer().report(account).await.unwrap();
    reference
}

#[test]
fn a_forgotten_effect_stays_spent_and_the_ledger_still_verifies() {
    in_world(async |rig| {
        let reference = completed(rig, "first", "marmalade").await;
        assert_eq!(rig.person.forget(reference).await, Ok(Forgotten { deleted: 2, kept: 0 }));
        turned_away(rig.person.forget(reference).await, Code::PayloadMissing);
        turned_away(rig.person.show(reference).await.unwrap().text(), Code::PayloadMissing);

        let saved = performed(rig.buyer().request(order("first", "marmalade")).await);
        assert_eq!((saved.status, saved.cut, saved.stdout.0.len()), (Some(201), true, 0));
        turned_away(rig.buyer().request(order("first", "jam")).await, Code::InvocationConflict);
        assert!(rig.files("payloads").is_empty());
        let export = tempfile::tempdir().unwrap();
        rig.person.export(&export).await.unwrap();
        assert_eq!(verifies(export.path()).payloads_forgotten, 2);

        // The same content can come back under another id.
        completed(rig, "second", "marmalade").await;
        let report = verifies(rig.home());
        assert_eq!((report.payloads, report.payloads_forgotten), (2, 0));
    });
}

#[test]
fn what_is_still_needed_is_kept() {
    in_world(async |rig| {
        rig.cat("buyer").await;
        completed(rig, "done", "tea").await;
        let pending = rig.ordering("waits", "jam").await.0;
        let open = rig.ordered("runs", "oil").await;
        for reference in [pending.reference, open] {
            turned_away(rig.person.forget(reference).await, Code::PayloadInUse);
        }
        let prune = async |age| rig.person.prune(age).await.unwrap();
        assert_eq!(prune(Duration::from_hours(1)).await, Forgotten { deleted: 0, kept: 0 });
        assert_eq!(prune(Duration::MAX).await, Forgotten { deleted: 0, kept: 0 });
        assert_eq!(prune(Duration::ZERO).await, Forgotten { deleted: 2, kept: 3 });
        assert!(rig.person.show(pending.reference).await.unwrap().text().unwrap().contains("jam"));
        let report = verifies(rig.home());
        assert_eq!((report.payloads, report.payloads_forgotten), (3, 2));
    });
}

#[test]
fn a_payload_that_was_lost_can_be_put_on_record_by_its_hash_or_its_effect() {
    in_world(async |rig| {
        let reference = completed(rig, "first", "tea").await;
        rig.files("payloads").into_iter().for_each(|file| fs::remove_file(file).unwrap());
        let export = tempfile::tempdir().unwrap();
        for what in [Digest::of(br#"{"order":"tea"}"#).to_string(), reference.to_string()] {
            assert!(!Verify::new(rig.home()).run().ok);
            turned_away(rig.person.export(&export).await, Code::ExportFailed);
            assert_eq!(rig.person.forget(what).await.unwrap().deleted, 1);
        }
        rig.person.export(&export).await.unwrap();
        assert_eq!(verifies(export.path()).payloads_forgotten, 2);
        turned_away(rig.person.export(&export).await, Code::ExportFailed);
    });
}

#[test]
fn the_reserve_is_spent_on_people_and_never_on_agents() {
    in_world(async |rig| {
        let (approved, call) = rig.ordering("approved", "tea").await;
        call.abort();
        assert!(call.await.is_err());
        rig.allow(&approved).await;
        let (denied, _) = rig.ordering("denied", "jam").await;

        // The disk has room for the person's write only once the reserve is gone, and no more.
        let full = rig.storage.on(StoragePoint::PayloadWrite).fail(StorageFull);
        fs::remove_file(rig.home().join("reserve")).unwrap();
        fs::create_dir(rig.home().join("reserve")).unwrap();
        rig.person.deny(denied.reference, Some("the disk is full")).await.unwrap();
        full.fired().await;
        assert!(!rig.person.status().await.unwrap().reserve_held);
        for (id, item) in [("approved", "tea"), ("new", "oil")] {
            turned_away(rig.buyer().request(order(id, item)).await, Code::ReserveSpent);
        }

        fs::remove_dir(rig.home().join("reserve")).unwrap();
        let again = eventually(async || rig.buyer().request(order("approved", "tea")).await.ok());
        assert_eq!(again.await, stepin::EffectAnswer::GoAhead);
        assert!(rig.person.status().await.unwrap().reserve_held);
        verifies(rig.home());
    });
}

#[test]
fn the_status_counts_payloads_as_they_come_and_go() {
    in_world(async |rig| {
        const LARGE: u64 = 4_000_000;
        let used = async |rig: &Rig| rig.person.status().await.unwrap().disk_bytes / LARGE;
        assert_eq!(used(rig).await, 0);
        let reference = rig.ordered("first", &"x".repeat(LARGE as usize)).await;
        rig.buyer().report(Account::new("first", Outcome::Applied)).await.unwrap();
        assert_eq!(used(rig).await, 1);
        rig.crash().await;
        rig.start().await;
        assert_eq!(used(rig).await, 1);
        rig.person.forget(reference).await.unwrap();
        assert_eq!(used(rig).await, 0);
    });
}

#[test]
fn a_decision_too_long_for_one_file_of_the_journal_is_read_back_whole() {
    in_world(async |rig| {
        rig.shutdown().await;
        // What a prune of 800,000 payloads appends at once: 54 MB.
        let initiator = Initiator { kind: HumanControl, control_peer_ref: None, label: None };
        let payload_hashes = vec![Digest::ZERO; 256];
        let record = Body::PayloadsForgotten(PayloadsForgotten { payload_hashes, initiator });
        let (_, mut writer) = Ledger::open(Options::new(Home::new(rig.home()))).unwrap();
        let record = Arc::new(record);
        writer.append(1, &vec![record; 3125]).unwrap();
        writer.close(Closing::Abrupt);

        rig.start().await;
        let status = rig.person.status().await.unwrap();
        assert_eq!((status.damage, status.records), (None, 3126));
    });
}
