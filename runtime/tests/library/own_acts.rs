//! An embedder's own acts: decided like any effect, and performed at most once.

use std::future::{pending, ready};
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use serde_json::Value;
use stepin::faults::Point;
use stepin::records::{Attester, Reason};
use stepin::{
    Account, BracketPhase, Code, EffectAnswer, EffectRef, EffectState, Measurement, Outcome, OwnAct,
};
use tokio::task::JoinHandle;

use crate::support::*;

/// Counts the acts that were really begun.
#[derive(Default)]
struct Till(Arc<AtomicU32>);

impl Till {
    fn act(&self, id: &str, work: impl Future<Output = Measurement> + Send + 'static) -> OwnAct {
        let begun = self.0.clone();
        OwnAct::new(id, r#"{"command":"ls"}"#, async move |approved| {
            assert_eq!(approved.payload::<Value>().unwrap()["command"], "ls");
            begun.fetch_add(1, Ordering::SeqCst);
            work.await
        })
    }

    fn sale(&self, id: &str) -> OwnAct {
        self.act(id, ready(Measurement::applied().status(201).output("sold")))
    }

    fn begun(&self) -> u32 {
        self.0.load(Ordering::SeqCst)
    }
}

/// Runs `body` in a new world, whose ledger must then verify.
fn with_a_till(body: impl AsyncFnOnce(&mut Rig, &Till)) {
    in_world(async |rig| {
        body(rig, &Till::default()).await;
        rig.shutdown().await;
        verifies(rig.home());
    });
}

fn begin(rig: &Rig, act: OwnAct) -> JoinHandle<Answered> {
    let buyer = rig.buyer();
    tokio::spawn(async move { buyer.perform(act).await })
}

async fn approved(rig: &Rig, id: &str, act: OwnAct) -> (EffectRef, JoinHandle<Answered>) {
    let call = begin(rig, act);
    let request = rig.listed(id).await;
    rig.allow(&request).await;
    (request.reference, call)
}

/// Checks that the id is held until a person's finding, and then answered with that.
async fn needs_a_finding(rig: &Rig, till: &Till, id: &str, reference: EffectRef) {
    let state = async || rig.person.show(reference).await.unwrap().state;
    until(async || state().await == EffectState::Indeterminate).await;
    let repeat = rig.buyer().perform(till.sale(id)).await;
    left_unknown(repeat, Code::InvocationRequiresReconciliation);
    rig.person.reconcile(reference, rig.findings(reference).await).await.unwrap();
    let repeat = rig.buyer().perform(till.sale(id)).await;
    assert!(matches!(repeat, Ok(EffectAnswer::Reconciled { .. })), "{repeat:?}");
}

#[test]
fn it_is_performed_once_however_many_ask() {
    with_a_till(async |rig, till| {
        let rivals = [(); 3].map(|()| begin(rig, till.sale("one")));
        let request = rig.listed("one").await;
        assert_eq!(till.begun(), 0);
        rig.allow(&request).await;
        let mut fresh = 0;
        for rival in rivals {
            match rival.await.unwrap() {
                Ok(EffectAnswer::Done(done)) => fresh += u32::from(!done.repeated),
                other => assert_eq!(other.unwrap_err().code, Code::InvocationInProgress),
            }
        }
        let saved = performed(rig.buyer().perform(till.sale("one")).await);
        assert_eq!((saved.repeated, saved.status), (true, Some(201)));
        assert_eq!((saved.attested_by, &*saved.stdout.0), (Attester::Embedder, &b"sold"[..]));
        assert_eq!((fresh, till.begun()), (1, 1));
    });
}

#[test]
fn a_denial_stops_it_and_a_grant_allows_it() {
    with_a_till(async |rig, till| {
        let call = begin(rig, till.sale("denied"));
        rig.person.deny(rig.listed("denied").await.reference, None).await.unwrap();
        turned_away(call.await.unwrap(), Code::ApprovalDenied);
        assert_eq!(till.begun(), 0);

        rig.grant_ls(Duration::from_secs(60)).await;
        let done = performed(rig.buyer().perform(till.sale("granted")).await);
        assert_eq!((done.outcome, till.begun()), (Outcome::Applied, 1));
    });
}

#[test]
fn its_agent_can_neither_spend_its_approval_nor_report_its_outcome() {
    with_a_till(async |rig, till| {
        let (reference, _call) = approved(rig, "one", till.act("one", pending())).await;
        turned_away(rig.buyer().request(command("one", "ls")).await, Code::InvocationConflict);
        until(async || till.begun() == 1).await;
        assert!(rig.buyer().report(Account::new("one", Outcome::Applied)).await.is_err());
        assert!(rig.world().kill_bracket(reference).await);
        needs_a_finding(rig, till, "one", reference).await;
    });
}

#[test]
fn a_panic_a_timeout_and_a_doubt_each_need_a_finding() {
    with_a_till(async |rig, till| {
        let panics = till.act("panic", async { resume_unwind(Box::new("the till is on fire")) });
        let late = till.act("late", pending()).timeout(Duration::from_millis(10));
        let unsure = till.act("unsure", ready(Measurement::unknown("no answer came")));
        for (id, act, reason) in [
            ("panic", panics, Reason::ParticipantIndeterminate),
            ("late", late, Reason::TimedOut),
            ("unsure", unsure, Reason::EmbedderUnsure),
        ] {
            let (reference, call) = approved(rig, id, act).await;
            assert_eq!(performed(call.await.unwrap()).reason, Some(reason));
            needs_a_finding(rig, till, id, reference).await;
        }
        assert_eq!(till.begun(), 3);
    });
}

#[test]
fn a_crash_at_any_point_repeats_nothing() {
    for (point, begun) in
        [(Point::BeforeSend, 0), (Point::BeforeSettle, 1), (Point::BeforeReply, 1)]
    {
        with_a_till(async |rig, till| {
            let stall = rig.probe.on(point).stall();
            let (reference, call) = approved(rig, "one", till.sale("one")).await;
            stall.fired().await;
            rig.crash().await;
            left_unknown(call.await.unwrap(), Code::ParticipantIndeterminate);
            rig.start().await;
            if point == Point::BeforeReply {
                assert!(performed(rig.buyer().perform(till.sale("one")).await).repeated);
            } else {
                needs_a_finding(rig, till, "one", reference).await;
            }
            assert_eq!(till.begun(), begun, "{point:?}");
        });
    }
}

#[test]
fn the_status_shows_its_bracket_in_each_phase() {
    with_a_till(async |rig, till| {
        rig.grant_ls(Duration::from_secs(60)).await;
        let phases = [
            (Point::BeforeAdmit, BracketPhase::Admitting),
            (Point::BeforeSend, BracketPhase::Performing),
            (Point::BeforeSettle, BracketPhase::Settling),
        ];
        let stalls = phases.map(|(point, phase)| (rig.probe.on(point).stall(), phase));
        let call = begin(rig, till.sale("one"));
        for (stall, phase) in stalls {
            stall.fired().await;
            let brackets = rig.person.status().await.unwrap().brackets;
            let [it] = &brackets[..] else { panic!("{brackets:?}") };
            assert_eq!((it.actor.as_str(), &*it.act, it.phase), ("buyer", "perform", phase));
            assert_eq!(it.reference.is_some(), phase != BracketPhase::Admitting);
        }
        performed(call.await.unwrap());
        let status = rig.person.status().await.unwrap();
        assert_eq!((status.brackets.len(), status.brackets_died), (0, 0));
    });
}
