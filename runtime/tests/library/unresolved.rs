//! What is not known: observations, the unresolved list, and acknowledging.

use std::time::Duration;

use stepin::faults::{LinkPoint, Point};
use stepin::records::{Body, Observation, Reason};
use stepin::{Code, Deadlines, Outcome, Query, Ref, Size};

use crate::support::*;

async fn listed(rig: &Rig) -> Vec<Ref> {
    let page = rig.person.unresolved(Query::newest()).await.unwrap();
    assert_eq!(rig.person.status().await.unwrap().unresolved, page.total);
    page.items.iter().map(|story| story.lead().body.attempt().unwrap()).collect()
}

#[test]
fn an_observation_says_what_was_seen_and_settles_nothing() {
    in_world(async |rig| {
        let aim = rig.cat("agent").await.aim();
        let mut references = Vec::new();
        for (size, cut, seen, observation) in [
            (WIDE, LinkPoint::Request, FIRST, Observation::NotConverged),
            // A request that was lost looks just like one that ran.
            (FIRST, LinkPoint::Request, FIRST, Observation::RequestedGeometryObserved),
            (WIDE, LinkPoint::Reply, WIDE, Observation::RequestedGeometryObserved),
        ] {
            let reference = rig.indeterminate(aim.clone(), size, cut).await;
            let look = rig.observation(reference).await;
            assert_eq!((Size::new(look.rows, look.cols), look.observation), (seen, observation));
            assert_eq!(rig.told(reference).await, ["attempt", "outcome", "observation"]);
            references.push(reference);
        }
        assert_eq!(listed(rig).await, references);
    });
}

#[test]
fn a_lone_attempt_is_looked_at_once_at_start_up() {
    in_world(async |rig| {
        let reference = rig.lone(rig.cat("agent").await.aim(), WIDE, Point::BeforeSettle).await;
        assert_eq!(rig.told(reference).await, ["attempt"]);
        for _ in 0..2 {
            rig.crash().await;
            rig.start().await;
            assert_eq!(rig.observation(reference).await.worker_generation, 1);
            assert_eq!(rig.told(reference).await, ["attempt", "observation"]);
            assert_eq!(listed(rig).await, [reference]);
        }
    });
}

#[test]
fn a_reply_after_the_deadline_changes_nothing_and_answers_no_other_request() {
    let [witness, participant, host] = [500, 1400, 1500].map(Duration::from_millis);
    let deadlines = Deadlines { witness, participant, host, ..generous() };
    let body = async |rig: &mut Rig| {
        let worker = rig.cat("agent").await;
        let stall = rig.link.on(LinkPoint::Reply).stall();
        let late = settled(rig.person.shape(worker.aim(), WIDE).await, Outcome::Indeterminate);
        assert_eq!(late.reason, Some(Reason::HostTimeout));

        let sending = rig.link.on(LinkPoint::Request).stall();
        let next = rig.shape_aside(worker.aim(), TALL);
        sending.fired().await;
        drop((stall, sending));
        applied(next.await.unwrap());
        let story = rig.person.story(late.intervention_ref).await.unwrap();
        assert_eq!(*story.records[1].body, Body::InterventionOutcome(late));
    };
    in_world_with(|builder| builder.deadlines(deadlines), body);
}

#[test]
fn acknowledging_takes_an_act_off_the_list_for_good_and_finds_nothing() {
    in_world(async |rig| {
        let aim = rig.cat("agent").await.aim();
        let fine = rig.applies(aim.clone(), TALL).await;
        let first = rig.lone(aim.clone(), WIDE, Point::BeforeSend).await;
        let second = rig.lone(aim, WIDE, Point::BeforeSettle).await;
        turned_away(rig.person.acknowledge([first, fine]).await, Code::ReferenceUnknown);
        assert_eq!(listed(rig).await, [first, second]);

        assert_eq!(rig.person.acknowledge([first]).await.unwrap(), [first]);
        turned_away(rig.person.acknowledge([first]).await, Code::ReferenceUnknown);
        rig.crash().await;
        rig.start().await;
        assert_eq!(listed(rig).await, [second]);
        assert_eq!(rig.told(first).await, ["attempt", "acknowledgement"]);
        assert_eq!(rig.person.acknowledge_all().await.unwrap(), [second]);
        assert_eq!(listed(rig).await, [] as [Ref; 0]);
    });
}

#[test]
fn an_act_under_way_is_not_unresolved() {
    in_world(async |rig| {
        let aim = rig.cat("agent").await.aim();
        let lone = rig.lone(aim.clone(), WIDE, Point::BeforeSend).await;
        let (stall, held) = rig.shape_stalled(aim, TALL, Point::BeforeSettle).await;

        let stories = rig.person.stories(Query::newest().limit(2)).await.unwrap().items;
        assert_eq!(stories.iter().map(|story| story.in_flight).collect::<Vec<_>>(), [false, true]);
        assert_eq!(rig.person.acknowledge_all().await.unwrap(), [lone]);
        stall.release();
        applied(held.await.unwrap());
    });
}
