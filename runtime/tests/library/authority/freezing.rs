//! The latch: what it voids, what it holds, and what it outlasts.

use std::io::ErrorKind;

use stepin::faults::{LinkPoint, Point, StoragePoint};
use stepin::records::Attester;
use stepin::{Answer, Code, Exec, Run, WorkerState};

use super::*;

#[test]
fn no_attempt_follows_the_latch_in_a_race_with_64_agents() {
    const ROUNDS: usize = 12;
    in_verified_world(async |rig| {
        let names: Vec<_> = (0..64).map(|nth| format!("a{nth}")).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        names.iter().for_each(|name| drop(rig.world().agent(name)));
        let mut went = 0;
        for round in 0..ROUNDS {
            raise(rig, Mode::Policy).await;
            rig.person.grant(to_list(&names, 1 << 20)).await.unwrap();
            let (gone_ahead, mut heard) = mpsc::unbounded_channel();
            let race = |name: &&str| {
                let agent = rig.world().agent(name).unwrap();
                let gone_ahead = gone_ahead.clone();
                tokio::spawn(async move {
                    for nth in 0.. {
                        match agent.request(listing(format!("{round}.{nth}"))).await {
                            Ok(EffectAnswer::GoAhead) => gone_ahead.send(()).unwrap(),
                            other => return (nth, turned_away(other, Code::WorkerFrozen)),
                        }
                    }
                    unreachable!()
                })
            };
            let racers: Vec<_> = names.iter().map(race).collect();
            // Each round's latch falls at another point of the rush.
            for _ in 0..=round * 3 {
                heard.recv().await;
            }
            rig.person.freeze(None).await.unwrap();
            for racer in racers {
                went += racer.await.unwrap().0;
            }
            rig.person.thaw(None).await.unwrap();
        }

        let (mut frozen, mut latches, mut attempts) = (false, 0, 0);
        for line in rig.verified_lines() {
            match json(&line)["kind"].as_str().unwrap() {
                "authority-freeze@1" => (frozen, latches) = (true, latches + 1),
                "authority-thaw@1" => frozen = false,
                "capability-effect-attempt@1" if frozen => panic!("{line} follows a latch"),
                "capability-effect-attempt@1" => attempts += 1,
                _ => {}
            }
        }
        assert!(went >= ROUNDS);
        assert_eq!((latches, attempts), (ROUNDS, went));
    });
}

#[test]
fn no_grant_request_or_approval_outlives_a_freeze() {
    in_verified_world(async |rig| {
        let pending = ask(rig, "a", "pending").await;
        let unspent = ask(rig, "a", "unspent").await;
        let asked = pending.waiting().clone();
        let approved = unspent.waiting().clone();
        unspent.answer.abort();
        assert!(unspent.answer.await.unwrap_err().is_cancelled());
        rig.allow(&approved).await;
        raise(rig, Mode::Policy).await;
        rig.person.grant(to_list(&["b"], 9)).await.unwrap();
        assert!(is_allowed(rig, "b", "before").await);

        rig.person.freeze(None).await.unwrap();
        turned_away(pending.answer().await, Code::ApprovalVoided);
        turned_away(rig.person.grant(to_list(&["b"], 9)).await, Code::WorkerFrozen);
        turned_away(rig.person.run(Run::new(["cat"])).await, Code::WorkerFrozen);
        let epoch = rig.person.authority().await.unwrap().epoch;
        turned_away(rig.person.set_mode(Mode::Policy, epoch).await, Code::WorkerFrozen);
        rig.person.thaw(None).await.unwrap();

        assert_eq!(rig.person.authority().await.unwrap().mode, Mode::HumanGated);
        raise(rig, Mode::Policy).await;
        let late = rig.person.approve(asked.reference, asked.display_hash).await;
        turned_away(late, Code::ApprovalVoided);
        assert!(!is_allowed(rig, "b", "after").await);
        assert_ne!(ask(rig, "a", "unspent").await.waiting().reference, approved.reference);
    });
}

