//! DRIVE and STOP.

use stepin::faults::{LinkPoint, Point};
use stepin::records::Reason;
use stepin::{Answer, Code, Digest, Exit, MAX_TEXT, Outcome, Reach, WorkerState};

use crate::support::*;

#[test]
fn typed_text_arrives_and_nothing_of_it_is_kept() {
    in_world(async |rig| {
        let worker = rig.cat("agent").await;
        let secret = "correct-horse\n";
        let outcome = applied(rig.person.drive(worker.aim(), secret).await);
        assert_eq!(outcome.bytes_at_most, Some(64));
        assert_eq!(outcome.foreground.unwrap(), ["cat"]);
        rig.shows("agent", "correct-horse\ncorrect-horse").await;

        rig.shutdown().await;
        let files = contents(rig.home());
        let is_kept = |text: &str| {
            files.iter().any(|(_, bytes)| String::from_utf8_lossy(bytes).contains(text))
        };
        assert!(is_kept("DRIVE"));
        assert!(!is_kept(secret.trim()));
        assert!(!is_kept(&Digest::of(secret.as_bytes()).to_string()));
    });
}

#[test]
fn text_whose_reply_was_lost_arrives_once_however_often_it_is_sent() {
    in_world(async |rig| {
        let worker = rig.sh("agent", "stty -echo; echo ready; exec cat").await;
        let once = worker.aim().with_id("x");
        let _cut = rig.link.on(LinkPoint::Reply).fail();
        let lost = settled(rig.person.drive(once.clone(), "one\n").await, Outcome::Indeterminate);
        rig.crash().await;
        rig.start().await;

        assert_eq!(rig.person.drive(once, "one\n").await, Ok(Answer::Repeated(lost)));
        applied(rig.person.drive(worker.aim(), "two\n").await);
        assert_eq!(rig.shows("agent", "two").await, "ready\none\ntwo");
    });
}

#[test]
fn text_that_cannot_arrive_whole_is_never_applied() {
    in_world(async |rig| {
        let aim = rig.cat("agent").await.aim();
        let huge = rig.person.drive(aim.clone(), vec![b'x'; MAX_TEXT + 1]).await;
        turned_away(huge, Code::InputTooLarge);
        let long = rig.person.drive(aim, "x".repeat(5000) + "\n").await;
        assert_eq!(settled(long, Outcome::Indeterminate).reason, Some(Reason::LineTooLong));
    });
}

#[test]
fn stop_ends_the_whole_session_and_waits_for_no_act_ahead_of_it() {
    in_world(async |rig| {
        let worker = rig.sh("agent", "sleep 600 & echo $! ready; wait").await;
        let screen = rig.person.screen("agent").await.unwrap();
        let pids = [worker.pid.unwrap(), screen.split(' ').next().unwrap().parse().unwrap()];
        assert_eq!(pids.map(is_alive), [true; 2]);
        let (stall, held) = rig.shape_stalled(worker.aim(), WIDE, Point::BeforeSend).await;

        assert_eq!(applied(rig.person.stop(worker.aim()).await).reach, Some(Reach::Session));
        assert_eq!(pids.map(is_alive), [false; 2]);
        assert_eq!(rig.person.worker("agent").await.unwrap().state, WorkerState::Exited);
        assert_eq!(rig.person.wait("agent").await.unwrap(), Some(Exit::Signal(15)));
        stall.release();
        refused_as(held.await.unwrap(), Code::WorkerExited);

        rig.person.remove("agent").await.unwrap();
        turned_away(rig.person.worker("agent").await, Code::WorkerUnknown);
    });
}
