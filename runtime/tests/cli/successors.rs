//! A new worker under an old name.

use crate::support::World;

#[test]
fn it_has_neither_the_grant_nor_the_approval_nor_the_result_of_the_old_one() {
    let world = World::new();
    world.stepin("mode policy").exits(0);
    world.stepin("--json grant sh --preset read-only").refused(1, "worker-unknown");
    world.start("sh", "read -r _; stepin exec --id test -- echo tests ok; stepin exec --id deploy -- touch deployed");
    world.stepin("grant sh --preset read-only").exits(0);
    world.stepin("send sh --enter --id go x").exits(0);
    world.shows("sh", "tests ok");
    let request = world.pending();
    world.stepin("stop sh").exits(0);
    world.approve(&request);
    world.stepin("rm sh").exits(0);
    assert_eq!(world.show(&request)["state"], "withdrawn");

    world.start(
        "sh",
        "stepin exec --id test -- echo tests ok; stepin exec --id deploy -- touch deployed",
    );
    assert!(!world.shows("sh", "invocation-spent").contains("tests ok"));
    assert_ne!(world.pending()["ref"], request["ref"]);
    assert!(!world.path("deployed").exists() && world.json("grants").is_empty());
    world.stepin("--json send sh --enter --id go x").refused(1, "invocation-spent");
    world.stepin("verify").exits(0);
}