#[test]
fn one_workers_freeze_leaves_the_others_and_the_mode() {
    in_verified_world(async |rig| {
        let a = rig.cat("a").await;
        let b = rig.cat("b").await;
        raise(rig, Mode::Policy).await;
        rig.person.grant(to_list(&["a", "b"], 9)).await.unwrap();
        let other = json!({ "command": "date" });
        let of_a = ask_for(rig, "a", "1", other.clone()).await;
        let of_b = ask_for(rig, "b", "1", other).await;

        all_applied(rig.person.freeze(Some("a")).await.unwrap(), &["a"]);
        assert!(is_stopped(a.pid) && !is_stopped(b.pid));
        refused_as(rig.person.drive(a.aim(), "x").await, Code::WorkerFrozen);
        turned_away(of_a.answer().await, Code::ApprovalVoided);
        rig.allow(of_b.waiting()).await;
        of_b.goes_ahead().await;

        all_applied(rig.person.thaw(Some("a")).await.unwrap(), &["a"]);
        assert!(!is_stopped(a.pid));
        assert!(is_allowed(rig, "b", "2").await && !is_allowed(rig, "a", "2").await);
    });
}

#[test]
fn a_worker_stopped_while_frozen_costs_no_later_grant() {
    in_verified_world(async |rig| {
        let worker = rig.cat("a").await;
        all_applied(rig.person.freeze(None).await.unwrap(), &["a"]);
        applied(rig.person.stop(worker.aim()).await);
        all_applied(rig.person.thaw(None).await.unwrap(), &["a"]);
        raise(rig, Mode::Policy).await;
        rig.person.grant(to_list(&["b"], 9)).await.unwrap();
        all_applied(rig.person.thaw(None).await.unwrap(), &[]);
        assert!(is_allowed(rig, "b", "1").await);
    });
}

#[test]
fn a_command_admitted_just_before_the_latch_does_not_start() {
    in_verified_world(async |rig| {
        rig.cat("a").await;
        raise(rig, Mode::Policy).await;
        rig.person.grant(to_list(&["a"], 1)).await.unwrap();
        let agent = rig.world().agent("a").unwrap();
        let stall = rig.probe.on(Point::BeforeSend).stall();
        let exec = tokio::spawn(async move { agent.exec(Exec::new("1", ["ls"])).await });
        stall.fired().await;
        all_applied(rig.person.freeze(None).await.unwrap(), &["a"]);
        stall.release();
        let Ok(EffectAnswer::Done(done)) = exec.await.unwrap() else { panic!("it has no outcome") };
        assert_eq!(done.refused_as, Some(Code::WorkerFrozen));
    });
}

#[test]
fn the_latch_holds_after_a_crash_before_its_brackets() {
    in_verified_world(async |rig| {
        let worker = rig.cat("a").await;
        let person = rig.person.clone();
        let stall = rig.probe.on(Point::BeforeAdmit).stall();
        tokio::spawn(async move { person.freeze(None).await });
        stall.fired().await;
        rig.crash().await;
        assert!(!is_stopped(worker.pid));

        for _ in 0..2 {
            rig.start().await;
            until(async || is_stopped(worker.pid)).await;
            let agent = rig.world().agent("a").unwrap();
            turned_away(agent.request(listing("1")).await, Code::WorkerFrozen);
            rig.shutdown().await;
        }
        rig.start().await;
        rig.shows("a", "").await;
        assert_eq!(records(rig, "terminal-intervention-attempt").len(), 0);
        all_applied(rig.person.thaw(None).await.unwrap(), &["a"]);
        assert!(!is_stopped(worker.pid));
    });
}

#[test]
fn the_latch_holds_though_its_person_leaves_or_its_bracket_dies() {
    in_verified_world(async |rig| {
        let a = rig.cat("a").await;
        let b = rig.cat("b").await;
        let leaver = rig.world().person();
        let stall = rig.probe.on(Point::BeforeAdmit).stall();
        let (swept, ()) = tokio::join!(leaver.freeze(Some("a")), async {
            stall.fired().await;
            leaver.disconnect().await;
            stall.release();
        });
        turned_away(swept.unwrap().remove(0).answer, Code::UnknownPeer);
        assert!(is_stopped(a.pid));

        let _death = rig.probe.on(Point::BeforeSend).die();
        let swept = rig.person.freeze(Some("b")).await.unwrap();
        assert!(matches!(swept[0].answer, Ok(Answer::Unresolved(_))), "{swept:?}");
        assert!(is_stopped(b.pid));
    });
}

