//! Repairing a sealed world.

use std::fs;
use std::path::Path;
use std::time::Duration;

use stepin::records::DamageKind;
use stepin::{Code, EffectState, Limits, Query, RepairPlan, Verify, World};

use crate::support::countdown::Countdown;
use crate::support::*;

fn spoil_first_record(home: &Path) {
    let file = home.join("ledger/000000000001.jsonl");
    fs::write(&file, fs::read_to_string(&file).unwrap().replacen("world", "w0rld", 1)).unwrap();
}

/// Checks that each file that was evidence is still in the home, where it was or set aside.
fn keeps(home: &Path, before: &Files) {
    let after = contents(home);
    assert!(!before.is_empty());
    for (path, bytes) in before.iter().filter(|(path, _)| !path.starts_with("index")) {
        let is_it = |(now, kept): &(String, Vec<u8>)| now.ends_with(path) && kept == bytes;
        assert!(after.iter().any(is_it), "{path} is gone");
    }
}

/// Starts a stopped and damaged world, repairs it, and checks what must hold after any repair.
async fn repaired(rig: &mut Rig, kind: DamageKind) -> RepairPlan {
    let before = contents(rig.home());
    assert!(!Verify::new(rig.home()).run().ok, "what seals must not verify");
    rig.start().await;
    let plan = rig.person.repair_plan().await.unwrap();
    assert_eq!(plan.damage.kind, kind);
    turned_away(rig.person.export(rig.home().join("export")).await, Code::WorldSealed);
    assert_eq!(rig.person.repair().await.unwrap(), plan);
    turned_away(rig.person.repair().await, Code::WorldNotSealed);
    assert!(rig.person.status().await.unwrap().frozen);
    keeps(rig.home(), &before);

    let export = tempfile::tempdir().unwrap();
    rig.person.export(&export).await.unwrap();
    for report in [verifies(rig.home()), verifies(export.path())] {
        let repair = report.repairs.last().unwrap();
        assert_eq!((repair.cause, repair.follows.seq), (kind, plan.damage.last_good));
        assert_eq!(report.world_generation, Some(plan.world_generation));
    }
    rig.person.thaw(None).await.unwrap();
    plan
}

#[test]
fn after_a_restored_ledger_an_id_may_already_have_run() {
    in_world(async |rig| {
        let worker = rig.cat("buyer").await;
        let (unspent, call) = rig.ordering("first", "tea").await;
        call.abort();
        assert!(call.await.is_err() && !unspent.may_have_run);
        rig.allow(&unspent).await;
        let backup = tempfile::tempdir().unwrap();
        copy_files(&rig.home().join("ledger"), backup.path());
        let _ = rig.buyer().request(order("first", "tea")).await.unwrap();
        rig.ordered("second", "jam").await;
        rig.shutdown().await;
        copy_files(backup.path(), &rig.home().join("ledger"));

        repaired(rig, DamageKind::JournalBehindRoot).await;
        assert_eq!(rig.person.show(unspent.reference).await.unwrap().state, EffectState::Voided);
        assert_eq!(rig.told(unspent.reference).await, ["request", "decision", "lapse"]);
        // The payloads of what was set aside are as young as the repair.
        assert_eq!(rig.person.prune(Duration::from_hours(1)).await.unwrap().deleted, 0);
        assert_eq!(rig.person.prune(Duration::ZERO).await.unwrap().deleted, 2);
        for (id, item) in [("first", "tea"), ("second", "jam")] {
            assert!(rig.ordering(id, item).await.0.may_have_run);
        }
        rig.applies(worker.aim(), WIDE).await;

        rig.cat("newcomer").await;
        let newcomer = rig.world().agent("newcomer").unwrap();
        tokio::spawn(async move { newcomer.request(order("third", "tea")).await });
        assert!(!rig.listed("third").await.may_have_run);
        verifies(rig.home());
    });
}

#[test]
fn a_missing_root_and_then_a_missing_key_are_each_repaired() {
    in_world(async |rig| {
        rig.ordered("first", "tea").await;
        rig.shutdown().await;
        let key = verifies(rig.home()).public_key.unwrap();
        fs::remove_file(rig.home().join("root")).unwrap();
        let plan = repaired(rig, DamageKind::RootInvalid).await;
        assert_eq!((plan.world_generation, plan.new_key), (2, false));
        assert!(Verify::new(rig.home()).key(key).run().ok);

        rig.shutdown().await;
        fs::remove_file(rig.home().join("key")).unwrap();
        let plan = repaired(rig, DamageKind::KeyInvalid).await;
        assert_eq!((plan.world_generation, plan.new_key), (3, true));
        assert_eq!(verifies(rig.home()).repairs.len(), 2);
        assert!(!Verify::new(rig.home()).key(key).run().ok);
        let again = rig.buyer().request(order("first", "tea")).await;
        assert_eq!(again.unwrap_err().code, Code::InvocationInProgress);
    });
}

