//! Tool calls that nobody decides: recorded whatever fails, and never held up.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::{bash, event, fed};
use crate::support::{Inside, Launch, World, eventually, signal, until};

const HOOK: &str = "stepin hook claude-code --launch record";

fn start(world: &World) -> Inside<'_> {
    Inside::start_with(world, "--agent claude-code")
}

/// Waits for so many calls, and gives each as `show` does.
#[track_caller]
fn calls(world: &World, count: usize) -> Vec<Value> {
    eventually(|| {
        let made = world.json("log --all").into_iter().filter(|it| it["kind"] == "tool-call@1");
        let show = |it: Value| world.json(&format!("show {}", it["call_ref"].as_str().unwrap()));
        let all = Vec::from_iter(made.flat_map(show));
        if all.len() == count { Ok(all) } else { Err(format!("{all:#?}")) }
    })
}

#[test]
fn calls_that_the_daemon_missed_are_recorded_afterwards_once_and_in_order() {
    let world = World::new();
    let inside = start(&world);
    let call = |id: &str| {
        for name in ["PreToolUse", "PostToolUse"] {
            let input = event(name, id, "Bash", json!({ "command": format!("make {id}") }));
            assert_eq!(inside.run(&fed(&world, HOOK, input)).exits(0).stdout, "");
        }
    };
    let daemon = world.daemon_pid();
    signal(daemon, Signal::SIGSTOP);
    call("stalled");
    signal(daemon, Signal::SIGCONT);
    calls(&world, 1);
    world.crash_daemon();
    call("crashed");
    inside.run(&fed(&world, HOOK, "no event")).exits(0);
    world.stepin("ls").exits(0);
    call("after");

    let told = |it: &Value| json!([it["payload"]["command"], it["outcome"]]);
    let wanted = ["stalled", "crashed", "after"].map(|id| json!([format!("make {id}"), "done"]));
    until("the last has ended", || calls(&world, 3)[2]["outcome"] == "done");
    assert_eq!(Vec::from_iter(calls(&world, 3).iter().map(told)), wanted);
    let is_gap = |it: &&Value| it["kind"] == "tool-call-gap@1" && it["lost"] == 1;
    assert_eq!(world.json("log --all").iter().filter(is_gap).count(), 1);
    world.stepin("verify").exits(0);
}

#[test]
fn past_the_quota_only_the_payload_is_dropped() {
    let world = World::new();
    world.configure("payload_quota = \"16 KiB\"");
    let inside = start(&world);
    for (id, length) in [("large", 20_000), ("small", 20)] {
        let input = json!({ "file_path": "/a", "content": "x".repeat(length) });
        let ran = inside.run(&fed(&world, HOOK, event("PreToolUse", id, "Write", input)));
        assert_eq!(ran.exits(0).stdout, "");
    }
    let kept = |it: &Value| (it["class"] == "file-change", it["payload"].is_object());
    assert_eq!(Vec::from_iter(calls(&world, 2).iter().map(kept)), [(true, false), (true, true)]);
}

#[test]
fn the_end_of_a_run_ends_its_calls_as_unknown_and_one_command_closes_them() {
    let world = World::new();
    let inside = start(&world);
    inside.run(&fed(&world, HOOK, bash("PreToolUse", "plain"))).exits(0);
    let gate = fed(&world, "stepin hook claude-code --gate", bash("PreToolUse", "gated"));
    let (task, request) = inside.approved(&gate);
    task.finish().exits(0);
    assert!(world.json("log --unresolved").is_empty());

    world.stepin("stop agent").exits(0);
    until("it has ended", || calls(&world, 1)[0]["outcome"] == "unknown");
    assert_eq!(world.show(&request)["state"], "indeterminate");
    assert_eq!(world.stepin("log --unresolved").stdout.matches(" agent ").count(), 2);
    assert_eq!(world.json("ack --all")[0]["acknowledged"].as_array().unwrap().len(), 2);
    assert!(world.json("log --unresolved").is_empty());
    world.stepin("verify").exits(0);
}

#[test]
fn a_way_of_running_that_could_not_hold_is_refused() {
    let world = World::new();
    world.configure("confine = false");
    for (words, cause) in [("--gate sh", "--agent"), ("--auto --agent codex sh", "boundary")] {
        let mut run = world.program("stepin");
        let ran = run.args(["run", "--json", "--detach"]).args(words.split(' ')).finish();
        assert!(ran.refused(125, "request-invalid").stdout.contains(cause));
    }
    world.start("plain", "cat");
    world.stepin("--json wait plain --until idle").refused(125, "request-invalid");
    assert!(world.worker("plain")["activity"].is_null());
}

#[test]
fn presets_last_as_long_as_their_worker_and_only_its_own_raise_the_mode() {
    let world = World::new();
    world.shell("mkdir one two; cd one; stepin project --preset edit-here").exits(0);
    let mode = || world.json("status")[0]["mode"].clone();
    let run = |name: &str, options: &str| {
        world
            .shell(&format!("cd {name}; stepin run --detach --name {name} {options} cat"))
            .exits(0);
    };
    run("one", "");
    assert_eq!(mode(), "human-gated");
    run("two", "--preset edit-here");
    assert_eq!(mode(), "policy");

    world.shell("stepin stop one; stepin restart --all; stepin daemon restart").exits(0);
    let mut grants = world.json("grants");
    grants.sort_by_key(|grant| grant["actors"].to_string());
    assert_eq!(grants.len(), 2, "{grants:#?}");
    for (grant, name) in grants.iter().zip(["one", "two"]) {
        let directory = world.path(name).canonicalize().unwrap();
        assert!(grant.to_string().contains(directory.to_str().unwrap()), "{grants:#?}");
    }
    world.shell("stepin stop one; stepin rm one").exits(0);
    assert_eq!(world.json("grants").len(), 1);
}

#[test]
fn after_a_crash_only_what_was_cut_off_is_restarted() {
    let world = World::new();
    for (name, script) in [("failed", "exit 1"), ("lost", "cat"), ("stopped", "cat")] {
        world.start(name, script);
    }
    world.shell("stepin wait failed; stepin stop stopped").exits(0);
    world.crash_host("lost");
    world.worker_has("lost", json!({"state": "lost"}));
    assert_eq!(world.stepin("restart --all --json").exits(0).object()["name"], "lost");
}
