//! A disk that fills up, and is freed.

use std::io::ErrorKind::StorageFull;

use stepin::faults::{Point, StoragePoint};
use stepin::{Answer, Code, Outcome};

use crate::support::*;

#[test]
fn there_is_no_act_without_an_attempt_and_work_goes_on_without_a_restart() {
    for tears in [false, true] {
        in_world(async |rig| {
            let worker = rig.cat("agent").await;
            let fill = || match rig.storage.on(StoragePoint::AnyWrite).always() {
                trap if tears => trap.tear(StorageFull),
                trap => trap.fail(StorageFull),
            };

            let full = fill();
            left_unknown(rig.person.shape(worker.aim(), WIDE).await, Code::LedgerIndeterminate);
            turned_away(rig.person.shape(worker.aim(), WIDE).await, Code::LedgerUnwritable);
            assert_eq!(rig.size("agent").await, FIRST);
            full.release();

            let (stall, held) = rig.shape_stalled(worker.aim(), WIDE, Point::BeforeSettle).await;
            let full = fill();
            stall.release();
            let answer = held.await.unwrap().unwrap();
            let Answer::Unrecorded { measured, cause } = &answer else { panic!("{answer:?}") };
            assert_eq!(
                (measured.outcome, cause.code),
                (Outcome::Applied, Code::LedgerIndeterminate)
            );
            assert_eq!((answer.outcome(), rig.size("agent").await), (Outcome::Indeterminate, WIDE));
            full.release();

            rig.applies(worker.aim(), TALL).await;
            assert_eq!(rig.told(answer.reference()).await, ["attempt"]);
            let status = rig.person.status().await.unwrap();
            assert_eq!((status.sealed, status.unresolved), (false, 1));
            assert_eq!(status.actors.iter().map(|actor| actor.restarts).max(), Some(0));
            assert_eq!(rig.verified_lines().len() as u64, status.records);
        });
    }
}

#[test]
fn a_worker_can_be_stopped_unrecorded_only_while_nothing_can_be_recorded() {
    in_world(async |rig| {
        let worker = rig.cat("agent").await;
        turned_away(rig.person.stop_unrecorded("agent").await, Code::LedgerWritable);
        let full = rig.storage.on(StoragePoint::AnyWrite).always().fail(StorageFull);
        left_unknown(rig.person.stop(worker.aim()).await, Code::LedgerIndeterminate);
        assert!(is_alive(worker.pid.unwrap()));

        let stopped = rig.person.stop_unrecorded("agent").await;
        assert!(matches!(stopped, Ok(Answer::Unrecorded { .. })), "{stopped:?}");
        assert!(!is_alive(worker.pid.unwrap()));
        full.release();
        rig.awaited(|body| (body.kind() == "worker-ended@1").then_some(())).await;
    });
}