#[test]
fn a_damaged_first_record_is_repaired_and_a_running_worker_comes_along() {
    in_world(async |rig| {
        let worker = rig.cat("buyer").await;
        rig.shutdown().await;
        let before = verifies(rig.home());
        spoil_first_record(rig.home());
        assert!(!repaired(rig, DamageKind::RecordDamaged).await.new_key);
        let after = verifies(rig.home());
        assert_eq!((after.world_ref, after.public_key), (before.world_ref, before.public_key));
        rig.applies(worker.aim(), WIDE).await;
        assert!(rig.ordering("first", "tea").await.0.may_have_run);

        // With no record left to name the key, the root still shows that this is not the one.
        rig.shutdown().await;
        spoil_first_record(rig.home());
        let foreign = stepin::SecretKey::generate().unwrap();
        fs::write(rig.home().join("key"), foreign.file_contents()).unwrap();
        let plan = repaired(rig, DamageKind::RecordDamaged).await;
        assert_eq!((plan.world_generation, plan.new_key), (3, true));
    });
}

#[test]
fn a_repair_that_fails_at_any_storage_call_is_finished_by_the_next() {
    let limits = Limits { reserve_bytes: 0, write_ahead_bytes: 1, ..Limits::default() };
    in_world_with(
        |builder| builder.limits(limits),
        async |rig| {
            rig.ordered("first", "tea").await;
            rig.shutdown().await;
            let journal = &rig.files("ledger")[0];
            fs::write(journal, fs::read_to_string(journal).unwrap().replace("approved", ""))
                .unwrap();
            fs::remove_file(rig.home().join("key")).unwrap();
            fs::remove_dir_all(rig.home().join("index")).unwrap();
            let damaged = contents(rig.home());

            for call in 1.. {
                let home = tempfile::tempdir().unwrap();
                let disk = Countdown::default();
                copy_files(rig.home(), home.path());
                let builder =
                    World::builder(&home).confine(false).deadlines(generous()).limits(limits);
                let builder = builder.storage(disk.clone());
                let mut world = builder.clone().start().await.unwrap();
                disk.arm(call);
                let first = world.person().repair().await;
                let fired = disk.disarm();
                if first.is_err() && call % 2 == 0 {
                    world.crash().await;
                    world = builder.start().await.unwrap();
                }
                if world.reader().status().await.unwrap().sealed {
                    world.person().repair().await.unwrap_or_else(|e| panic!("call {call}: {e}"));
                }
                world.person().thaw(None).await.unwrap_or_else(|e| panic!("call {call}: {e}"));
                world.crash().await;

                let report = verifies(home.path());
                let follows: Vec<_> = report.repairs.iter().map(|r| r.follows.seq).collect();
                assert_eq!((follows, report.payloads), (vec![2], 1), "call {call}");
                keeps(home.path(), &damaged);
                if !fired {
                    return assert!(call > 50, "a repair made only {call} calls");
                }
            }
        },
    );
}

#[test]
fn a_subscriber_goes_on_from_the_last_record_that_a_repair_keeps() {
    in_world(async |rig| {
        let (aim, backup) = (rig.cat("agent").await.aim(), tempfile::tempdir().unwrap());
        copy_files(&rig.home().join("ledger"), backup.path());
        for _ in 0..10 {
            rig.applies(aim.clone(), WIDE).await;
        }
        rig.rests().await;
        let mut records = rig.person.follow(Query::newest().limit(1)).items();
        assert_eq!(records.recv().await.unwrap().seq, rig.head().await);

        copy_files(backup.path(), &rig.home().join("ledger"));
        turned_away(rig.person.shape(aim, WIDE).await, Code::WorldSealed);
        let kept = rig.person.repair().await.unwrap().damage.last_good;
        let next = records.recv().await.unwrap();
        assert_eq!((next.seq, next.body.kind()), (kept + 1, "world-repaired@1"));
    });
}
