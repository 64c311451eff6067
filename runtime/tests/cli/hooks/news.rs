//! What a hook tells its agent, and what it keeps of a prompt.

use serde_json::json;
use stepin::Digest;

use super::{bash, fed, prompt, said};
use crate::support::{Inside, World};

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
    let kept = world.every_file();
    assert!(kept.contains("is not an event"));
    for trace in ["hunter2", "aHVudGVy", &Digest::of(b"hunter2-prompt").to_string()] {
        assert!(!kept.contains(trace));
    }
}

#[test]
fn an_exec_that_was_under_way_at_the_last_hook_is_told_once_when_its_daemon_has_died() {
    let world = World::new();
    let inside = Inside::start(&world);
    let hook =
        || inside.run(&fed(&world, "stepin hook claude-code", prompt("go on"))).exits(0).stdout;
    let (task, _) =
        inside.approved("stepin exec --id deploy -- sh -c 'echo up >began; exec sleep 1000'");
    world.file_shows("began", "up");
    assert_eq!(hook(), "");

    world.crash_daemon();
    task.finish().exits(124);
    world.stepin("ls").exits(0);
    let told = said(&hook(), "additionalContext");
    assert!(told.contains("the approved call deploy") && told.contains("has no result"), "{told}");
    assert_eq!(hook(), "");
}
