//! The hook, run inside a worker with the events that Claude Code and Codex send.

mod calls;
mod faults;
mod gate;
mod install;
mod news;

use std::cell::Cell;
use std::fs;

use serde_json::{Value, json};

use crate::support::World;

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
