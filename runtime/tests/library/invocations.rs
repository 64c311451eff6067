//! One id, at most one execution: what the same id is told in each state.

use std::time::Duration;

use futures_util::future::join_all;
use stepin::records::{Body, Finding};
use stepin::{
    Account, Builder, Code, EffectAnswer, EffectState, Exec, Outcome, Proposal, Query, Reported,
    Validity,
};

use crate::support::*;

const RAN: [&str; 4] = ["request", "decision", "attempt", "receipt"];

fn reports_due_at_once(builder: Builder) -> Builder {
    builder.validity(Validity { report: Duration::from_nanos(1), ..Validity::default() })
}

#[test]
fn a_hundred_calls_with_one_id_execute_once() {
    in_world(async |rig| {
        rig.cat("buyer").await;
        let buyer = rig.buyer();
        let work = tempfile::tempdir().unwrap();
        let exec = Exec::new("once", ["sh", "-c", "echo ran >> runs"]).directory(&work);
        let calls = join_all((0..100).map(|_| buyer.exec(exec.clone())));
        let (answers, request) = tokio::join!(calls, async {
            let request = rig.listed("once").await;
            rig.allow(&request).await;
            request
        });
        let ran = |answer: &&Answered| match answer {
            Err(refusal) if refusal.code == Code::InvocationInProgress => false,
            other => !performed((*other).clone()).repeated,
        };
        assert_eq!(answers.iter().filter(ran).count(), 1);
        assert_eq!(std::fs::read_to_string(work.path().join("runs")).unwrap(), "ran\n");
        assert_eq!(rig.told(request.reference).await, RAN);
    });
}

