//! Subscriptions: a snapshot, and then each change.

use futures_util::{FutureExt, StreamExt};
use jiff::SignedDuration;
use stepin::faults::Point;
use stepin::records::End;
use stepin::{
    Aim, Code, Listed, Name, Notice, Query, RequestInfo, Run, Size, Subscription, Update,
    WorkerInfo, WorkerState,
};

use crate::support::*;

/// A subscriber's copy of a list.
struct Mirror<T: Listed> {
    updates: Subscription<Update<T>>,
    list: Vec<T>,
    snapshots: usize,
}

impl<T: Listed + Send + 'static> Mirror<T> {
    async fn of(mut updates: Subscription<Update<T>>) -> Self {
        let Ok(Update::Snapshot(list)) = updates.recv().await else { panic!("no snapshot came") };
        Self { updates, list, snapshots: 1 }
    }

    async fn until(&mut self, holds: impl Fn(&[T]) -> bool) {
        while !holds(&self.list) {
            let update = self.updates.recv().await.unwrap();
            self.snapshots += usize::from(matches!(update, Update::Snapshot(_)));
            update.apply(&mut self.list);
        }
    }

    async fn until_only(&mut self, holds: impl Fn(&T) -> bool) {
        self.until(|list| matches!(list, [only] if holds(only))).await;
    }
}

#[test]
fn a_subscriber_follows_a_worker_through_its_life() {
    in_world(async |rig| {
        let mut workers = Mirror::<WorkerInfo>::of(rig.person.follow_workers()).await;
        let script = r"printf '\033]0;busy\007\007ready'; read x; exit 7";
        let aim = rig.sh("buyer", script).await.aim();
        workers.until_only(|it| it.bell && it.title == "busy").await;
        rig.applies(aim.clone(), WIDE).await;
        workers.until_only(|it| it.size() == Some(WIDE)).await;

        let _waiting = rig.ordering("one", "tea").await;
        workers.until_only(|it| it.pending == 1).await;
        rig.person.freeze(Some("buyer")).await.unwrap();
        workers.until_only(|it| (it.state, it.pending) == (WorkerState::Frozen, 0)).await;
        rig.person.thaw(None).await.unwrap();
        workers.until_only(|it| it.state == WorkerState::Running).await;

        applied(rig.person.drive(aim, "\n").await);
        workers.until_only(|it| (it.state, it.status) == (WorkerState::Exited, Some(7))).await;
        assert_eq!(rig.count("worker-ended").await, 1);
        let again = rig.person.restart("buyer").await.unwrap();
        workers.until_only(|it| (it.generation, it.state) == (2, WorkerState::Running)).await;
        applied(rig.person.stop(again.aim()).await);
        rig.person.wait("buyer").await.unwrap();
        rig.person.remove("buyer").await.unwrap();
        workers.until(<[_]>::is_empty).await;
        assert_eq!(workers.snapshots, 1);
    });
}

#[test]
fn a_request_leaves_the_list_however_it_ends() {
    in_world(async |rig| {
        let (first, _call) = rig.ordering("approved", "tea").await;
        let mut pending = Mirror::<RequestInfo>::of(rig.person.follow_pending()).await;
        assert_eq!(pending.list, std::slice::from_ref(&first));
        rig.allow(&first).await;
        pending.until(<[_]>::is_empty).await;

        for id in ["denied", "expired", "voided"] {
            let (request, _call) = rig.ordering(id, "tea").await;
            pending.until_only(|it| *it == request).await;
            match id {
                "denied" => rig.person.deny(request.reference, None).await.unwrap(),
                "expired" => rig.clock.step(SignedDuration::from_mins(16)),
                _ => drop(rig.person.freeze(None).await.unwrap()),
            }
            pending.until(<[_]>::is_empty).await;
        }
        assert_eq!(pending.snapshots, 1);
    });
}

#[test]
fn an_unread_subscriber_delays_nobody_and_ends_up_right() {
    in_world(async |rig| {
        let aim = rig.cat("agent").await.aim();
        rig.person.run(Run::new(["true"]).name("brief")).await.unwrap();
        let mut workers = Mirror::<WorkerInfo>::of(rig.person.follow_workers()).await;
        let mut records = rig.person.follow(Query::oldest()).items();
        records.recv().await.unwrap();

        rig.person.wait("brief").await.unwrap();
        rig.person.remove("brief").await.unwrap();
        for cols in 1..=300 {
            rig.applies(aim.clone(), Size::new(30, cols)).await;
        }

        workers.until_only(|it| it.size() == Some(Size::new(30, 300))).await;
        assert_eq!(workers.snapshots, 2);
        for seq in 2..=rig.head().await {
            assert_eq!(records.recv().await.unwrap().seq, seq);
        }
    });
}

#[test]
fn giving_up_the_wait_for_an_item_loses_nothing() {
    in_world(async |rig| {
        let aim = rig.cat("agent").await.aim();
        let mut records = rig.person.follow(Query::oldest().limit(1)).items();
        let mut seqs = Vec::new();
        for size in [WIDE, TALL, FIRST] {
            rig.applies(aim.clone(), size).await;
            let head = rig.head().await;
            until(async || {
                seqs.extend(records.recv().now_or_never().map(|record| record.unwrap().seq));
                seqs.last() >= Some(&head)
            })
            .await;
        }
        assert!(seqs.len() > 6 && seqs.iter().copied().eq(1..=seqs.len() as u64), "{seqs:?}");
    });
}

