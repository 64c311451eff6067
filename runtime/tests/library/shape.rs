//! SHAPE when nothing goes wrong.

use stepin::Exit;
use stepin::records::Attester;

use crate::support::*;

#[test]
fn the_child_sees_the_new_size_and_one_sigwinch() {
    in_world(async |rig| {
        let script = r#"n=0; trap 'n=$((n+1))' WINCH; echo ready
            until read -r line; do :; done; echo "size $(stty size), signals $n.""#;
        let worker = rig.sh("agent", script).await;
        rig.applies(worker.aim(), WIDE).await;
        applied(rig.person.drive(worker.aim(), "\n").await);

        assert_eq!(rig.person.wait("agent").await.unwrap(), Some(Exit::Code(0)));
        let screen = rig.person.screen("agent").await.unwrap();
        assert!(screen.ends_with("size 40 120, signals 1."), "{screen}");
    });
}

#[test]
fn an_act_is_an_attempt_and_an_outcome_that_name_who_asked() {
    in_world(async |rig| {
        let worker = rig.cat("agent").await;
        let ada = rig.world().person_labelled("ada").unwrap();
        let outcome = applied(ada.shape(worker.aim(), WIDE).await);
        assert_eq!(outcome.attested_by, Attester::Host);

        let story = ada.story(outcome.intervention_ref).await.unwrap();
        let [attempt, outcome] = &story.records[..] else { panic!("{story:?}") };
        let (attempt, outcome) = (json(&attempt.line), json(&outcome.line));
        let peer = ada.peer().await.unwrap();
        let initiator =
            serde_json::json!({"kind": "human-control", "control_peer_ref": peer, "label": "ada"});
        assert_eq!(attempt["initiator"], initiator);
        assert_eq!(attempt["request"], serde_json::json!({"rows": 40, "cols": 120}));
        assert_eq!((&attempt["committed"], &outcome["committed"]), (&false.into(), &true.into()));
        for record in [attempt, outcome] {
            assert_eq!(record["target_actor"], "agent");
            assert_eq!(record.get("actor"), None);
        }
    });
}

#[test]
fn a_resize_to_the_same_size_is_recorded() {
    in_world(async |rig| {
        let reference = rig.applies(rig.cat("agent").await.aim(), FIRST).await;
        assert_eq!(rig.told(reference).await, ["attempt", "outcome"]);
    });
}
