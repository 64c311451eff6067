//! Handing authority over: grants, presets, shadows, seats and sentinels.

use serde_json::json;

use crate::support::{Inside, World, reference};

#[test]
fn a_preset_is_shown_in_full_and_allows_only_that() {
    let world = World::new();
    let script = "stepin exec --id 1 -- echo allowed; stepin exec --id 2 -- touch made";
    world.start("a", &format!("read go; {script}"));
    let made = world.stepin("grant a --preset read-only --preset edit-here --budget 5").exits(0);
    assert!(made.stderr.contains("stepin mode policy"), "{made:?}");
    let grants = world.json("grants");
    let scopes: Vec<_> = grants.iter().flat_map(|it| it["scopes"].as_array().unwrap()).collect();
    assert!(scopes.contains(&&json!(world.path("").canonicalize().unwrap())) && scopes.len() > 2);
    for scope in scopes {
        assert!(
            made.stdout.contains(&format!(" {}\n", scope.as_str().unwrap())),
            "{scope} in {made:?}"
        );
    }

    world.stepin("mode policy").exits(0);
    world.stepin("send a --enter go").exits(0);
    world.shows("a", "allowed");
    assert_eq!(world.pending()["id"], "2");
    assert!(world.stepin("grants").exits(0).stdout.contains("4 of 5 left"));
    assert_eq!(world.json("revoke a")[0]["revoked"].as_array().unwrap().len(), 2);
    assert_eq!(world.json("grants").len(), 0);
    world.stepin("verify").exits(0);
}

#[test]
fn a_shadow_sums_up_what_it_would_have_allowed() {
    let world = World::new();
    world.stepin("mode policy").exits(0);
    world.start("a", "read go; stepin exec --id 1 -- true; echo first; stepin exec --id 2 -- true");
    world.stepin("grant a --class command --scope true --shadow").exits(0);
    world.stepin("send a --enter go").exits(0);
    world.approve(&world.pending());
    world.shows("a", "first");
    world.stepin(&format!("deny {}", reference(&world.pending()))).exits(0);
    let summary = world.stepin("grants").exits(0).stdout;
    assert!(summary.contains("2 requests, of which a person approved 1 and denied 1"), "{summary}");
}

#[test]
fn no_agent_changes_who_may_decide() {
    let world = World::new();
    let key = world.stepin("keygen key").exits(0).stdout;
    world.stepin(&format!("sentinel add guard --key {key}")).exits(0);
    let inside = Inside::start(&world);
    world.stepin("grant agent --class command --scope stepin").exits(0);
    world.stepin("mode policy").exits(0);
    world.start("frozen", "cat");
    world.stepin("freeze frozen").exits(0);
    let key = key.trim();
    let tries = [
        "mode quorum",
        "mode human-gated",
        "grant agent --preset cargo",
        "revoke --all",
        "freeze",
        "thaw",
        &format!("seat add a --domain x --key {key}"),
        &format!("sentinel add a --key {key}"),
        "sentinel remove guard",
    ];
    let before = world.json("mode");
    let script: String =
        tries.iter().map(|words| format!("stepin --json {words} >> tried\n")).collect();
    // A granted command is the agent's too.
    inside.run(&(script + "stepin exec --id 1 -- stepin --json mode quorum >> tried")).exits(1);
    let tried = world.read("tried");
    assert_eq!(
        tried.matches(r#""code":"human-consent-required""#).count(),
        tries.len() + 1,
        "{tried}"
    );
    assert_eq!((world.json("mode"), world.json("grants").len()), (before, 1));
}

#[test]
fn seats_vote_from_either_side() {
    let world = World::new();
    let enrol = "set -e; for seat in w x y z; do
        stepin seat add $seat --domain $seat --key $(stepin keygen $seat.key); done
        stepin mode policy; stepin mode quorum";
    world.shell(enrol).exits(0);
    world.stepin("keygen w.key").exits(1);
    world.start("a", "stepin exec --id 1 -- echo passed");
    let request = world.pending();
    assert_eq!(world.json("vote --seat w --key w.key"), std::slice::from_ref(&request));
    let vote = |seat, key| {
        format!("vote {} approve --seat {seat} --key {key}.key --json", reference(&request))
    };
    world.stepin(&vote("w", "w")).exits(0);
    world.stepin(&vote("x", "w")).refused(1, "signature-invalid");
    world.stepin(&vote("x", "x")).exits(0);
    assert_eq!(world.pending(), request);
    world.start("y", &format!("stepin {}", vote("y", "y")));
    world.shows("a", "passed");
    world.stepin("verify").exits(0);
}

#[test]
fn a_sentinel_inside_a_worker_freezes_itself_with_the_rest() {
    let world = World::new();
    world.shell("stepin sentinel add guard --key $(stepin keygen key)").exits(0);
    world.start("a", "cat");
    world.start("guard", "read line; stepin sentinel red guard --key key; echo status $?; cat");
    world.stepin("send guard --enter go").exits(0);
    for name in ["a", "guard"] {
        world.worker_has(name, json!({ "state": "frozen" }));
    }
    assert_eq!(world.json("sentinel red guard --key key"), [json!({ "red": true, "new": false })]);
    world.stepin("thaw --json").refused(1, "sentinel-red");
    world.stepin("sentinel green guard --key key").exits(0);
    assert_eq!(world.json("status")[0]["frozen"], true);
    world.stepin("thaw").exits(0);
    world.shows("guard", "status 0");
    world.stepin("verify").exits(0);
}
