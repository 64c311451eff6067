//! Naming workers and references: by default, several at once, and by their beginnings.

use serde_json::{Value, json};

use crate::support::{World, reference, until};

#[test]
fn a_worker_that_is_given_no_name_replaces_none() {
    let world = World::new();
    world.shell("stepin run echo first; stepin run echo second").exits(0);
    assert_eq!(world.stepin("screen echo").stdout, "first\n");
    assert_eq!(world.stepin("screen echo-2").stdout, "second\n");

    world.stepin("daemon stop").exits(0);
    assert_eq!(world.stepin("completions --workers").exits(0).stdout, "echo\necho-2\n");
    assert!(!world.home().join("daemon.sock").exists());
}

#[test]
fn several_are_stopped_together_and_a_refusal_holds_up_no_other() {
    let world = World::new();
    // Each ends by itself only once the other has been told to.
    for (name, other) in [("a", "b"), ("b", "a")] {
        let ending = format!("touch {name}; until [ -e {other} ]; do sleep 0.01; done; exit 5");
        world.start(name, &format!("trap '{ending}' TERM; echo ready; while :; do sleep 1; done"));
        world.shows(name, "ready");
    }
    let members =
        |objects: Vec<Value>, member| json!(Vec::from_iter(objects.iter().map(|it| &it[member])));
    let stopped = world.stepin("stop a nobody b a --json").exits(1).objects();
    assert_eq!(members(stopped.clone(), "name"), json!(["a", "nobody", "b"]));
    assert_eq!(members(stopped, "outcome"), json!(["APPLIED", null, "APPLIED"]));
    for name in ["a", "b"] {
        world.worker_has(name, json!({ "status": 5, "stopped": true }));
    }
    world.start("failed", "exit 3");
    world.stepin("wait failed").exits(3);
    let list = world.stepin("ls").stdout;
    let failures = Vec::from_iter(list.lines().filter(|line| line.contains("its failure")));
    assert!(matches!(failures[..], [only] if only.starts_with("failed")), "{list}");

    let restarted = world.stepin("restart nobody a").exits(1);
    assert!(restarted.stdout.starts_with("a is running") && !restarted.stderr.contains("Nothing"));
    assert_eq!(world.stepin("rm --all").exits(0).stdout, "Removed b.\nRemoved failed.\n");
    assert_eq!(members(world.json("ls"), "name"), json!(["a"]));
}

#[test]
fn the_beginning_of_a_reference_will_do_if_it_is_of_only_one() {
    let world = World::new();
    // Of seventeen, two begin with the same digit.
    world.start("a", "for id in $(seq 17); do stepin exec --id $id -- true & done; wait");
    until("all have asked", || world.json("pending").len() == 17);
    let pending = world.json("pending");
    let all = Vec::from_iter(pending.iter().map(reference));
    let twins = |one: &str| Vec::from_iter(all.iter().filter(|it| it.starts_with(&one[..4])));
    let one = all.iter().find(|one| twins(one).len() > 1).unwrap();

    let refused = world.stepin(&format!("deny {}", &one[..4])).exits(1).stderr;
    assert!(twins(one).into_iter().all(|twin| refused.contains(twin)), "{refused}");
    assert_eq!(world.json(&format!("deny {}", &one[..12]))[0]["ref"], *one);
    assert_eq!(world.json(&format!("show {}", &one[3..14]))[0]["state"], "denied");
    world.stepin(&format!("--json show iv_{}", &one[3..12])).refused(1, "reference-unknown");

    let grant = world.json("grant a --class command --scope ls").remove(0)["grant_ref"].clone();
    let revoked = world.json(&format!("revoke {}", &grant.as_str().unwrap()[..5]));
    assert_eq!(revoked[0]["revoked"], json!([grant]));
}
