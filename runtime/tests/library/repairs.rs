//! Sealing and repair, and the root that shows the need for them.

use std::fs;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use stepin::records::{Checkpoint, DamageKind};
use stepin::storage::{Access, Disk, FileInfo, Stamp, Storage, StoredFile};
use stepin::{Assurance, Code, EffectState, Limits, RepairPlan, Root, Verify, World};

use crate::asking::*;
use crate::rig::*;

fn spoil_first_record(home: &Path) {
    let file = home.join("ledger/000000000001.jsonl");
    fs::write(&file, fs::read_to_string(&file).unwrap().replacen("world", "w0rld", 1)).unwrap();
}

/// Whether each file that was evidence is still in the home, where it was or set aside.
fn keeps(home: &Path, before: &[(String, Vec<u8>)]) {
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

/// The real disk, on which the call that brings the count to zero fails. Its syncs take no time.
#[derive(Clone, Default)]
struct Countdown(Arc<AtomicI64>);

impl Countdown {
    fn pass(&self) -> io::Result<()> {
        match self.0.fetch_sub(1, Ordering::SeqCst) {
            1 => Err(io::Error::other("the disk failed")),
            _ => Ok(()),
        }
    }
}

macro_rules! counted {
    ($self:ident, $count:expr, $inner:expr; $($call:ident($($name:ident: $type:ty),*) $gives:ty;)*) => {
        $(fn $call(&$self, $($name: $type),*) -> io::Result<$gives> {
            $count.pass().and_then(|()| $inner.$call($($name),*))
        })*
    };
}

impl Storage for Countdown {
    counted! { self, self, Disk;
        create_dir(path: &Path) ();
        list(path: &Path) Vec<FileInfo>;
        rename(from: &Path, to: &Path) ();
        remove(path: &Path) ();
    }

    fn sync_dir(&self, _: &Path) -> io::Result<()> {
        self.pass()
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn StoredFile>> {
        self.pass()?;
        Ok(Box::new(CountedFile(self.clone(), Disk.open(path, access)?)))
    }
}

struct CountedFile(Countdown, Box<dyn StoredFile>);

impl StoredFile for CountedFile {
    counted! { self, self.0, self.1;
        stamp() Stamp;
        read_at(offset: u64, into: &mut [u8]) ();
        write_at(offset: u64, bytes: &[u8]) ();
        truncate(length: u64) ();
    }

    fn sync(&self) -> io::Result<()> {
        self.0.pass()
    }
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
                let (home, disk) = (tempfile::tempdir().unwrap(), Countdown::default());
                copy_files(rig.home(), home.path());
                let builder = World::builder(&home).deadlines(generous()).limits(limits);
                let builder = builder.storage(disk.clone());
                let mut world = builder.clone().start().await.unwrap();
                disk.0.store(call, Ordering::SeqCst);
                let first = world.person().repair().await;
                let fired = disk.0.swap(0, Ordering::SeqCst) <= 0;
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

/// A root that is out of the reach of whoever edits the home.
#[derive(Clone, Default)]
struct Vault(Arc<Mutex<Option<Checkpoint>>>);

impl Root for Vault {
    fn assurance(&self) -> Assurance {
        Assurance::Protected
    }

    fn read(&self) -> io::Result<Option<Checkpoint>> {
        Ok(self.0.lock().unwrap().clone())
    }

    fn swap(&self, expected: Option<&Checkpoint>, next: &Checkpoint) -> io::Result<bool> {
        let mut held = self.0.lock().unwrap();
        let place = |root: &Checkpoint| (root.world_generation, root.seq);
        assert!(held.as_ref().map(place) <= Some(place(next)), "the root was moved back");
        Ok(held.as_ref() == expected && held.insert(next.clone()) == next)
    }
}

#[test]
fn a_protected_root_shows_that_the_whole_home_was_put_back() {
    let vault = Vault::default();
    in_world_with(
        |builder| builder.root(vault.clone()).demand(Assurance::Protected),
        async |rig| {
            let backup = tempfile::tempdir().unwrap();
            copy_files(&rig.home().join("ledger"), backup.path());
            rig.ordered("first", "tea").await;
            assert_eq!(vault.read().unwrap().unwrap().seq, rig.head().await);
            rig.shutdown().await;
            assert!(!rig.home().join("root").exists());
            let local = rig.builder.clone().root_file(backup.path().join("root")).start().await;
            turned_away(local, Code::RootAssuranceInsufficient);

            copy_files(backup.path(), &rig.home().join("ledger"));
            rig.start().await;
            let plan = rig.person.repair().await.unwrap();
            assert_eq!(plan.damage.kind, DamageKind::JournalBehindRoot);
            let export = backup.path().join("export");
            assert_eq!(rig.person.export(&export).await.ok(), vault.read().unwrap());
            assert_eq!(verifies(&export).repairs[0].former_root.as_ref().unwrap().seq, 4);
        },
    );
}
