//! A new worker under an old name.

use std::time::Duration;

use stepin::{
    Account, Aim, Answer, Code, EffectAnswer, EffectState, Outcome, Query, Run, WorkerInfo,
};

use crate::support::*;

const HOUR: Duration = Duration::from_secs(3600);

/// Runs `body` for each way in which the buyer can be succeeded, which it is handed.
fn with_each_succession(body: impl AsyncFn(&Rig, &dyn Fn() -> Succession)) {
    for removes in [true, false] {
        in_world(async |rig| {
            rig.cat("buyer").await;
            let person = rig.person.clone();
            let succeed = || -> Succession {
                let person = person.clone();
                Box::pin(async move {
                    applied(person.stop(person.worker("buyer").await.unwrap().aim()).await);
                    if removes {
                        person.remove("buyer").await.unwrap();
                    }
                    person.run(Run::new(["cat"]).name("buyer")).await.unwrap()
                })
            };
            body(rig, &succeed).await;
            rig.shutdown().await;
            verifies(rig.home());
        });
    }
}

type Succession = std::pin::Pin<Box<dyn Future<Output = WorkerInfo>>>;

#[test]
fn it_has_no_grant_of_the_old_one() {
    with_each_succession(async |rig, succeed| {
        rig.grant_ls(HOUR).await;
        assert!(rig.lists_unasked("1").await);
        succeed().await;
        assert!(!rig.lists_unasked("2").await);
        assert_eq!(rig.person.grants().await.unwrap(), []);
    });
}

#[test]
fn requests_are_withdrawn_and_it_spends_no_approval_of_the_old_one() {
    with_each_succession(async |rig, succeed| {
        let (approved, call) = rig.ordering("1", "tea").await;
        call.abort();
        let _ = call.await;
        rig.allow(&approved).await;
        let (pending, waiter) = rig.ordering("2", "cake").await;
        succeed().await;

        assert_eq!(rig.person.pending().await.unwrap(), []);
        turned_away(waiter.await.unwrap(), Code::RequestWithdrawn);
        let late = rig.person.approve(pending.reference, pending.display_hash).await;
        turned_away(late, Code::RequestWithdrawn);
        let meant_for_the_old = ls_for(HOUR).for_asker_of(pending.reference);
        turned_away(rig.person.grant(meant_for_the_old).await, Code::RequestWithdrawn);
        assert_eq!(
            rig.person.show(approved.reference).await.unwrap().state,
            EffectState::Withdrawn
        );
        // An id that was only asked for is free, also for something else.
        assert_ne!(rig.ordering("1", "tea").await.0.reference, approved.reference);
        rig.ordered("2", "bread").await;
    });
}

#[test]
fn an_id_that_the_old_one_spent_is_refused_and_not_answered_with_its_success() {
    with_each_succession(async |rig, succeed| {
        rig.ordered("1", "tea").await;
        rig.ordered("2", "cake").await;
        rig.buyer().report(Account::new("1", Outcome::Applied).output("ok")).await.unwrap();
        applied(rig.person.drive(Aim::new("buyer", 1).with_id("hello"), "hi").await);
        let successor = succeed().await;

        assert_eq!(successor.generation, 2);
        for item in ["tea", "bread"] {
            turned_away(rig.buyer().request(order("1", item)).await, Code::InvocationSpent);
        }
        let report = rig.buyer().report(Account::new("2", Outcome::Applied)).await;
        turned_away(report, Code::InvocationUnknown);
        turned_away(
            rig.person.drive(successor.aim().with_id("hello"), "hi").await,
            Code::InvocationSpent,
        );
        // Whoever lost the answer about the old one can still get it.
        let again = rig.person.drive(Aim::new("buyer", 1).with_id("hello"), "hi").await;
        assert!(matches!(again, Ok(Answer::Repeated(_))), "{again:?}");
    });
}

#[test]
fn it_reads_and_hears_nothing_of_the_old_one() {
    with_each_succession(async |rig, succeed| {
        let unsure = rig.ordered("1", "tea").await;
        rig.buyer().report(Account::new("1", Outcome::Indeterminate)).await.unwrap();
        let _waiter = rig.ordering("2", "cake").await;
        assert_eq!(rig.buyer().receipts(Query::newest()).await.unwrap().total, 5);
        let successor = succeed().await;
        rig.person.reconcile(unsure, rig.findings(unsure).await).await.unwrap();
        assert_eq!(rig.buyer().news().await.unwrap().records, []);
        assert_eq!(rig.buyer().receipts(Query::oldest()).await.unwrap().items, []);
        rig.applies(successor.aim(), WIDE).await;
        for query in [Query::oldest(), Query::newest()] {
            let inbox = rig.buyer().inbox(query).await.unwrap();
            assert_eq!((inbox.total, inbox.items.len(), inbox.more), (2, 2, false));
        }
    });
}

#[test]
fn a_restart_and_a_run_that_never_starts_leave_the_agent_all_that_it_had() {
    in_world(async |rig| {
        let worker = rig.cat("buyer").await;
        rig.grant_ls(HOUR).await;
        let (request, call) = rig.ordering("1", "tea").await;
        applied(rig.person.stop(worker.aim()).await);
        let missing = rig.person.run(Run::new(["no-such-program"]).name("buyer")).await;
        turned_away(missing, Code::ProgramNotStarted);
        assert_eq!(rig.person.restart("buyer").await.unwrap().generation, 3);

        assert!(rig.lists_unasked("2").await);
        rig.allow(&request).await;
        assert_eq!(call.await.unwrap(), Ok(EffectAnswer::GoAhead));
    });
}

#[test]
fn a_grant_needs_a_listed_worker_or_an_agent_of_the_embedder() {
    in_world(async |rig| {
        turned_away(rig.person.grant(ls_for(HOUR)).await, Code::WorkerUnknown);
        rig.grant_ls(HOUR).await;
        assert!(rig.lists_unasked("1").await);

        let worker = rig.cat("buyer").await;
        assert!(!rig.lists_unasked("2").await);
        applied(rig.person.stop(worker.aim()).await);
        rig.person.remove("buyer").await.unwrap();
        turned_away(rig.person.grant(ls_for(HOUR)).await, Code::WorkerUnknown);
    });
}
