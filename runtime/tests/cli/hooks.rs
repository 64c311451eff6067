//! The hook, run inside a worker with the events that Claude Code and Codex send.

use std::cell::Cell;
use std::fs;

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use stepin::Digest;

use crate::secrets::every_file;
use crate::support::{Inside, Launch, World, signal, until};

const GATE: &str = "stepin hook claude-code --gate";

fn event(name: &str, id: &str, tool: &str, input: Value) -> Value {
    json!({
        "session_id": "s", "cwd": "/project", "hook_event_name": name,
        "tool_name": tool, "tool_input": input, "tool_use_id": id,
    })
}

fn bash(name: &str, id: &str) -> Value {
    event(name, id, "Bash", json!({ "command": "make deploy" }))
}

fn prompt(text: &str) -> Value {
    json!({ "hook_event_name": "UserPromptSubmit", "prompt": text })
}

/// A script that gives `command` this input.
fn fed(world: &World, command: &str, input: impl ToString) -> String {
    thread_local!(static COUNT: Cell<u32> = const { Cell::new(0) });
    let file = format!("{}.event", COUNT.replace(COUNT.get() + 1));
    fs::write(world.path(&file), input.to_string()).unwrap();
    format!("{command} <{file}")
}

#[track_caller]
fn said(stdout: &str, member: &str) -> String {
    let reply: Value = serde_json::from_str(stdout).unwrap_or_else(|_| panic!("{stdout:?}"));
    reply["hookSpecificOutput"][member].as_str().unwrap_or_else(|| panic!("{reply}")).into()
}

/// Checks that the call is stopped for a reason that opens with `word`, and gives the reason.
#[track_caller]
fn stopped(stdout: &str, word: &str) -> String {
    assert_eq!(said(stdout, "permissionDecision"), "deny");
    assert_eq!(said(stdout, "hookEventName"), "PreToolUse");
    assert!(!stdout.contains("additionalContext"), "{stdout}");
    let reason = said(stdout, "permissionDecisionReason");
    assert!(reason.starts_with(&format!("stepin: {word}.")), "{reason}");
    assert_eq!(reason.contains("denied"), word == "denied", "{reason}");
    reason
}

fn approve(world: &World, request: &Value) {
    let [reference, hash] = ["ref", "display_hash"].map(|key| request[key].as_str().unwrap());
    world.stepin(&format!("approve {reference} --hash {hash}")).exits(0);
}

fn shown(world: &World, request: &Value) -> Value {
    world.json(&format!("show {}", request["ref"].as_str().unwrap())).remove(0)
}

#[test]
fn typing_is_told_once_with_its_time_and_without_its_text() {
    let world = World::new();
    let inside = Inside::start(&world);
    for (nth, program) in ["claude-code", "codex"].into_iter().enumerate() {
        let hook = |input| {
            inside.run(&fed(&world, &format!("stepin hook {program}"), input)).exits(0).stdout
        };
        world.stepin("resize agent 30 90").exits(0);
        assert_eq!(hook(bash("PreToolUse", "a")), "");
        world.stepin("send agent swordfish").exits(0);
        assert_eq!(hook(json!({ "hook_event_name": "Notification" })), "");
        let told = hook(bash("PostToolUse", "a"));
        let at = world.interventions("DRIVE")[nth].0["at"].as_str().unwrap()[..19].to_owned();
        assert!(
            said(&told, "additionalContext").contains(&format!("{at}Z: a person typed")),
            "{told}"
        );
        assert!(!told.contains("swordfish") && !told.contains("permissionDecision"), "{told}");
        assert_eq!(hook(prompt("go on")), "");
    }
}

#[test]
fn no_file_holds_a_prompt_or_its_hash() {
    let world = World::new();
    world.configure("log_level = \"trace\"");
    let script = r#"echo ready; read -r secret
        for end in '}' ''; do
            printf '{"hook_event_name":"UserPromptSubmit","prompt":"%s"%s' "$secret" "$end" |
                stepin hook claude-code --gate >>told 2>&1
        done; echo over"#;
    world.start("agent", script);
    world.stepin("send agent hunter2-prompt --enter").exits(0);
    world.shows("agent", "over");
    world.stepin("daemon stop").exits(0);
    let kept = String::from_utf8_lossy(&every_file(&world.path(""))).into_owned();
    assert!(kept.contains("a person typed") && kept.contains("is not an event"));
    for trace in ["hunter2", "aHVudGVy", &Digest::of(b"hunter2-prompt").to_string()] {
        assert!(!kept.contains(trace));
    }
}

