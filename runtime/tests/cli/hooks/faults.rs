//! The gate stays shut under bad input, a failing daemon and a freeze.

use std::time::Instant;

use nix::sys::signal::Signal;
use serde_json::json;

use super::{GATE, bash, fed, prompt, said, stopped};
use crate::support::{Inside, Launch, World, signal, state, until};

#[test]
fn bad_input_is_blocked_by_a_gate_in_a_worker_and_by_nothing_else() {
    let world = World::new();
    let inside = Inside::start(&world);
    let with = |input: &str| bash("PreToolUse", "a").to_string().replace(r#""make deploy""#, input);
    let cases = [
        (String::new(), "not an event"),
        (r#"{"hook_event_name":"PreToolUse"}"#.into(), "no tool_use_id"),
        (with(r#""ls","command":"rm""#), "duplicate key"),
        (with(r#""ls","timeout":9007199254740993"#), "2^53"),
        (with(&format!("{}{}", "[".repeat(500), "]".repeat(500))), "64 deep"),
    ];
    for (input, cause) in cases {
        let reply = inside.run(&fed(&world, GATE, &input)).exits(0).stdout;
        assert!(stopped(&reply, "blocked").contains(cause), "{reply}");
        assert_eq!(inside.run(&fed(&world, "stepin hook codex", &input)).exits(0).stdout, "");
        let outside = world.command("hook codex --gate").feed(input.as_bytes()).finish();
        assert_eq!(outside.exits(0).stdout, "");
    }
    assert!(stopped(&inside.run(&format!("{GATE} </dev/zero")).stdout, "blocked").contains("MiB"));
    let unending = format!("mkfifo open; {GATE} --deadline 0.1 <>open");
    assert!(stopped(&inside.run(&unending).stdout, "blocked").contains("timed out"));
    assert!(
        inside.run(&format!("{GATE} </dev/null >/dev/full")).exits(2).stderr.contains("blocked")
    );
    assert_eq!(world.json("status")[0]["refusals"], json!([]));
}

#[test]
fn a_daemon_that_stalls_or_stays_away_blocks_a_gated_call_and_no_other() {
    let world = World::new();
    let inside = Inside::start(&world);
    let hook = |options: &str, id| {
        fed(&world, &format!("stepin hook claude-code {options}"), bash("PreToolUse", id))
    };
    let (outlasting, _) = inside.ask(&hook("--gate", "outlasting"));
    world.stepin("daemon restart").exits(0);
    world.approve(&world.pending());
    assert_eq!(said(&outlasting.finish().stdout, "permissionDecision"), "allow");

    let (waiting, _) = inside.ask(&hook("--gate", "waiting"));
    let daemon = world.daemon_pid();
    signal(daemon, Signal::SIGSTOP);
    let [gated, plain] = ["--gate --deadline 0.3", "--deadline 0.3"]
        .map(|options| inside.begin(&hook(options, "a")));
    stopped(&gated.finish().exits(0).stdout, "blocked");
    assert_eq!(plain.finish().exits(0).stdout, "");

    signal(daemon, Signal::SIGKILL);
    stopped(&waiting.finish().exits(0).stdout, "blocked");
    stopped(
        &inside.run(&format!("unset STEPIN_WORKER; {}", hook("--gate --deadline 0.3", "b"))).stdout,
        "blocked",
    );
    assert_eq!(inside.run(&hook("", "c")).exits(0).stdout, "");
}

#[test]
fn a_freeze_answers_a_waiting_hook_before_it_stops_the_tree() {
    let world = World::new();
    let inside = Inside::start(&world);
    let (task, _) = inside.ask(&(fed(&world, GATE, bash("PreToolUse", "a")) + " >reply"));
    world.stepin("freeze").exits(0);
    stopped(&world.read("reply"), "voided");
    world.stepin("thaw").exits(0);
    task.finish().exits(0);
    let told = inside.run(&fed(&world, GATE, prompt("go on"))).stdout;
    assert!(told.contains("a person froze") && told.contains("a person thawed"), "{told}");
}

#[test]
fn a_hook_that_stood_still_with_its_approval_lets_nothing_through() {
    let world = World::new();
    let inside = Inside::start(&world);
    for (id, deadline, word) in [("frozen", "10m", "voided"), ("late", "2s", "expired")] {
        let hook = format!("echo $$ >{id}; exec {GATE} --deadline {deadline}");
        let (task, request) = inside.ask(&fed(&world, &hook, bash("PreToolUse", id)));
        let pid = world.file_shows(id, "\n").trim().parse().unwrap();
        let seen = Instant::now();
        signal(pid, Signal::SIGSTOP);
        until("it stands still", || state(pid) == Some('T'));
        world.approve(&request);
        until("the approval is spent", || world.show(&request)["state"] == "running");
        if id == "frozen" {
            world.stepin("freeze").exits(0);
            world.stepin("thaw").exits(0);
        } else {
            until("its deadline has passed", || seen.elapsed().as_secs() >= 2);
        }
        signal(pid, Signal::SIGCONT);
        stopped(&task.finish().exits(0).stdout, word);
        assert_eq!(world.show(&request)["state"], "refused");
    }
}
