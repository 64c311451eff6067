//! Expiry, under a clock that is set or a machine that sleeps.

use std::time::Duration;

use jiff::SignedDuration;
use stepin::{Account, Code, EffectAnswer, EffectState, Outcome, Query, Reported};

use crate::support::*;

const MINUTE: Duration = Duration::from_secs(60);
const DAY: SignedDuration = SignedDuration::from_hours(24);

/// Runs `body` in a new world, whose ledger must then verify.
fn in_timed_world(body: impl AsyncFnOnce(&mut Rig)) {
    in_world(async |rig| {
        body(rig).await;
        rig.shutdown().await;
        verifies(rig.home());
    });
}

#[test]
fn what_has_expired_stays_so_when_the_clock_is_set_back() {
    for restarts in [false, true] {
        in_timed_world(async |rig| {
            rig.grant_ls(10 * MINUTE).await;
            let (request, call) = rig.ordering("1", "tea").await;
            call.abort();
            rig.clock.step(DAY);
            assert_eq!(rig.person.pending().await.unwrap(), []);
            if restarts {
                rig.crash().await;
            }
            rig.clock.step(-DAY);
            if restarts {
                rig.start().await;
            }
            assert_eq!(rig.person.pending().await.unwrap(), []);
            let late = rig.person.approve(request.reference, request.display_hash).await;
            turned_away(late, Code::ApprovalExpired);
            assert!(!rig.lists_unasked("2").await);
        });
    }
}

#[test]
fn what_expired_while_no_runtime_ran_stays_so_when_the_clock_is_set_back() {
    in_timed_world(async |rig| {
        rig.grant_ls(10 * MINUTE).await;
        rig.shutdown().await;
        rig.clock.suspend(11 * MINUTE);
        rig.clock.step(-DAY);
        rig.start().await;
        assert!(!rig.lists_unasked("1").await);
    });
}

#[test]
fn a_clock_that_is_set_back_gives_nothing_more_time_and_takes_none_away() {
    for reboots in [false, true] {
        in_timed_world(async |rig| {
            rig.grant_ls(10 * MINUTE).await;
            let (request, _call) = rig.ordering("1", "tea").await;
            if reboots {
                rig.shutdown().await;
                rig.clock.reboot();
            }
            rig.clock.step(-DAY);
            if reboots {
                rig.start().await;
            }
            assert!(rig.lists_unasked("2").await);
            rig.clock.suspend(9 * MINUTE);
            assert!(rig.lists_unasked("3").await);
            rig.clock.suspend(2 * MINUTE);
            assert!(!rig.lists_unasked("4").await);
            let state = async || rig.person.show(request.reference).await.unwrap().state;
            assert_eq!(state().await, EffectState::Pending);
            rig.clock.suspend(5 * MINUTE);
            assert_eq!(state().await, EffectState::Expired);
            assert_eq!(rig.count("world-clock").await, 1);
        });
    }
}

#[test]
fn a_waiter_hears_of_its_expiry_when_the_machine_wakes() {
    in_timed_world(async |rig| {
        let (_, call) = rig.ordering("1", "tea").await;
        rig.clock.suspend(16 * MINUTE);
        turned_away(call.await.unwrap(), Code::ApprovalExpired);
    });
}

#[test]
fn a_report_that_is_overdue_stays_so() {
    in_timed_world(async |rig| {
        let reference = rig.ordered("1", "tea").await;
        rig.clock.step(DAY);
        assert_eq!(rig.person.unresolved(Query::newest()).await.unwrap().total, 1);
        rig.clock.step(-DAY);
        let report = rig.buyer().report(Account::new("1", Outcome::Applied)).await;
        assert_eq!(report, Ok(Reported::Observation));

        rig.person.reconcile(reference, rig.findings(reference).await).await.unwrap();
        let again = rig.buyer().request(order("1", "tea")).await;
        assert!(matches!(again, Ok(EffectAnswer::Reconciled { .. })), "{again:?}");
        assert_eq!(rig.person.status().await.unwrap().unresolved, 0);
    });
}

#[test]
fn a_payload_that_was_stored_while_the_clock_was_behind_is_not_pruned_as_old() {
    in_timed_world(async |rig| {
        rig.clock.step(-DAY * 400);
        let (request, _call) = rig.ordering("1", "tea").await;
        rig.person.deny(request.reference, None).await.unwrap();
        rig.clock.step(DAY * 400);
        assert_eq!(rig.person.prune(60 * MINUTE).await.unwrap().deleted, 0);
        assert_eq!(rig.person.prune(Duration::ZERO).await.unwrap().deleted, 1);
    });
}