#[test]
fn a_world_that_stops_ends_each_subscription_with_a_refusal() {
    async fn last<T: Send + 'static>(subscription: Subscription<T>) -> Code {
        subscription.collect::<Vec<_>>().await.pop().unwrap().err().unwrap().code
    }
    in_world(async |rig| {
        rig.cat("buyer").await;
        let (person, buyer) = (rig.person.clone(), rig.buyer());
        let ends = [
            tokio::spawn(last(person.follow_workers())),
            tokio::spawn(last(person.follow_pending())),
            tokio::spawn(last(person.follow_run("buyer"))),
            tokio::spawn(last(person.follow(Query::newest()))),
            tokio::spawn(last(person.notices())),
            tokio::spawn(last(buyer.follow_inbox(Query::newest()))),
        ];
        rig.shutdown().await;
        for end in ends {
            assert_eq!(end.await.unwrap(), Code::ParticipantUnavailable);
        }
        assert_eq!(last(person.follow_workers()).await, Code::ParticipantUnavailable);
    });
}

#[test]
fn an_agent_follows_only_its_own_records() {
    in_world(async |rig| {
        let (own, other) = (rig.cat("buyer").await.aim(), rig.cat("other").await.aim());
        let widest = || Query::oldest().worker("other");
        let mut inbox = rig.buyer().follow_inbox(widest()).items();
        for aim in [&other, &own, &other, &own] {
            rig.applies(aim.clone(), WIDE).await;
        }
        let listed = rig.buyer().inbox(Query::oldest()).await.unwrap().items;
        assert_eq!(listed.len(), 4);
        for record in listed {
            assert_eq!(inbox.recv().await.unwrap(), record);
        }
    });
}

#[test]
fn a_bell_a_request_and_an_end_each_give_one_notice() {
    in_world(async |rig| {
        let (mut notices, worker) = (rig.person.notices(), Name::new("buyer").unwrap());
        rig.sh("buyer", r"printf '\033]0;busy\007\007ready'; read x; exit 7").await;
        let bell = Notice::Bell { worker: worker.clone(), title: "busy".into() };
        assert_eq!(notices.recv().await, Ok(bell));

        let (RequestInfo { reference, .. }, _call) = rig.ordering("one", "tea").await;
        assert_eq!(notices.recv().await, Ok(Notice::Request { actor: worker.clone(), reference }));

        applied(rig.person.drive(Aim::current("buyer"), "\n").await);
        let end = End::Exited(rig.person.wait("buyer").await.unwrap().unwrap());
        assert_eq!(notices.recv().await, Ok(Notice::Ended { worker, end }));
        assert_eq!(notices.recv().now_or_never(), None);
    });
}

#[test]
fn records_are_followed_from_the_moment_of_subscribing() {
    in_world(async |rig| {
        let (aim, head) = (rig.cat("agent").await.aim(), rig.head().await);
        let mut records = rig.person.follow(stepin::Query::newest().limit(1)).items();
        rig.applies(aim, WIDE).await;
        for seq in head..=head + 2 {
            assert_eq!(records.recv().await.unwrap().seq, seq);
        }
    });
}

#[test]
fn listing_the_workers_leaves_no_subscriber_behind() {
    in_world(async |rig| {
        let (aim, mut updates) = (rig.cat("agent").await.aim(), rig.person.follow_workers());
        assert!(matches!(updates.recv().await, Ok(Update::Snapshot(all)) if all.len() == 1));
        for _ in 0..300 {
            rig.person.workers().await.unwrap();
        }
        rig.applies(aim, WIDE).await;
        assert!(matches!(updates.recv().await, Ok(Update::Changed(it)) if it.size() == Some(WIDE)));
    });
}

#[test]
fn a_run_that_has_been_succeeded_is_not_mistaken_for_its_successor() {
    in_world(async |rig| {
        let first = rig.cat("agent").await.aim();
        applied(rig.person.stop(first.clone()).await);
        rig.cat("agent").await;
        let mut run = rig.person.follow_run(first);
        turned_away(run.recv().await, Code::WorkerGenerationStale);
        assert!(!run.recv().await.unwrap_err().retryable);
    });
}

#[test]
fn a_subscriber_hears_how_many_of_an_agents_outcomes_are_unknown() {
    in_world(async |rig| {
        let aim = rig.cat("buyer").await.aim();
        let mut workers = Mirror::<WorkerInfo>::of(rig.person.follow_workers()).await;
        let first = rig.lone(aim.clone(), WIDE, Point::BeforeSend).await;
        workers.until_only(|it| it.unknown == 1).await;
        rig.lone(aim.clone(), TALL, Point::BeforeSend).await;
        workers.until_only(|it| it.unknown == 2).await;
        rig.person.acknowledge([first]).await.unwrap();
        workers.until_only(|it| it.unknown == 1).await;

        // What is left is not its successor's.
        applied(rig.person.stop(aim).await);
        workers.until_only(|it| it.stopped).await;
        assert_eq!(rig.cat("buyer").await.unknown, 0);
    });
}
