//! A caller's id: once it has an attempt, a repeat executes nothing.

use stepin::faults::Point;
use stepin::{Answer, Code, Happened};

use crate::support::*;

#[test]
fn a_repeat_gets_the_recorded_outcome_even_after_a_crash_without_indexes() {
    in_world(async |rig| {
        let worker = rig.cat("agent").await;
        let once = worker.aim().with_id("once");
        let repeated = Ok(Answer::Repeated(applied(rig.person.shape(once.clone(), WIDE).await)));
        rig.applies(worker.aim(), TALL).await;
        let head = rig.head().await;
        assert_eq!(rig.person.shape(once.clone(), WIDE).await, repeated);

        rig.shutdown().await;
        rig.start().await;
        rig.crash().await;
        std::fs::remove_dir_all(rig.home().join("index")).unwrap();
        rig.start().await;
        assert_eq!(rig.person.shape(once, WIDE).await, repeated);
        assert_eq!((rig.head().await, rig.size("agent").await), (head, TALL));
    });
}

#[test]
fn an_id_belongs_to_one_request_of_one_actor() {
    in_world(async |rig| {
        let one = rig.cat("one").await;
        let other = rig.cat("other").await;
        rig.applies(one.aim().with_id("x"), WIDE).await;
        turned_away(rig.person.shape(one.aim().with_id("x"), TALL).await, Code::InvocationConflict);
        rig.applies(other.aim().with_id("x"), TALL).await;
        assert_eq!((rig.size("one").await, rig.size("other").await), (WIDE, TALL));
    });
}

#[test]
fn a_repeat_of_an_act_under_way_is_told_so() {
    in_world(async |rig| {
        let aim = rig.cat("agent").await.aim().with_id("x");
        let (stall, held) = rig.shape_stalled(aim.clone(), WIDE, Point::BeforeSend).await;

        let refusal = rig.person.shape(aim, WIDE).await.unwrap_err();
        assert_eq!(
            (refusal.code, refusal.happened),
            (Code::InvocationInProgress, Happened::Unknown)
        );
        stall.release();
        applied(held.await.unwrap());
    });
}

#[test]
fn a_repeat_of_a_lone_attempt_sends_nothing() {
    in_world(async |rig| {
        let aim = rig.cat("agent").await.aim().with_id("x");
        let reference = rig.lone(aim.clone(), WIDE, Point::BeforeSend).await;
        assert_eq!(rig.person.shape(aim, WIDE).await, Ok(Answer::Unresolved(reference)));
        assert_eq!(rig.size("agent").await, FIRST);
    });
}

#[test]
fn of_many_callers_with_one_id_only_one_acts() {
    in_world(async |rig| {
        let aim = rig.cat("agent").await.aim().with_id("x");
        let head = rig.head().await;
        let calls = (0..32).map(|_| rig.person.shape(aim.clone(), WIDE));
        let answers = futures_util::future::join_all(calls).await;
        let acted = answers.iter().filter(|answer| matches!(answer, Ok(Answer::Settled(_))));
        assert_eq!((acted.count(), rig.head().await), (1, head + 2));
    });
}
