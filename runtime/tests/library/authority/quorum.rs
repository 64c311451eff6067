//! Three of four seats, and each way in which they are not enough.

use stepin::records::Stance;
use stepin::{Code, Digest, Refusal, Vote};

use super::*;

pub const APART: &[&str] = &["w", "x", "y", "z"];

/// Enrols the seats `s0`, `s1` and so on, one for each domain, and sets the mode.
pub async fn seated(rig: &Rig, domains: &[&str]) -> Vec<Signer> {
    let seats: Vec<_> = (0..domains.len()).map(|nth| signer(&format!("s{nth}"))).collect();
    for (seat, domain) in seats.iter().zip(domains) {
        rig.person.seat(seat.name.as_str(), seat.key.public(), domain, None).await.unwrap();
    }
    raise(rig, Mode::Quorum).await;
    seats
}

async fn ballot(rig: &Rig, seat: &Signer, asked: &Asked, verdict: Stance) -> Vote {
    seat.vote(
        &signing_context(rig, seat).await,
        asked.waiting().reference,
        asked.waiting().display_hash,
        verdict,
    )
}

async fn cast(rig: &Rig, vote: Vote) -> Result<(), Refusal> {
    rig.world().council().vote(vote).await
}

pub async fn approve(rig: &Rig, seats: &[Signer], asked: &Asked) {
    for seat in seats {
        cast(rig, ballot(rig, seat, asked, Stance::Approve).await).await.unwrap();
    }
}

/// Checks that the votes so far allow nothing, and that a person still can.
async fn is_left_to_a_person(rig: &Rig, asked: Asked) {
    let request = asked.waiting();
    assert!(!is_allowed(rig, request.actor.as_str(), request.id.as_str()).await);
    rig.allow(request).await;
    let attempt = rig.awaited(|body| match body {
        stepin::records::Body::EffectAttempt(it) if it.of.effect_ref == request.reference => {
            Some(json!(it.decided_by))
        }
        _ => None,
    });
    assert_eq!(attempt.await["kind"], "person");
}

#[test]
fn three_approvals_pass_with_a_seat_absent_and_change_nothing_else() {
    in_verified_world(async |rig| {
        let seats = seated(rig, APART).await;
        let before = rig.person.authority().await.unwrap();
        let asked = ask(rig, "a", "1").await;
        approve(rig, &seats[1..], &asked).await;
        asked.goes_ahead().await;
        assert_eq!(
            records(rig, "capability-effect-attempt")[0]["decided_by"],
            json!({ "kind": "quorum", "seats": ["s1", "s2", "s3"] })
        );
        assert_eq!(rig.person.authority().await.unwrap(), before);
        assert!(!is_allowed(rig, "a", "2").await);
    });
}

/// Has the first `approving` seats approve, each twice, which must not be enough.
fn fails(domains: &[&str], requester: &str, approving: usize) {
    in_verified_world(async |rig| {
        let seats = seated(rig, domains).await;
        let asked = ask(rig, requester, "1").await;
        approve(rig, &seats[..approving], &asked).await;
        approve(rig, &seats[..approving], &asked).await;
        assert_eq!(records(rig, "capability-effect-vote").len(), approving);
        is_left_to_a_person(rig, asked).await;
    });
}

#[test]
fn two_approvals_fail() {
    fails(APART, "a", 2);
}

#[test]
fn approvals_from_two_domains_fail() {
    fails(&["x", "x", "y", "y"], "a", 4);
    fails(&["x", "x", "y", "z"], "a", 3);
}

#[test]
fn three_or_five_seats_fail() {
    fails(&APART[..3], "a", 3);
    fails(&["v", "w", "x", "y", "z"], "a", 5);
}

#[test]
fn a_seated_requester_fails() {
    fails(APART, "s3", 3);
    in_verified_world(async |rig| {
        let seats = seated(rig, &APART[..3]).await;
        let held = signer("held");
        rig.person.seat("held", held.key.public(), "z", Some("a")).await.unwrap();
        let asked = ask(rig, "a", "1").await;
        approve(rig, &seats, &asked).await;
        is_left_to_a_person(rig, asked).await;

        let asked = ask(rig, "b", "1").await;
        let own = rig.world().agent("b").unwrap().council();
        turned_away(
            own.vote(ballot(rig, &held, &asked, Stance::Approve).await).await,
            Code::VoteRefused,
        );
    });
}

#[test]
fn a_dissent_or_abstention_cannot_be_outvoted_or_taken_back() {
    in_verified_world(async |rig| {
        let seats = seated(rig, APART).await;
        for verdict in [Stance::Dissent, Stance::Abstain] {
            let asked = ask(rig, "a", &verdict.to_string()).await;
            approve(rig, &seats[..2], &asked).await;
            cast(rig, ballot(rig, &seats[3], &asked, verdict).await).await.unwrap();
            approve(rig, &seats[2..], &asked).await;
            is_left_to_a_person(rig, asked).await;
        }

        // It counts after the third approval too, as long as there is no attempt.
        let mut asked = ask(rig, "a", "late").await;
        asked.answer.abort();
        assert!((&mut asked.answer).await.is_err());
        approve(rig, &seats[..3], &asked).await;
        cast(rig, ballot(rig, &seats[3], &asked, Stance::Dissent).await).await.unwrap();
        is_left_to_a_person(rig, asked).await;
    });
}