#[test]
fn an_approved_call_is_let_through_once_and_reported() {
    let world = World::new();
    let inside = Inside::start(&world);
    for program in ["claude-code", "codex"] {
        let hook =
            |name| fed(&world, &format!("stepin hook {program} --gate"), bash(name, program));
        let (task, request) = inside.ask(&hook("PreToolUse"));
        approve(&world, &request);
        match task.finish().exits(0).stdout {
            reply if program == "codex" => assert_eq!(reply, ""),
            reply => assert_eq!(said(&reply, "permissionDecision"), "allow"),
        }
        assert_eq!(inside.run(&hook("PostToolUse")).exits(0).stdout, "");
        assert_eq!(shown(&world, &request)["state"], "applied");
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
        ("claude-code", "Edit", edit("a"), &["kind: opaque", "/project"]),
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
            &["class: other", "⟦absent⟧ cwd"],
        ),
    ];
    for (nth, (program, tool, input, wanted)) in cases.into_iter().enumerate() {
        let input = event("PreToolUse", &format!("call|{nth}"), tool, input);
        let (task, request) =
            inside.ask(&fed(&world, &format!("stepin hook {program} --gate"), input));
        let text = shown(&world, &request)["text"].as_str().unwrap().to_owned();
        assert!(wanted.iter().all(|words| text.contains(words)), "{wanted:?} in {text}");
        world
            .stepin(&format!("deny {} --reason not-today", request["ref"].as_str().unwrap()))
            .exits(0);
        assert!(stopped(&task.finish().exits(0).stdout, "denied").contains("not-today"));
    }
    let read = event("PreToolUse", "r", "Read", json!({ "file_path": "/a" }));
    assert_eq!(inside.run(&fed(&world, GATE, read)).exits(0).stdout, "");
}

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
fn outside_a_worker_it_starts_no_daemon() {
    let world = World::new();
    let input = bash("PreToolUse", "a").to_string();
    let ran = world.command("hook claude-code --gate").feed(input.as_bytes()).finish().exits(0);
    assert_eq!((ran.stdout + &ran.stderr, world.home().exists()), (String::new(), false));
}

#[test]
fn an_unanswered_call_expires_with_the_news_and_its_retry_takes_up_the_request() {
    let world = World::new();
    world.configure("hook_deadline = \"1s\"");
    let inside = Inside::start(&world);
    world.stepin("send agent x").exits(0);
    let bare = format!("env -i STEPIN_HOME=home $(command -v stepin) {}", &GATE["stepin ".len()..]);
    let (task, request) = inside.ask(&fed(&world, &bare, bash("PreToolUse", "first")));
    assert!(stopped(&task.finish().exits(0).stdout, "expired").contains("a person typed"));

    approve(&world, &request);
    let retry =
        inside.run(&fed(&world, &format!("{GATE} --deadline=1m"), bash("PreToolUse", "second")));
    assert_eq!(said(&retry.stdout, "permissionDecision"), "allow");
    let mut failure = bash("PostToolUseFailure", "second");
    failure["error"] = "Exit code 2\nno rule".into();
    assert_eq!(inside.run(&fed(&world, GATE, failure)).stdout, "");
    let result = &shown(&world, &request)["result"];
    assert_eq!((&result["outcome"], &result["status"]), (&json!("APPLIED"), &json!(2)));
}

#[test]
fn a_daemon_that_stalls_or_dies_blocks_a_gated_call_and_no_other() {
    let world = World::new();
    let inside = Inside::start(&world);
    let hook = |options: &str, id| {
        fed(&world, &format!("stepin hook claude-code {options}"), bash("PreToolUse", id))
    };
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
        &inside.run(&format!("unset STEPIN_WORKER; {}", hook("--gate", "b"))).stdout,
        "blocked",
    );
    assert_eq!(inside.run(&hook("", "c")).exits(0).stdout, "");
}

#[test]
fn an_interrupted_call_is_told_as_unknown() {
    let world = World::new();
    let inside = Inside::start(&world);
    let mut failure = bash("PostToolUseFailure", "interrupted");
    (failure["error"], failure["is_interrupt"]) = ("Exit code 1".into(), true.into());
    // A cancelled call is followed by no event of its own.
    for (id, next) in [("interrupted", failure), ("cancelled", prompt("stop"))] {
        inside.allowed(&fed(&world, GATE, bash("PreToolUse", id))).exits(0);
        let told = said(&inside.run(&fed(&world, GATE, next)).stdout, "additionalContext");
        assert!(
            told.contains(id) && told.contains("unknown") && !told.contains("denied"),
            "{told}"
        );
        stopped(&inside.run(&fed(&world, GATE, bash("PreToolUse", id))).stdout, "unknown");
    }
}

#[test]
fn a_freeze_answers_a_waiting_hook_before_it_stops_the_tree() {
    let world = World::new();
    let inside = Inside::start(&world);
    let (task, _) = inside.ask(&(fed(&world, GATE, bash("PreToolUse", "a")) + " >reply"));
    world.stepin("freeze").exits(0);
    stopped(&fs::read_to_string(world.path("reply")).unwrap(), "voided");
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
        let (pid, seen) =
            (world.file_shows(id, "\n").trim().parse().unwrap(), std::time::Instant::now());
        signal(pid, Signal::SIGSTOP);
        until("it stands still", || {
            fs::read_to_string(format!("/proc/{pid}/stat")).unwrap().contains(") T ")
        });
        approve(&world, &request);
        until("the approval is spent", || shown(&world, &request)["state"] == "running");
        if id == "frozen" {
            world.stepin("freeze").exits(0);
            world.stepin("thaw").exits(0);
        } else {
            until("its deadline has passed", || seen.elapsed().as_secs() >= 2);
        }
        signal(pid, Signal::SIGCONT);
        stopped(&task.finish().exits(0).stdout, word);
        assert_eq!(shown(&world, &request)["state"], "refused");
    }
}
