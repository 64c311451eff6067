//! The async client: many calls on one connection, and what it says when that ends.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::poll;
use stepin::faults::Point;
use stepin::requests::{FollowRecords, FollowRun, FollowWorkers, GetStatus, Resize, SendText};
use stepin::rpc::{BlockingClient, Client};
use stepin::{Aim, Bytes, Code, Home, Query, Size, Update};
use tokio::io::AsyncReadExt;
use tokio::net::UnixListener;
use tokio::task::spawn_blocking;

use crate::support::*;

async fn served(rig: &Rig) -> Client {
    tokio::spawn(stepin::serve(rig.world()).unwrap());
    Client::connect(&rig.world().home()).await.unwrap()
}

#[test]
fn a_long_call_and_an_unread_subscription_hold_up_no_other() {
    in_world(async |rig| {
        let (client, aim) = (served(rig).await, rig.cat("agent").await.aim());
        let slow = rig.cat("slow").await.aim();
        let mut unread =
            client.subscribe(FollowRecords { query: Query::oldest().limit(1) }).items();
        let stall = rig.probe.on(Point::BeforeReply).stall();
        let mut long = pin!(client.call(Resize { aim: slow, size: WIDE }));
        assert!(poll!(&mut long).is_pending());
        stall.fired().await;

        for cols in 1..=30 {
            applied(client.call(Resize { aim: aim.clone(), size: Size::new(30, cols) }).await);
        }
        let statuses = join_all((0..100).map(|_| client.call(GetStatus {}))).await;
        assert!(statuses.into_iter().all(|status| status.unwrap().brackets.len() == 1));

        stall.release();
        applied(long.await);
        for seq in 1..=rig.head().await {
            assert_eq!(unread.recv().await.unwrap().seq, seq);
        }
    });
}

#[test]
fn a_call_past_the_limit_is_refused_until_another_is_dropped() {
    in_world(async |rig| {
        let client = served(rig).await;
        let mut open: Vec<_> = (0..128).map(|_| client.subscribe(FollowWorkers {})).collect();
        for subscription in &mut open {
            assert_eq!(subscription.recv().await, Ok(Update::Snapshot(Vec::new())));
        }
        turned_away(client.call(GetStatus {}).await, Code::Overloaded);
        // A connection past the limit has begun nothing, however much was sent on it.
        let another = Client::connect(&rig.world().home()).await.unwrap();
        let resize = || another.call(Resize { aim: Aim::current("agent"), size: WIDE });
        for refused in join_all([resize(), resize()]).await {
            turned_away(refused, Code::Overloaded);
        }

        open.clear();
        open.extend((0..128).map(|_| client.subscribe(FollowWorkers {})));
        for subscription in &mut open {
            assert_eq!(subscription.recv().await, Ok(Update::Snapshot(Vec::new())));
        }
    });
}

#[test]
fn an_act_goes_on_when_its_call_is_dropped() {
    in_world(async |rig| {
        let (client, aim) = (served(rig).await, rig.cat("agent").await.aim());
        let stall = rig.probe.on(Point::BeforeSend).stall();
        tokio::select! {
            answer = client.call(Resize { aim, size: WIDE }) => panic!("{answer:?}"),
            () = stall.fired() => {}
        }
        assert_eq!(client.call(GetStatus {}).await.unwrap().brackets.len(), 1);
        stall.release();
        until(async || rig.count("terminal-intervention-outcome").await == 1).await;
        assert_eq!(rig.size("agent").await, WIDE);
    });
}

#[test]
fn a_world_that_stops_ends_the_subscriptions_and_then_the_connection() {
    in_world(async |rig| {
        let (client, aim) = (served(rig).await, rig.cat("agent").await.aim());
        let mut run = client.subscribe(FollowRun { run: "agent".into() });
        assert_eq!(run.recv().await.unwrap().end, None);
        rig.shutdown().await;
        turned_away(run.recv().await, Code::ParticipantUnavailable);
        client.closed().await;
        turned_away(client.call(Resize { aim, size: WIDE }).await, Code::DaemonUnavailable);
    });
}

#[test]
fn a_server_that_dies_leaves_open_only_the_changes_that_it_has_read() {
    patiently(async {
        let directory = tempfile::tempdir().unwrap();
        let home = Home::new(&directory);
        let listener = UnixListener::bind(home.socket()).unwrap();
        let client = Client::connect(&home).await.unwrap();
        let (mut server, _) = listener.accept().await.unwrap();
        let resize = || client.call(Resize { aim: Aim::current("agent"), size: WIDE });
        let mut calls = (pin!(client.call(GetStatus {})), pin!(resize()), pin!(resize()));

        assert!(poll!(&mut calls.0).is_pending() && poll!(&mut calls.1).is_pending());
        for _ in 0..2 {
            let mut frame = vec![0; server.read_u32().await.unwrap() as usize];
            server.read_exact(&mut frame).await.unwrap();
        }
        assert!(poll!(&mut calls.2).is_pending());
        server.read_u8().await.unwrap();
        drop(server);

        turned_away(calls.0.await, Code::DaemonUnavailable);
        left_unknown(calls.1.await, Code::ParticipantIndeterminate);
        turned_away(calls.2.await, Code::DaemonUnavailable);
        assert!(client.is_closed());
    });
}

#[test]
fn a_request_past_the_limit_is_refused_alone() {
    in_world(async |rig| {
        let (client, aim) = (served(rig).await, rig.cat("agent").await.aim());
        let text = Bytes(vec![b'x'; 64 << 20]);
        turned_away(client.call(SendText { aim: aim.clone(), text }).await, Code::InputTooLarge);
        applied(client.call(Resize { aim, size: WIDE }).await);
    });
}

#[test]
fn a_blocking_call_that_was_given_up_answers_no_later_one() {
    in_world(async |rig| {
        let (_client, aim) = (served(rig).await, rig.cat("agent").await.aim());
        let mut blocking = BlockingClient::connect(&rig.world().home()).unwrap();
        blocking.set_patience(Duration::from_millis(20));
        let stall = rig.probe.on(Point::BeforeReply).stall();
        let first = spawn_blocking(move || (blocking.call(&Resize { aim, size: WIDE }), blocking));
        let (answer, mut blocking) = first.await.unwrap();
        left_unknown(answer, Code::ParticipantIndeterminate);
        stall.fired().await;
        stall.release();
        until(async || rig.person.status().await.unwrap().brackets.is_empty()).await;

        let second = Resize { aim: Aim::current("nobody"), size: WIDE };
        let answer = spawn_blocking(move || blocking.call(&second)).await.unwrap();
        turned_away(answer, Code::DaemonUnavailable);
    });
}
