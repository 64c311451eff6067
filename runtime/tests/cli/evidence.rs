//! `verify`, `export`, `key`, `repair`, `forget` and `prune`, and what a sealed world says.

use std::fs;

use serde_json::json;

use crate::support::{Inside, Launch, World, is_alive, pid, reference};

const JOURNAL: &str = "home/ledger/000000000001.jsonl";

#[test]
fn the_key_stays_private_and_verifying_needs_no_daemon_and_changes_nothing() {
    let world = World::new();
    world.configure("log_level = \"trace\"");
    world.shell("umask 0; stepin run -- sh -c 'env >environment'").exits(0);
    let key = world.stepin("key").exits(0).stdout;
    world.stepin("export bundle").exits(0);
    world.stepin("--json export bundle").refused(1, "export-failed");
    world.stepin("daemon stop").exits(0);
    assert_eq!(world.shell("stat -c %a home/key").stdout, "600\n");
    assert_eq!(world.shell("grep -rlFf home/key .").stdout, "./home/key\n");

    let look = || world.shell("find home bundle -printf '%p %s %C@\\n' | sort").exits(0).stdout;
    let before = look();
    let told = world.stepin("verify").exits(0).stdout;
    assert!(told.starts_with("VERIFIED") && told.contains("not pinned"), "{told}");
    let told = world.stepin(&format!("verify bundle --key {key} --root bundle/root")).exits(0);
    assert!(told.stdout.contains(", pinned") && told.stdout.contains("the last"), "{told:?}");
    world.stepin(&format!("verify bundle --key {}", "ab".repeat(32))).exits(1);
    world.stepin("verify bundle --key 12").exits(2);
    assert!(world.stepin("verify nowhere").exits(1).stdout.starts_with("FAILED"));
    assert_eq!(look(), before);
}

#[test]
fn a_sealed_world_says_what_is_wrong_and_a_worker_past_the_damage_can_be_stopped() {
    let world = World::new();
    let runaway = world.start("runaway", "exec sleep 600");
    let _ = world.start("calm", "exec cat");
    world.stepin("--json stop runaway --unrecorded").refused(1, "ledger-writable");
    world.stepin("--json repair").refused(1, "world-not-sealed");
    world.stepin("daemon stop").exits(0);
    let journal = world.read(JOURNAL).replacen("runaway", "x", 1);
    fs::write(world.path(JOURNAL), &journal).unwrap();

    let said = [
        world.stepin("status").exits(0).stdout,
        world.stepin("resize calm 9 9").exits(1).stderr,
        world.stepin("run -- true").exits(125).stderr,
        world.stepin("stop runaway").exits(1).stderr,
    ];
    for told in &said {
        let parts = ["rcpt-000000000002", "000000000001.jsonl", "stepin repair"];
        assert!(parts.iter().all(|part| told.contains(part)), "{told}");
    }
    assert!(said[3].contains("--unrecorded"), "{}", said[3]);
    assert_eq!(
        world.stepin("--json verify").exits(1).object()["flaw"]["record"],
        "rcpt-000000000002"
    );
    world.stepin("stop runaway --unrecorded").exits(3);
    assert!(!is_alive(pid(&runaway["pid"])));

    assert!(world.stepin("repair --dry-run").exits(0).stdout.contains("000000000001.jsonl"));
    let mut terminal = world.terminal("repair", 24, 200);
    terminal.shows("[y/N]");
    terminal.press("\r");
    terminal.exits(1);
    assert_eq!(world.read(JOURNAL), journal);

    world.stepin("repair").exits(0);
    assert_eq!(world.shell("cat home/aside/*/ledger/*").stdout, journal);
    assert!(world.stepin("verify").exits(0).stdout.contains("2 follows rcpt-000000000001"));
    world.worker_has("calm", json!({ "state": "frozen" }));
    world.stepin("thaw").exits(0);
    world.stepin("resize calm 9 9").exits(0);
}

#[test]
fn a_root_can_be_kept_elsewhere_but_a_file_is_never_protected() {
    let world = World::new();
    world.configure("root_assurance = \"protected\"");
    world.stepin("--json status").refused(1, "root-assurance-insufficient");
    // A disk that is not mounted must not be stood in for.
    world.configure("root_file = \"../disk/root\"");
    let told = world.stepin("status").exits(1).stderr;
    assert!(told.contains("disk/root"), "{told}");

    world
        .shell("mkdir disk; stepin daemon restart; stepin daemon stop; cp -a home backup")
        .exits(0);
    world.command("run -- true").finish().exits(0);
    assert!(world.path("disk/root").exists() && !world.path("home/root").exists());
    world.stepin("verify").exits(0);
    world.shell("stepin daemon stop; mv home newer; mv backup home").exits(0);
    world.stepin("verify newer --root disk/root").exits(0);
    world.stepin("verify").exits(1);
    assert_eq!(world.json("status")[0]["damage"]["kind"], "journal-behind-root");
}

#[test]
fn forget_and_prune_take_content_off_the_disk() {
    let world = World::new();
    let agent = Inside::start(&world);
    for (id, delete) in [("a", "forget REF"), ("b", "prune --older-than 0s")] {
        let call = format!("stepin exec --id {id} -- echo marmalade");
        let (task, request) = agent.approved(&call);
        let reference = reference(&request);
        task.finish().exits(0);
        world.shell("grep -rq marmalade home").exits(0);
        assert_eq!(world.json(&delete.replace("REF", reference))[0]["deleted"], 2);
        world.shell("grep -r marmalade home").exits(1);
        assert!(world.stepin(&format!("show {reference}")).exits(0).stdout.contains("deleted"));
        assert_eq!(agent.run(&call).exits(0).stdout, "");
        assert_eq!(world.json("verify")[0]["payloads_forgotten"], 2);
    }
}
