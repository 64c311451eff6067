//! A tool call that waits at the gate, and what a person is shown of it.

use serde_json::{Value, json};

use super::{GATE, bash, event, fed, prompt, said, stopped};
use crate::support::{Inside, Launch, World, reference, until};

#[test]
fn an_approved_call_is_let_through_once_and_reported() {
    let world = World::new();
    let inside = Inside::start(&world);
    for program in ["claude-code", "codex"] {
        let hook =
            |name| fed(&world, &format!("stepin hook {program} --gate"), bash(name, program));
        let (task, request) = inside.ask(&hook("PreToolUse"));
        world.approve(&request);
        match task.finish().exits(0).stdout {
            reply if program == "codex" => assert_eq!(reply, ""),
            reply => assert_eq!(said(&reply, "permissionDecision"), "allow"),
        }
        assert_eq!(inside.run(&hook("PostToolUse")).exits(0).stdout, "");
        assert_eq!(world.show(&request)["state"], "applied");
        stopped(&inside.run(&hook("PreToolUse")).stdout, "blocked");
    }
}

#[test]
fn each_tool_is_shown_as_its_kind_unless_that_would_hide_something() {
    let world = World::new();
    let inside = Inside::start(&world);
    let edit = |file| json!({ "file_path": file, "old_string": "old", "new_string": "new" });
    let cases: [(&str, &str, Value, &[&str]); 8] = [
        (
            "claude-code",
            "Bash",
            json!({ "command": "ls", "timeout": 9 }),
            &["kind: command", "cwd: /project", "timeout: 9"],
        ),
        (
            "claude-code",
            "Bash",
            json!({ "command": "ls", "cwd": "/else" }),
            &["kind: opaque", "/else", "/project"],
        ),
        ("claude-code", "Edit", edit("/a"), &["kind: file-change", "▌ - old\n▌ + new"]),
        ("claude-code", "Edit", edit("a"), &["kind: file-change", "/project/a"]),
        (
            "claude-code",
            "Write",
            json!({ "file_path": "/a", "content": "all" }),
            &["kind: file-change", "+ all"],
        ),
        (
            "claude-code",
            "Write",
            json!({ "file_path": "/a", "content": "", "mode": 511 }),
            &["kind: opaque", "511"],
        ),
        (
            "claude-code",
            "mcp__mail__send",
            json!({ "to": "a@b", "body": "hi" }),
            &["kind: email", "mcp__mail__send"],
        ),
        (
            "codex",
            "apply_patch",
            json!({ "command": "*** Begin Patch" }),
            &["class: other", "/project"],
        ),
    ];
    for (nth, (program, tool, input, wanted)) in cases.into_iter().enumerate() {
        let input = event("PreToolUse", &format!("call|{nth}"), tool, input);
        let (task, request) =
            inside.ask(&fed(&world, &format!("stepin hook {program} --gate"), input));
        let text = world.show(&request)["text"].as_str().unwrap().to_owned();
        assert!(wanted.iter().all(|words| text.contains(words)), "{wanted:?} in {text}");
        world.stepin(&format!("deny {} --reason not-today", reference(&request))).exits(0);
        assert!(stopped(&task.finish().exits(0).stdout, "denied").contains("not-today"));
    }
    let read = event("PreToolUse", "r", "Read", json!({ "file_path": "/a" }));
    assert_eq!(inside.run(&fed(&world, GATE, read)).exits(0).stdout, "");
}

#[test]
fn outside_a_worker_it_starts_no_daemon() {
    let world = World::new();
    let input = bash("PreToolUse", "a").to_string();
    let ran = world.command("hook claude-code --gate").feed(input.as_bytes()).finish().exits(0);
    assert_eq!((ran.stdout + &ran.stderr, world.home().exists()), (String::new(), false));
}

#[test]
fn an_unanswered_call_expires_and_its_retry_is_a_new_request() {
    let world = World::new();
    world.configure("hook_deadline = \"1s\"");
    let inside = Inside::start(&world);
    let bare = format!("env -i STEPIN_HOME=home $(command -v stepin) {}", &GATE["stepin ".len()..]);
    let (task, request) = inside.ask(&fed(&world, &bare, bash("PreToolUse", "first")));
    stopped(&task.finish().exits(0).stdout, "expired");
    until("it is withdrawn", || world.show(&request)["state"] == "withdrawn");

    let (retry, request) = inside.approved(&fed(
        &world,
        &format!("{GATE} --deadline=1m"),
        bash("PreToolUse", "second"),
    ));
    assert_eq!(said(&retry.finish().stdout, "permissionDecision"), "allow");
    let mut failure = bash("PostToolUseFailure", "second");
    failure["error"] = "Exit code 2\nno rule".into();
    assert_eq!(inside.run(&fed(&world, GATE, failure)).stdout, "");
    let result = &world.show(&request)["result"];
    assert_eq!((&result["outcome"], &result["status"]), (&json!("APPLIED"), &json!(2)));
}

#[test]
fn an_interrupted_call_is_withdrawn_and_does_not_run_again() {
    let world = World::new();
    let inside = Inside::start(&world);
    let mut failure = bash("PostToolUseFailure", "interrupted");
    (failure["error"], failure["is_interrupt"]) = ("Exit code 1".into(), true.into());
    // A cancelled call is followed by no event of its own.
    for (id, next) in [("interrupted", failure), ("cancelled", json!({"hook_event_name": "Stop"}))]
    {
        let (task, request) = inside.approved(&fed(&world, GATE, bash("PreToolUse", id)));
        task.finish().exits(0);
        assert_eq!(inside.run(&fed(&world, GATE, next)).stdout, "");
        assert_eq!(world.show(&request)["state"], "withdrawn");
        stopped(&inside.run(&fed(&world, GATE, bash("PreToolUse", id))).stdout, "unknown");
    }
    assert_eq!(inside.run(&fed(&world, GATE, prompt("go on"))).stdout, "");
    assert!(world.json("log --unresolved").is_empty());
}