#[test]
fn one_key_cannot_fill_two_seats() {
    in_verified_world(async |rig| {
        let seats = seated(rig, APART).await;
        let twice = rig.person.seat("twin", seats[0].key.public(), "v", None).await;
        turned_away(twice, Code::EnrolmentInvalid);

        let asked = ask(rig, "a", "1").await;
        approve(rig, &seats[..2], &asked).await;
        let borrowed = Signer { name: seats[2].name.clone(), key: seats[0].key.clone() };
        turned_away(
            cast(rig, ballot(rig, &borrowed, &asked, Stance::Approve).await).await,
            Code::SignatureInvalid,
        );

        // Nor one after the other.
        rig.person.remove_seat("s0").await.unwrap();
        let moved = Signer { name: Name::new("moved").unwrap(), ..borrowed };
        rig.person.seat("moved", moved.key.public(), "v", None).await.unwrap();
        approve(rig, &[moved, seats[1].clone()], &asked).await;
        is_left_to_a_person(rig, asked).await;
    });
}

#[test]
fn a_vote_counts_for_one_request_text_verdict_epoch_and_world() {
    let mut elsewhere = None;
    in_world(async |other| elsewhere = Some(signing_context(other, &signer("s2")).await));
    let elsewhere = elsewhere.unwrap();
    in_verified_world(async |rig| {
        let seats = seated(rig, APART).await;
        let asked = ask(rig, "a", "1").await;
        let twin = ask(rig, "a", "2").await;
        let (third, request) = (&seats[2], asked.waiting());
        let old = ballot(rig, third, &asked, Stance::Approve).await;
        rig.person.sentinel("guard", signer("guard").key.public()).await.unwrap();
        approve(rig, &seats[..2], &asked).await;

        let (here, reference) = (signing_context(rig, third).await, request.reference);
        let under =
            |signing| third.vote(&signing, reference, request.display_hash, Stance::Approve);
        for replayed in [
            old,
            Vote { reference, ..ballot(rig, third, &twin, Stance::Approve).await },
            Vote { verdict: Stance::Approve, ..ballot(rig, third, &asked, Stance::Dissent).await },
            third.vote(&here, reference, Digest::of(b"another text"), Stance::Approve),
            under(SigningContext { world_ref: elsewhere.world_ref, ..here.clone() }),
            under(SigningContext {
                world_incarnation: elsewhere.world_incarnation,
                ..here.clone()
            }),
        ] {
            turned_away(cast(rig, replayed).await, Code::SignatureInvalid);
        }
        assert!(!is_allowed(rig, "a", "1").await);
        cast(rig, under(here)).await.unwrap();
    });
}

#[test]
fn no_vote_outlives_a_freeze() {
    in_verified_world(async |rig| {
        let seats = seated(rig, APART).await;
        let asked = ask(rig, "a", "1").await;
        approve(rig, &seats[..2], &asked).await;
        let old = ballot(rig, &seats[2], &asked, Stance::Approve).await;
        rig.person.freeze(None).await.unwrap();
        rig.person.thaw(None).await.unwrap();

        let again = ask(rig, "a", "1").await;
        let early = ballot(rig, &seats[2], &again, Stance::Approve).await;
        turned_away(cast(rig, early).await, Code::VoteRefused);
        raise(rig, Mode::Quorum).await;
        turned_away(cast(rig, old).await, Code::ApprovalVoided);
        approve(rig, &seats[2..3], &again).await;
        is_left_to_a_person(rig, again).await;
    });
}

#[test]
fn a_dissent_holds_for_the_same_request_under_any_other_id() {
    in_verified_world(async |rig| {
        let seats = seated(rig, APART).await;
        let (first, twin) = (ask(rig, "a", "1").await, ask(rig, "a", "twin").await);
        cast(rig, ballot(rig, &seats[0], &first, Stance::Dissent).await).await.unwrap();
        rig.person.grant(to_list(&["a", "b"], 10)).await.unwrap();

        for asked in [twin, ask(rig, "a", "2").await] {
            let shown = rig.person.show(asked.waiting().reference).await.unwrap().request;
            assert_eq!((shown.contested, shown.objectors), (true, vec![seats[0].name.clone()]));
            approve(rig, &seats[1..], &asked).await;
            assert!(!is_allowed(rig, "a", asked.waiting().id.as_str()).await);
            rig.allow(asked.waiting()).await;
        }
        assert_eq!(records(rig, "capability-effect-vote").len(), 7);
        assert!(ask_for(rig, "a", "3", json!({ "command": "ls -l" })).await.request.is_none());
        assert!(is_allowed(rig, "b", "4").await);
    });
}
