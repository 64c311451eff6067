//! Modes, budgets, expiry, revocation and shadows.

use futures_util::future::join_all;
use stepin::Code;
use stepin::faults::Point;

use super::*;

/// Makes 100 requests at once, under the same ids each time, and counts those that go ahead.
async fn rush(rig: &Rig) -> usize {
    let one = async |nth: usize| {
        let (progress, mut heard) = mpsc::channel(8);
        let agent = rig.world().agent(["a", "b"][nth % 2]).unwrap().watched(progress);
        tokio::select! {
            biased;
            Some(first) = heard.recv() => first == Progress::Started,
            answer = agent.request(listing(nth)) => answer == Ok(EffectAnswer::GoAhead),
        }
    };
    join_all((0..100).map(one)).await.into_iter().filter(|went| *went).count()
}

#[test]
fn a_budget_of_10_allows_10_of_100() {
    in_verified_world(async |rig| {
        raise(rig, Mode::Policy).await;
        rig.person.grant(to_list(&["a", "b"], 10)).await.unwrap();
        assert_eq!(rush(rig).await, 10);
        assert_eq!(rig.person.pending().await.unwrap().len(), 90);
    });
}

#[test]
fn a_crash_gives_no_budget_back() {
    in_verified_world(async |rig| {
        raise(rig, Mode::Policy).await;
        rig.person.grant(to_list(&["a", "b"], 10)).await.unwrap();
        // Four requests are admitted, and never answered.
        let unanswered = rig.probe.on(Point::BeforeSend).always().stall();
        for nth in 0..4 {
            let agent = rig.world().agent(["a", "b"][nth % 2]).unwrap();
            tokio::spawn(async move { agent.request(listing(nth)).await });
        }
        until(async || rig.person.grants().await.unwrap()[0].grant.used == 4).await;
        rig.crash().await;
        drop(unanswered);

        for allowed in [6, 0] {
            rig.start().await;
            assert_eq!(rush(rig).await, allowed);
            rig.crash().await;
        }
        rig.start().await;
        assert_eq!(records(rig, "capability-effect-attempt").len(), 10);
    });
}

#[test]
fn the_mode_rises_one_step_at_a_time_from_the_epoch_that_was_seen() {
    in_verified_world(async |rig| {
        rig.person.grant(to_list(&["a"], 9)).await.unwrap();
        let asked = ask(rig, "a", "1").await;
        asked.waiting();
        turned_away(rig.person.set_mode(Mode::Quorum, 0).await, Code::ModeStepTooLarge);
        rig.person.set_mode(Mode::Policy, 0).await.unwrap();
        asked.goes_ahead().await;
        turned_away(rig.person.set_mode(Mode::Quorum, 0).await, Code::AuthorityEpochStale);
        rig.person.set_mode(Mode::Quorum, 1).await.unwrap();
        assert!(is_allowed(rig, "a", "2").await);
        rig.person.set_mode(Mode::HumanGated, 2).await.unwrap();
        assert!(!is_allowed(rig, "a", "3").await);
    });
}

#[test]
fn a_grant_is_for_its_actors_until_it_expires_or_is_revoked() {
    in_verified_world(async |rig| {
        raise(rig, Mode::Policy).await;
        let brief = Granting::new(["a"], 9, Duration::from_millis(1)).scope(Class::Command, "ls");
        let brief = rig.person.grant(brief).await.unwrap().remove(0).grant;
        until(async || !brief.is_live(jiff::Timestamp::now())).await;
        assert!(!is_allowed(rig, "a", "expired").await);

        for by_reference in [true, false] {
            let before = format!("{by_reference}.1");
            let after = format!("{by_reference}.2");
            let made = rig.person.grant(to_list(&["b"], 9)).await.unwrap().remove(0).grant.terms;
            assert!(is_allowed(rig, "b", &before).await && !is_allowed(rig, "b2", &before).await);
            let word = if by_reference { made.grant_ref.as_str() } else { "b" };
            assert_eq!(
                rig.person.revoke(word).await.unwrap(),
                std::slice::from_ref(&made.grant_ref)
            );
            assert!(!is_allowed(rig, "b", &after).await);
            turned_away(rig.person.revoke(word).await, Code::ReferenceUnknown);
        }
    });
}

#[test]
fn a_grant_that_could_allow_nothing_is_refused() {
    in_verified_world(async |rig| {
        raise(rig, Mode::Policy).await;
        let scoped = |class, scope: &str| Granting::new(["a"], 1, HOUR).scope(class, scope);
        for granting in [
            to_list(&["a"], 0),
            to_list(&[], 1),
            Granting::new(["a"], 1, HOUR),
            Granting::new(["a"], 1, Duration::MAX).scope(Class::Command, "ls"),
            scoped(Class::Command, "ls *"),
            scoped(Class::Command, ""),
            scoped(Class::Http, "example.org"),
            scoped(Class::FileChange, rig.home().join("absent").to_str().unwrap()),
            scoped(Class::FileChange, rig.home().join("key").to_str().unwrap()),
        ] {
            turned_away(rig.person.grant(granting).await, Code::GrantInvalid);
        }
    });
}

#[test]
fn a_shadow_counts_what_it_would_allow_and_changes_nothing() {
    in_verified_world(async |rig| {
        rig.person.grant(to_list(&["a"], 99).shadow()).await.unwrap();
        let before = rig.person.authority().await.unwrap();
        for nth in 0..20 {
            let asked = ask(rig, "a", &nth.to_string()).await;
            rig.allow(asked.waiting()).await;
            asked.goes_ahead().await;
        }
        let now = rig.person.authority().await.unwrap();
        assert_eq!((now.mode, now.epoch, now.grants.len()), (before.mode, before.epoch, 1));

        raise(rig, Mode::Policy).await;
        ask_for(rig, "a", "beyond", json!({ "command": "date" })).await.waiting();
        let regretted = ask(rig, "a", "regretted").await;
        let request = regretted.waiting().clone();
        regretted.answer.abort();
        assert!(regretted.answer.await.is_err());
        rig.allow(&request).await;
        rig.person.deny(request.reference, None).await.unwrap();
        assert!(!is_allowed(rig, "a", "undecided").await);

        let shadow = rig.person.grants().await.unwrap().remove(0).grant;
        assert_eq!((shadow.used, shadow.approved, shadow.denied), (22, 20, 1));
    });
}
