//! A torn tail is set aside and recorded. Any other damage seals.

use std::fs;

use stepin::records::{Body, DamageKind};
use stepin::{Answer, Code, Digest, Query};

use crate::support::*;

/// Leaves a stopped world of seven records, whose worker still runs.
async fn lived_in(rig: &mut Rig) -> stepin::WorkerInfo {
    let worker = rig.cat("agent").await;
    rig.applies(worker.aim(), TALL).await;
    rig.applies(worker.aim(), WIDE).await;
    rig.shutdown().await;
    worker
}

fn edit_journal(rig: &Rig, edit: impl FnOnce(&mut Vec<String>)) {
    let mut lines: Vec<_> = rig.verified_lines().into_iter().map(|line| line + "\n").collect();
    edit(&mut lines);
    fs::write(&rig.files("ledger")[0], lines.concat()).unwrap();
}

#[test]
fn a_torn_tail_is_set_aside_and_recorded_once() {
    in_world(async |rig| {
        let worker = lived_in(rig).await;
        let torn = r#"{"id":"rcpt-0000"#;
        let before = rig.verified_lines();
        edit_journal(rig, |lines| lines.push(torn.into()));
        rig.start().await;
        rig.crash().await;
        rig.start().await;

        let records = rig.person.records(Query::newest().kind("ledger-tail-set-aside")).await;
        let [record] = &records.unwrap().items[..] else { panic!("it is not recorded once") };
        let Body::TailSetAside(aside) = &*record.body else { panic!("{record:?}") };
        assert_eq!((aside.bytes, aside.sha256), (torn.len() as u64, Digest::of(torn.as_bytes())));
        assert_eq!(fs::read_to_string(&rig.files("aside")[0]).unwrap(), torn);
        rig.applies(worker.aim(), TALL).await;
        assert!(rig.verified_lines().starts_with(&before));
    });
}

fn seals(kind: DamageKind, last_good: u64, harm: impl FnOnce(&Rig)) {
    in_world(async |rig| {
        let worker = lived_in(rig).await;
        harm(rig);
        let journal = |rig: &Rig| fs::read(&rig.files("ledger")[0]).unwrap();
        let damaged = journal(rig);
        // It never starts afresh by itself.
        rig.start().await;
        rig.shutdown().await;
        rig.start().await;

        let damage = rig.person.status().await.unwrap().damage.expect("it is sealed");
        assert_eq!((damage.kind, damage.last_good), (kind, last_good), "{damage}");
        let refusal = turned_away(rig.person.shape(worker.aim(), TALL).await, Code::WorldSealed);
        assert!(refusal.requires_human);
        assert_eq!(rig.person.records(Query::newest()).await.unwrap().total, last_good);
        assert_eq!(rig.size("agent").await, WIDE);

        let stopped = rig.person.stop_unrecorded("agent").await;
        assert!(matches!(&stopped, Ok(Answer::Unrecorded { measured, .. }) if measured.committed));
        assert!(!is_alive(worker.pid.unwrap()));
        assert_eq!(journal(rig), damaged);
    });
}

#[test]
fn a_changed_record_seals() {
    let change =
        |lines: &mut Vec<String>| lines[3] = lines[3].replace(r#"rows":60"#, r#"rows":61"#);
    seals(DamageKind::RecordDamaged, 3, |rig| edit_journal(rig, change));
}

#[test]
fn a_missing_record_seals_and_the_worker_is_still_found() {
    seals(DamageKind::RecordDamaged, 1, |rig| edit_journal(rig, |lines| drop(lines.remove(1))));
}

#[test]
fn a_torn_record_that_was_acknowledged_seals() {
    seals(DamageKind::RecordDamaged, 6, |rig| edit_journal(rig, |lines| lines[6].truncate(40)));
}

#[test]
fn a_journal_cut_short_seals() {
    seals(DamageKind::JournalBehindRoot, 5, |rig| edit_journal(rig, |lines| lines.truncate(5)));
}

#[test]
fn a_missing_root_seals() {
    seals(DamageKind::RootInvalid, 7, |rig| fs::remove_file(rig.home().join("root")).unwrap());
}
