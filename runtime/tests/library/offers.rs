//! An embedder that offers a person a grant for repeats of a request.

use stepin::Happened;
use stepin::offer::{Offer, RepeatGrant};
use stepin::records::Mode;

use crate::support::*;

/// Leaves the buyer's `ls` pending, and gives the offer for it.
async fn offer(rig: &Rig) -> Offer {
    assert!(!rig.lists_unasked("first").await);
    let shown = rig.person.show(rig.listed("first").await.reference).await.unwrap();
    let grant = RepeatGrant::of(&shown, &rig.world().home()).unwrap().unwrap();
    grant.offer(rig.person.authority().await.unwrap())
}

#[test]
fn an_accepted_offer_raises_the_mode_and_allows_repeats() {
    in_world(async |rig| {
        let offer = offer(rig).await;
        assert!(offer.text().contains("sets the mode to policy"), "{}", offer.text());
        assert_eq!(offer.accept(&rig.person).await.unwrap().len(), 1);
        assert_eq!(rig.person.authority().await.unwrap().mode, Mode::Policy);
        assert!(rig.lists_unasked("second").await);
    });
}

#[test]
fn the_grant_is_revoked_if_the_mode_cannot_be_raised() {
    in_world(async |rig| {
        let offer = offer(rig).await;
        for mode in [Mode::Policy, Mode::HumanGated] {
            rig.person.set_mode(mode, rig.person.authority().await.unwrap().epoch).await.unwrap();
        }
        let refusal = offer.accept(&rig.person).await.unwrap_err();
        assert!(refusal.message.contains("made and then revoked"), "{refusal}");
        assert_eq!(refusal.happened, Happened::Unknown);
        let authority = rig.person.authority().await.unwrap();
        assert_eq!((authority.mode, authority.grants.len()), (Mode::HumanGated, 0));
    });
}