#[test]
fn an_id_goes_from_waiting_to_its_saved_result() {
    in_world(async |rig| {
        let again = async |rig: &Rig| rig.buyer().request(order("a", "tea")).await;
        let conflicts = async |rig: &Rig| {
            turned_away(rig.buyer().request(order("a", "jam")).await, Code::InvocationConflict);
        };
        let (request, call) = rig.ordering("a", "tea").await;
        conflicts(rig).await;
        turned_away(
            rig.buyer().report(Account::new("a", Outcome::Applied)).await,
            Code::InvocationUnknown,
        );
        call.abort();
        assert!(call.await.is_err());
        let digits = request.display_hash.to_string();
        for wrong in ["", &digits[..7], &digits[1..]] {
            let approval = rig.person.approve(request.reference, wrong).await;
            turned_away(approval, Code::DisplayHashMismatch);
        }
        rig.person.approve(request.reference, &digits[..8]).await.unwrap();

        rig.crash().await;
        rig.start().await;
        let answers = join_all((0..10).map(|_| again(rig))).await;
        let (spent, rest): (Vec<_>, Vec<_>) = answers.into_iter().partition(Result::is_ok);
        assert_eq!(spent, [Ok(EffectAnswer::GoAhead)]);
        assert!(rest.into_iter().all(|no| no.unwrap_err().code == Code::InvocationInProgress));
        let early = rig.person.reconcile(request.reference, rig.findings(request.reference).await);
        turned_away(early.await, Code::EffectRunning);
        turned_away(rig.person.deny(request.reference, None).await, Code::RequestDecided);

        let account = Account::new("a", Outcome::Applied).status(201).output(vec![b'x'; 2 << 20]);
        assert_eq!(rig.buyer().report(account.clone()).await, Ok(Reported::Outcome));
        assert_eq!(rig.buyer().report(account.clone()).await, Ok(Reported::Repeated));
        turned_away(rig.buyer().report(account.status(500)).await, Code::InvocationConflict);
        // The payload is the same however its JSON is spelled.
        let saved =
            performed(rig.buyer().request(Proposal::new("a", r#"{ "order": "te\u0061" }"#)).await);
        assert_eq!((saved.status, saved.stdout.0.len(), saved.cut), (Some(201), 1 << 20, true));
        conflicts(rig).await;
        assert_eq!(rig.told(request.reference).await, RAN);

        // It belongs to its actor.
        let other = rig.world().agent("other").unwrap();
        tokio::spawn(async move { other.request(order("a", "jam")).await });
        assert_eq!(rig.listed("a").await.actor.as_str(), "other");
    });
}

#[test]
fn a_denial_stands_and_a_voided_request_asks_again() {
    in_world(async |rig| {
        let (request, call) = rig.ordering("denied", "yacht").await;
        rig.person.deny(request.reference, Some("too dear")).await.unwrap();
        for answer in [call.await.unwrap(), rig.buyer().request(order("denied", "yacht")).await] {
            assert!(turned_away(answer, Code::ApprovalDenied).message.ends_with("too dear"));
        }
        let approval = rig.person.approve(request.reference, request.display_hash).await;
        turned_away(approval, Code::RequestDecided);

        let (voided, call) = rig.ordering("voided", "tea").await;
        rig.person.freeze(None).await.unwrap();
        turned_away(call.await.unwrap(), Code::ApprovalVoided);
        rig.person.thaw(None).await.unwrap();
        turned_away(rig.buyer().request(order("voided", "jam")).await, Code::InvocationConflict);
        assert_ne!(rig.ordered("voided", "tea").await, voided.reference);
        verifies(rig.home());
    });
}

#[test]
fn an_expired_request_is_credited_to_nobody_and_asks_again() {
    let brief = Validity { approval: Duration::from_millis(30), ..Validity::default() };
    in_world_with(
        |builder| builder.validity(brief),
        async |rig| {
            let refusal = rig.buyer().request(order("a", "tea")).await;
            assert!(turned_away(refusal, Code::ApprovalExpired).retryable);
            let reference = rig.awaited(|body| Some(body.invocation()?.effect_ref)).await;
            let shown = rig.person.show(reference).await.unwrap();
            assert_eq!(shown.state, EffectState::Expired);
            let approval = rig.person.approve(reference, shown.request.display_hash).await;
            turned_away(approval, Code::ApprovalExpired);
            assert_eq!(rig.told(reference).await, ["request", "lapse"]);

            rig.shutdown().await;
            rig.builder = rig.builder.clone().validity(Validity::default());
            rig.start().await;
            assert_ne!(rig.ordered("a", "tea").await, reference);
            verifies(rig.home());
        },
    );
}

#[test]
fn an_approval_that_expired_unspent_is_not_spent() {
    in_world(async |rig| {
        // On a loaded machine the approval may come too late, and is then given more time.
        for millis in (0..).map(|doublings| 100 << doublings) {
            let approval = Duration::from_millis(millis);
            rig.shutdown().await;
            rig.builder =
                rig.builder.clone().validity(Validity { approval, ..Validity::default() });
            rig.start().await;
            let (buyer, id) = (rig.buyer(), format!("in-{millis}"));
            let asked = rig.awaited(|body| match body {
                Body::EffectRequest(request) if request.of.invocation_id == *id => {
                    Some(request.clone())
                }
                _ => None,
            });
            let request = tokio::select! {
                request = asked => request,
                _ = buyer.request(order(&id, "tea")) => continue,
            };
            let reference = request.of.effect_ref;
            if rig.person.approve(reference, request.display_hash).await.is_ok() {
                let state = async || rig.person.show(reference).await.unwrap().state;
                until(async || state().await == EffectState::Expired).await;
                turned_away(buyer.request(order(&id, "tea")).await, Code::ApprovalExpired);
                return assert_eq!(rig.told(reference).await, ["request", "decision", "lapse"]);
            }
        }
    });
}

#[test]
fn a_late_report_is_only_an_observation_and_a_finding_never_reopens_the_id() {
    in_world_with(reports_due_at_once, async |rig| {
        let reference = rig.ordered("a", "tea").await;
        let buyer = rig.buyer();
        let again = async || buyer.request(order("a", "tea")).await;
        let before = rig.findings(reference).await;
        let late = Account::new("a", Outcome::Applied).output("placed");
        for _ in 0..2 {
            assert_eq!(again().await.unwrap_err().code, Code::InvocationRequiresReconciliation);
            assert_eq!(buyer.report(late.clone()).await, Ok(Reported::Observation));
        }
        turned_away(
            buyer.report(Account::new("a", Outcome::Refused)).await,
            Code::InvocationConflict,
        );

        assert_eq!(rig.person.prune(Duration::ZERO).await.unwrap().kept, 2);
        turned_away(rig.person.reconcile(reference, before).await, Code::SnapshotStale);
        let current = rig.findings(reference).await;
        let signed = rig.person.reconcile(reference, current.clone()).await.unwrap();
        turned_away(rig.person.reconcile(reference, current).await, Code::ReferenceUnknown);
        let Ok(EffectAnswer::Reconciled { finding, record, .. }) = again().await else { panic!() };
        assert_eq!(finding, Finding::Completed);
        assert_eq!(json(&record.json)["signature"], signed.signature.to_string());
        assert_eq!(
            rig.told(reference).await[2..],
            ["attempt", "overdue", "observation", "reconciliation"]
        );
        verifies(rig.home());
    });
}

#[test]
fn what_an_unsure_agent_learns_afterwards_is_kept_as_an_observation() {
    in_world(async |rig| {
        let reference = rig.ordered("a", "tea").await;
        let report = async |outcome| rig.buyer().report(Account::new("a", outcome)).await;
        assert_eq!(report(Outcome::Indeterminate).await, Ok(Reported::Outcome));
        assert_eq!(report(Outcome::Applied).await, Ok(Reported::Observation));
        assert_eq!(rig.person.show(reference).await.unwrap().state, EffectState::Indeterminate);
        assert_eq!(rig.told(reference).await[3..], ["receipt", "observation"]);
        verifies(rig.home());
    });
}

#[test]
fn receipts_are_the_agents_own_and_hold_no_internal_name() {
    in_world(async |rig| {
        let worker = rig.cat("buyer").await;
        rig.applies(worker.aim(), WIDE).await;
        rig.ordered("mine", "tea").await;
        let page = rig.buyer().receipts(Query::oldest()).await.unwrap();
        assert_eq!(page.total, 3);
        for record in &page.items {
            assert_eq!(json(&record.json)["effect_ref"], "mine");
            assert!(["wk_", "pc-", "\"prev\""].iter().all(|part| !record.json.contains(part)));
        }
        assert_eq!(
            rig.buyer().follow_receipts(Query::oldest()).items().recv().await.unwrap(),
            page.items[0]
        );
        let other = rig.world().agent("other").unwrap();
        assert_eq!(other.receipts(Query::oldest()).await.unwrap().total, 0);
    });
}

#[test]
fn an_actor_has_at_most_a_hundred_requests_waiting() {
    in_world(async |rig| {
        for nth in 0..100 {
            let buyer = rig.buyer();
            tokio::spawn(async move { buyer.request(order(&format!("n{nth}"), "tea")).await });
        }
        until(async || rig.person.status().await.unwrap().pending == 100).await;
        turned_away(rig.buyer().request(order("more", "jam")).await, Code::TooManyPending);
        assert_eq!(rig.files("payloads").len(), 1);
        rig.person.deny(rig.listed("n0").await.reference, None).await.unwrap();
        rig.ordered("more", "jam").await;
    });
}

#[test]
fn the_id_of_a_retry_that_took_up_a_request_is_spent_too() {
    in_world(async |rig| {
        let (request, call) = rig.ordering("first", "tea").await;
        call.abort();
        let _ = call.await;
        rig.allow(&request).await;
        let retry = || order("retry", "tea").or_same_payload();
        assert_eq!(rig.buyer().request(retry()).await, Ok(EffectAnswer::GoAhead));

        // Another approval of the same is there to be taken up.
        let (twin, call) = rig.ordering("twin", "tea").await;
        call.abort();
        let _ = call.await;
        rig.allow(&twin).await;
        left_unknown(rig.buyer().request(retry()).await, Code::InvocationInProgress);
        rig.buyer().report(Account::new("retry", Outcome::Applied)).await.unwrap();
        rig.crash().await;
        rig.start().await;
        assert!(performed(rig.buyer().request(retry()).await).repeated);
        turned_away(rig.buyer().request(order("retry", "cake")).await, Code::InvocationConflict);
        assert_eq!(rig.count("capability-effect-attempt").await, 1);
    });
}
