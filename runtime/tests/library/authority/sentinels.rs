//! A RED only takes away, and a GREEN only lets a person thaw.

use stepin::Code;
use stepin::records::Signal;

use super::*;

async fn enrolled(rig: &Rig, name: &str) -> Signer {
    let sentinel = signer(name);
    rig.person.sentinel(name, sentinel.key.public()).await.unwrap();
    sentinel
}

/// Has `sentinel` freeze the world, and gives the GREEN that would withdraw that.
async fn alarm(rig: &Rig, sentinel: &Signer) -> Signal {
    let council = rig.world().council();
    council
        .red(sentinel.red(&signing_context(rig, sentinel).await))
        .await
        .unwrap()
        .expect("it is news");
    let (signing, red) = council.signing_context(&sentinel.name).await.unwrap();
    sentinel.green(&signing, red).unwrap()
}

#[test]
fn a_red_freezes_and_its_repeat_adds_nothing() {
    in_verified_world(async |rig| {
        let worker = rig.cat("a").await;
        let guard = enrolled(rig, "guard").await;
        let council = rig.world().council();
        let red = guard.red(&signing_context(rig, &guard).await);
        // A change of epoch on its way does not outrun it.
        raise(rig, Mode::Policy).await;
        rig.person.grant(to_list(&["a"], 9)).await.unwrap();
        all_applied(council.red(red.clone()).await.unwrap().unwrap(), &["a"]);
        let now = rig.person.authority().await.unwrap();
        assert_eq!((now.frozen, now.mode, now.grants.len()), (true, Mode::HumanGated, 0));
        assert!(is_stopped(worker.pid));
        assert_eq!(
            records(rig, "terminal-intervention-attempt")[0]["initiator"]["kind"],
            "sentinel"
        );

        let head = rig.head().await;
        for repeat in [red.clone(), guard.red(&signing_context(rig, &guard).await)] {
            assert_eq!(council.red(repeat).await, Ok(None));
        }
        assert_eq!(rig.head().await, head);
        turned_away(rig.person.thaw(None).await, Code::SentinelRed);

        let (signing, standing) = council.signing_context(&guard.name).await.unwrap();
        council.green(guard.green(&signing, standing).unwrap()).await.unwrap();
        assert!(rig.person.authority().await.unwrap().frozen && is_stopped(worker.pid));
        all_applied(rig.person.thaw(None).await.unwrap(), &["a"]);
        assert_eq!(council.red(red).await, Ok(None));
        assert_eq!(records(rig, "authority-freeze").len(), 1);
    });
}

#[test]
fn only_the_green_for_each_standing_red_or_a_removal_lets_a_person_thaw() {
    in_verified_world(async |rig| {
        let guard = enrolled(rig, "guard").await;
        let other = enrolled(rig, "other").await;
        let old = alarm(rig, &guard).await;
        rig.world().council().green(old.clone()).await.unwrap();
        rig.person.thaw(None).await.unwrap();
        let green = alarm(rig, &guard).await;
        let others = alarm(rig, &other).await;
        rig.crash().await;
        rig.start().await;

        let council = rig.world().council();
        turned_away(council.green(old.clone()).await, Code::AuthorityEpochStale);
        for forged in [
            Signal { epoch: green.epoch, ..old },
            Signal { sentinel: guard.name.clone(), ..others },
            guard.red(&SigningContext {
                authority_epoch: green.epoch,
                ..signing_context(rig, &guard).await
            }),
        ] {
            turned_away(council.green(forged).await, Code::SignatureInvalid);
        }
        council.green(green).await.unwrap();
        turned_away(rig.person.thaw(None).await, Code::SentinelRed);
        rig.person.remove_sentinel("other").await.unwrap();
        assert!(rig.person.authority().await.unwrap().frozen);
        rig.person.thaw(None).await.unwrap();
        assert!(!rig.person.authority().await.unwrap().frozen);
    });
}

#[test]
fn only_an_enrolled_sentinels_key_freezes() {
    in_verified_world(async |rig| {
        let guard = enrolled(rig, "guard").await;
        let seat = signer("seat");
        rig.person.seat("seat", seat.key.public(), "x", None).await.unwrap();
        let (council, now) = (rig.world().council(), signing_context(rig, &guard).await);
        let ahead = SigningContext { authority_epoch: now.authority_epoch + 1, ..now.clone() };
        turned_away(council.red(seat.red(&now)).await, Code::NotEnrolled);
        turned_away(council.red(signer("guard").red(&now)).await, Code::SignatureInvalid);
        turned_away(council.red(guard.red(&ahead)).await, Code::AuthorityEpochStale);
        assert!(!rig.person.authority().await.unwrap().frozen);
    });
}

#[test]
fn a_red_from_before_its_enrolment_is_not_said_to_stand() {
    in_verified_world(async |rig| {
        let guard = signer("guard");
        let early = guard.red(&signing_context(rig, &guard).await);
        rig.person.sentinel("guard", guard.key.public()).await.unwrap();
        turned_away(rig.world().council().red(early).await, Code::AuthorityEpochStale);
        alarm(rig, &guard).await;
    });
}