#[test]
fn a_freeze_that_a_thaw_has_overtaken_is_superseded() {
    for (point, noticed_by) in
        [(Point::BeforeAdmit, Attester::Runtime), (Point::BeforeSend, Attester::Host)]
    {
        in_verified_world(async |rig| {
            let worker = rig.cat("a").await;
            let stall = rig.probe.on(point).stall();
            let (swept, ()) = tokio::join!(rig.person.freeze(None), async {
                stall.fired().await;
                all_applied(rig.person.thaw(None).await.unwrap(), &["a"]);
                stall.release();
            });
            let outcome = refused_as(swept.unwrap().remove(0).answer, Code::Superseded);
            assert_eq!(outcome.attested_by, noticed_by);
            assert!(!is_stopped(worker.pid) && !rig.person.authority().await.unwrap().frozen);
        });
    }
}

#[test]
fn a_freeze_whose_reply_is_lost_claims_nothing() {
    in_verified_world(async |rig| {
        let worker = rig.cat("a").await;
        let _cut = rig.link.on(LinkPoint::Reply).fail();
        let answer = rig.person.freeze(None).await.unwrap().remove(0).answer;
        settled(answer, stepin::Outcome::Indeterminate);
        assert!(is_stopped(worker.pid) && rig.person.authority().await.unwrap().frozen);
    });
}

#[test]
fn the_thaw_after_an_unrecorded_freeze_records_it_and_voids_grants() {
    in_verified_world(async |rig| {
        let worker = rig.cat("a").await;
        raise(rig, Mode::Policy).await;
        rig.person.grant(to_list(&["a"], 9)).await.unwrap();
        turned_away(rig.person.freeze_unrecorded(None).await, Code::LedgerWritable);

        let full = rig.storage.on(StoragePoint::AnyWrite).always().fail(ErrorKind::StorageFull);
        left_unknown(rig.person.freeze(None).await, Code::LedgerIndeterminate);
        let answer = rig.person.freeze_unrecorded(None).await.unwrap().remove(0).answer;
        assert!(matches!(answer, Ok(Answer::Unrecorded { measured, .. }) if measured.committed));
        assert!(is_stopped(worker.pid));
        full.release();

        rig.shutdown().await;
        rig.start().await;
        rig.shows("a", "").await;
        assert_eq!(rig.person.worker("a").await.unwrap().state, WorkerState::Frozen);
        let agent = rig.world().agent("a").unwrap();
        turned_away(agent.request(listing("1")).await, Code::WorkerFrozen);
        all_applied(rig.person.thaw(None).await.unwrap(), &["a"]);
        assert!(!is_stopped(worker.pid));
        assert_eq!(records(rig, "authority-freeze").len(), 1);
        raise(rig, Mode::Policy).await;
        assert!(!is_allowed(rig, "a", "1").await);
    });
}

#[test]
fn a_repair_leaves_the_world_frozen_and_without_grants() {
    in_verified_world(async |rig| {
        let worker = rig.cat("a").await;
        raise(rig, Mode::Policy).await;
        rig.person.grant(to_list(&["a"], 9)).await.unwrap();
        rig.shutdown().await;
        std::fs::remove_file(rig.home().join("root")).unwrap();
        rig.start().await;
        turned_away(rig.person.freeze(None).await, Code::WorldSealed);

        rig.person.repair().await.unwrap();
        let now = rig.person.authority().await.unwrap();
        assert_eq!((now.frozen, now.mode, now.grants.len()), (true, Mode::HumanGated, 0));
        assert!(is_stopped(worker.pid));
        all_applied(rig.person.thaw(None).await.unwrap(), &["a"]);
        assert!(!is_stopped(worker.pid));

        // Its earlier run may have been set aside, so no grant can allow it.
        raise(rig, Mode::Policy).await;
        rig.person.grant(to_list(&["a"], 9)).await.unwrap();
        assert!(ask(rig, "a", "1").await.waiting().may_have_run);
    });
}
