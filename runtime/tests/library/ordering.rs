//! Who waits for whom, and who does not.

use futures_util::StreamExt;
use stepin::faults::{LinkPoint, Point};
use stepin::records::Attester;
use stepin::{Answer, Code, Name, Participant, Query};

use crate::support::*;

#[test]
fn a_stalled_host_delays_no_other_worker() {
    in_world(async |rig| {
        let slow = rig.cat("slow").await;
        let quick = rig.cat("quick").await;
        let stall = rig.link.on(LinkPoint::Request).worker("slow").stall();
        let held = rig.shape_aside(slow.aim(), WIDE);
        stall.fired().await;

        rig.applies(quick.aim(), TALL).await;
        assert!(!held.is_finished());
        stall.release();
        applied(held.await.unwrap());
        assert_eq!((rig.size("slow").await, rig.size("quick").await), (WIDE, TALL));
    });
}

#[test]
fn a_dead_bracket_lets_nobody_overtake_the_one_ahead_of_it() {
    in_world(async |rig| {
        let worker = rig.cat("agent").await;
        let (stall, first) = rig.shape_stalled(worker.aim(), WIDE, Point::BeforeSend).await;
        rig.lone(worker.aim(), FIRST, Point::BeforeSend).await;

        let (admitted, last) = rig.shape_stalled(worker.aim(), TALL, Point::BeforeSend).await;
        admitted.release();
        // A whole act elsewhere gives the last one every chance to run ahead.
        rig.applies(rig.cat("other").await.aim(), WIDE).await;
        assert_eq!(rig.size("agent").await, FIRST);

        stall.release();
        applied(first.await.unwrap());
        applied(last.await.unwrap());
        assert_eq!(rig.size("agent").await, TALL);
    });
}

#[test]
fn an_act_admitted_under_an_older_link_is_stale() {
    in_world(async |rig| {
        let worker = rig.cat("agent").await;
        let (stall, held) = rig.shape_stalled(worker.aim(), WIDE, Point::BeforeSend).await;
        assert!(rig.world().kill(&Participant::Terminal(Name::new("agent").unwrap())).await);
        rig.shows("agent", "").await;

        stall.release();
        let outcome = refused_as(held.await.unwrap(), Code::TerminalAttachmentStale);
        assert_eq!(outcome.attested_by, Attester::Host);
        assert_eq!(rig.size("agent").await, FIRST);
    });
}

#[test]
fn a_caller_that_goes_away_does_not_cancel_its_act() {
    in_world(async |rig| {
        let worker = rig.cat("agent").await;
        let caller = rig.world().person();
        let stall = rig.probe.on(Point::BeforeSend).stall();
        tokio::select! {
            answer = caller.shape(worker.aim(), WIDE) => panic!("it was not held: {answer:?}"),
            () = stall.fired() => caller.disconnect().await,
        }
        stall.release();

        let mut outcomes =
            rig.person.follow(Query::oldest().kind("terminal-intervention-outcome")).items();
        assert_eq!(json(&outcomes.recv().await.unwrap().line)["outcome"], "APPLIED");
        assert_eq!(rig.size("agent").await, WIDE);
    });
}

#[test]
fn a_clean_stop_lets_an_act_under_way_settle() {
    in_world(async |rig| {
        let worker = rig.cat("agent").await;
        let (stall, held) = rig.shape_stalled(worker.aim(), WIDE, Point::BeforeSend).await;
        tokio::join!(biased; rig.shutdown(), async { stall.release() });

        let reference = applied(held.await.unwrap()).intervention_ref;
        rig.start().await;
        assert_eq!(rig.told(reference).await, ["attempt", "outcome"]);
    });
}

#[test]
fn overload_is_refused_without_a_record_and_a_stop_still_gets_through() {
    const CALLS: usize = 1100;
    in_world(async |rig| {
        let busy = rig.cat("busy").await;
        let runaway = rig.cat("runaway").await;
        let stall = rig.link.on(LinkPoint::Request).worker("busy").stall();
        let mut calls: futures_util::stream::FuturesUnordered<_> =
            (0..CALLS).map(|_| rig.shape_aside(busy.aim(), WIDE)).collect();
        assert!(turned_away(calls.next().await.unwrap().unwrap(), Code::Overloaded).retryable);
        applied(rig.person.stop(runaway.aim()).await);

        stall.release();
        let mut admitted = 0;
        while let Some(answer) = calls.next().await {
            match answer.unwrap() {
                Ok(Answer::Settled(outcome)) if outcome.committed => admitted += 1,
                refusal => drop(turned_away(refusal, Code::Overloaded)),
            }
        }
        let attempts = Query::newest().worker("busy").kind("terminal-intervention-attempt");
        assert!(admitted > 0);
        assert_eq!(rig.person.records(attempts).await.unwrap().total, admitted);
        rig.applies(busy.aim(), TALL).await;
    });
}
