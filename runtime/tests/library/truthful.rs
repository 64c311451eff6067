//! A refusal says that nothing was done only when that is known.

use std::io::ErrorKind::{Other, PermissionDenied};
use std::time::Duration;

use stepin::faults::StoragePoint::{AnyWrite, JournalSync, RootWrite};
use stepin::records::Mode;
use stepin::{Code, Deadlines, Query, Refusal, Run, SecretKey, WorkerState};

use crate::support::*;

const HOUR: Duration = Duration::from_secs(3600);

/// Makes the change of authority that leaves a record of this kind.
async fn change(rig: &Rig, kind: &str) -> Result<(), Refusal> {
    let person = &rig.person;
    match kind {
        "authority-grant" => person.grant(ls_for(HOUR)).await.map(drop),
        "authority-mode" => {
            person.set_mode(Mode::Quorum, person.authority().await.unwrap().epoch).await
        }
        "authority-revocation" => person.revoke_all().await.map(drop),
        "authority-freeze" => person.freeze(Some("buyer")).await.map(drop),
        "authority-thaw" => person.thaw(Some("buyer")).await.map(drop),
        _ => person.sentinel("guard", SecretKey::generate().unwrap().public()).await,
    }
}

#[test]
fn a_change_of_authority_that_reached_the_journal_is_not_said_to_be_nothing() {
    for point in [RootWrite, JournalSync] {
        in_world(async |rig| {
            rig.cat("buyer").await;
            rig.grant_ls(HOUR).await;
            for kind in ["grant", "mode", "revocation", "freeze", "thaw", "enrolment"] {
                let kind = format!("authority-{kind}");
                let before = rig.count(&kind).await;
                let fault = rig.storage.on(point).always().fail(PermissionDenied);
                left_unknown(change(rig, &kind).await, Code::LedgerIndeterminate);
                // The fault is known now, so the next call writes nothing.
                turned_away(rig.person.set_mode(Mode::HumanGated, 0).await, Code::LedgerUnwritable);
                fault.release();
                rig.person.acknowledge_all().await.unwrap();
                assert!(rig.count(&kind).await > before, "{kind}");
                // A thaw that was left unknown has let no process go on.
                if kind == "authority-thaw" {
                    rig.person.thaw(None).await.unwrap();
                }
                rig.rests().await;
            }
        });
    }
}

#[test]
fn a_latch_that_is_durable_reaches_the_host_though_the_root_fails() {
    in_world(async |rig| {
        rig.cat("agent").await;
        rig.rests().await;
        let _fault = rig.storage.on(RootWrite).always().fail(PermissionDenied);
        assert!(rig.person.freeze(None).await.is_err());
        assert!(rig.person.status().await.unwrap().frozen);
        assert_eq!(rig.person.worker("agent").await.unwrap().state, WorkerState::Frozen);
    });
}

#[test]
fn a_latch_that_a_later_recovery_finds_reaches_the_host() {
    in_world(async |rig| {
        rig.cat("agent").await;
        let fault = rig.storage.on(JournalSync).always().fail(Other);
        assert!(rig.person.freeze(None).await.is_err());
        fault.release();
        rig.person.acknowledge_all().await.unwrap();
        assert!(rig.person.status().await.unwrap().frozen);
        until(async || rig.person.worker("agent").await.unwrap().state == WorkerState::Frozen)
            .await;
    });
}

#[test]
fn an_approval_that_may_have_been_spent_is_not_said_to_be_untouched() {
    in_world(async |rig| {
        let (request, call) = rig.ordering("1", "tea").await;
        call.abort();
        let _ = call.await;
        rig.allow(&request).await;
        rig.rests().await;
        let fault = rig.storage.on(RootWrite).always().fail(PermissionDenied);
        left_unknown(rig.buyer().request(order("1", "tea")).await, Code::LedgerIndeterminate);
        fault.release();
        assert_eq!(rig.told(request.reference).await, ["request", "decision", "attempt"]);
    });
}

#[test]
fn a_repair_that_fails_on_its_way_is_not_said_to_be_nothing() {
    in_world(async |rig| {
        rig.shutdown().await;
        std::fs::remove_file(rig.home().join("root")).unwrap();
        rig.start().await;
        let fault = rig.storage.on(RootWrite).always().fail(PermissionDenied);
        left_unknown(rig.person.repair().await, Code::LedgerUnwritable);
        assert!(rig.home().join("repair").exists());
        fault.release();
        rig.person.repair().await.unwrap();
    });
}

#[test]
fn a_run_that_fails_says_whether_it_killed_what_the_last_one_left() {
    in_world(async |rig| {
        rig.sh("job", "trap '' HUP; sleep 1000 & echo ready").await;
        rig.person.wait("job").await.unwrap();
        let missing = || rig.person.run(Run::new(["no-such-program"]).name("job"));
        assert!(left_unknown(missing().await, Code::ProgramNotStarted).message.contains("killed"));
        turned_away(missing().await, Code::ProgramNotStarted);
    });
}

#[test]
fn a_disk_that_refuses_before_any_record_is_begun_has_had_nothing_done() {
    let limits = stepin::Limits { write_ahead_bytes: 1, ..Default::default() };
    in_world_with(
        |builder| builder.limits(limits),
        async |rig| {
            let before = rig.head().await;
            let full = rig.storage.on(AnyWrite).always().tear(std::io::ErrorKind::StorageFull);
            turned_away(rig.person.freeze(None).await, Code::LedgerUnwritable);
            full.release();
            rig.person.acknowledge_all().await.unwrap();
            assert_eq!(
                (rig.head().await, rig.person.authority().await.unwrap().frozen),
                (before, false)
            );
        },
    );
}

#[test]
fn the_list_follows_a_removal_that_was_answered_unknown() {
    in_world(async |rig| {
        applied(rig.person.stop(rig.cat("agent").await.aim()).await);
        // While the disk keeps failing, the caller cannot settle it.
        let fault = rig.storage.on(JournalSync).always().fail(Other);
        left_unknown(rig.person.remove("agent").await, Code::LedgerIndeterminate);
        fault.release();
        turned_away(rig.person.remove("agent").await, Code::WorkerUnknown);
        assert_eq!(rig.count("worker-removed").await, 1);
        assert_eq!(rig.person.workers().await.unwrap(), []);
    });
}

#[test]
fn a_start_that_was_answered_unknown_leaves_the_agent_before_it_whole() {
    let quick = |builder: stepin::Builder| {
        builder.deadlines(Deadlines { witness: Duration::from_millis(50), ..generous() })
    };
    in_world_with(quick, async |rig| {
        applied(rig.person.stop(rig.cat("agent").await.aim()).await);
        let fault = rig.storage.on(JournalSync).always().fail(Other);
        let run = rig.person.run(Run::new(["cat"]).name("agent")).await;
        left_unknown(run, Code::LedgerIndeterminate);
        fault.release();

        // Nobody asks again, and the start is ended all the same.
        until(async || rig.count("worker-ended").await == 2).await;
        let inbox = rig.world().agent("agent").unwrap().inbox(Query::newest()).await.unwrap();
        assert_eq!(inbox.total, 2);
        until(async || rig.person.restart("agent").await.is_ok()).await;
    });
}
