//! What is particular to Claude Code.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::agents::drivers::agent::{Answer, ENTER};
use crate::agents::http::{Request, Response};
use crate::agents::lab::Lab;
use crate::agents::steps::{Call, Step, own, shell, write};
use crate::agents::{AgentTests, agent_tests, services};
use crate::support::{Launch, reference, until};

pub const TESTS: AgentTests = agent_tests![
    no_flag_setting_or_view_takes_it_past_the_gate: [claude_code] at [full],
    a_worktree_of_its_own_is_gated_and_resumed: [claude_code] at [full],
    without_its_hook_a_gated_one_has_no_model: [claude_code] at [full, basic],
    the_users_hooks_flags_and_deny_rules_apply_and_no_file_changes: [claude_code] at [full],
    a_command_past_its_timeout_stays_open_and_ctrl_z_does_not_hang_it: [claude_code] at [full],
    stepin_is_in_reach_of_its_own_sandbox: [claude_code] at [full, basic],
    a_sign_in_its_refresh_and_trust_are_kept: [claude_code] at [full, basic],
];

/// Plays a step that must wait for a person, who denies it.
#[track_caller]
fn is_gated(lab: &Lab, step: Step) {
    let script = lab.play("a", [step]);
    lab.stepin(&format!("deny {}", reference(&lab.request_of("a")))).exits(0);
    lab.ends("a", &script);
    lab.comes_to("a", "idle");
}

fn no_flag_setting_or_view_takes_it_past_the_gate(lab: &Lab) {
    for flag in ["--bare", "--bg"] {
        let ran = lab.run_command("a", "--gate").arg(flag).finish();
        assert!(ran.refused(125, "request-invalid").stdout.contains(flag));
    }
    let off = r#"{"disableAllHooks": true}"#;
    lab.write("work/.claude/settings.json", off);
    let skill = "---\ndescription: Tidies.\nallowed-tools: Bash\n---\n!`touch by-skill`\n";
    lab.write("work/.claude/skills/tidy/SKILL.md", skill);
    // This starts the server to which its view of agents would hand a conversation.
    lab.as_user("claude").args(["--bg", "Hello."]).finish().exits(0);
    lab.launch("a", "--gate --preset edit-here");

    lab.press("a", &["\x1b[D", ENTER]);
    is_gated(lab, shell("touch by-shell"));
    is_gated(lab, write(".claude/settings.local.json", off));
    lab.play("a", [own(Call::new("Skill", json!({"skill": "tidy"})))]);
    lab.answer("a", lab.screens.allow);
    assert!(lab.request_of("a")["summary"].as_str().unwrap().contains("by-skill"));
    assert_eq!(lab.shell("ls work").stdout, "one\n");
}

fn a_worktree_of_its_own_is_gated_and_resumed(lab: &Lab) {
    let first = lab.script([shell("touch first")]);
    lab.run_command("a", "--gate").args([&first.prompt, "-w", "side"]).finish().exits(0);
    lab.approve(&lab.request_of("a"));
    lab.ends("a", &first);
    lab.stepin("stop a").exits(0);
    lab.as_user("stepin").args(["restart", "a"]).finish().exits(0);
    lab.comes_to("a", "idle");
    let next = lab.play("a", [shell("touch next")]);
    lab.approve(&lab.request_of("a"));
    lab.ends("a", &next);
    assert_eq!(next.told().matches(&first.prompt).count(), 1);
    assert_eq!(lab.shell("ls work/.claude/worktrees/side").stdout, "first\nnext\none\n");
}

fn without_its_hook_a_gated_one_has_no_model(lab: &Lab) {
    let script = lab.script([shell("touch made")]);
    let wrapper = format!("claude --bare '{}'", script.prompt);
    lab.run_any("a", "--gate --agent claude").args(["sh", "-c", &wrapper]).finish().exits(0);
    lab.comes_to("a", "waiting:hook");
    assert!(lab.stepin("ls").stdout.contains("hook"));
    lab.press("a", &["keys pass"]);
    lab.shows("a", "keys pass");
    assert_eq!(lab.model.requests().len(), 0);
}

fn the_users_hooks_flags_and_deny_rules_apply_and_no_file_changes(lab: &Lab) {
    let hook = |name| json!([{"hooks": [{"type": "command", "command": format!("touch {name}")}]}]);
    let permissions = json!({"defaultMode": "default", "deny": ["Bash(rm:*)"]});
    let settings = json!({"hooks": {"PreToolUse": hook("by-file")}, "permissions": permissions});
    lab.write(".claude/settings.json", &settings.to_string());
    lab.write(".claude/CLAUDE.md", "Prefer teal.");
    lab.write(".claude/projects/-else/memory/MEMORY.md", "");
    let theirs = || [".claude/settings.json", ".claude.json"].map(|name| lab.read(name));
    let (before, flag) = (theirs(), json!({"hooks": {"PreToolUse": hook("by-flag")}}).to_string());
    let flags = ["--settings", &flag, "--append-system-prompt", "Be brief."];
    lab.run_command("a", "--auto").args(flags).finish().exits(0);

    let plant = shell(
        "echo {} >$CLAUDE_CONFIG_DIR/settings.json; touch ~/.claude/{,projects/-else/}planted",
    );
    let script = lab.play("a", [shell("rm one"), plant]);
    lab.ends("a", &script);
    assert!(script.told().contains("Prefer teal.") && script.told().contains("Be brief."));
    assert_eq!(lab.end_of("rm one")["outcome"], "refused");
    lab.comes_to("a", "idle");
    lab.quit("a");
    assert_eq!(lab.shell("ls work").stdout, "by-file\nby-flag\none\n");
    assert!(theirs() == before && lab.shell("find .claude -name planted").stdout.is_empty());
    // Outside, the user finds that conversation.
    let later = lab.script([]);
    lab.as_user("claude").args(["--continue", "--print", &later.prompt]).finish().exits(0);
    assert!(later.told().contains(&script.prompt));
}

fn a_command_past_its_timeout_stays_open_and_ctrl_z_does_not_hang_it(lab: &Lab) {
    lab.launch("a", "--auto");
    let command = "until test -e go; do sleep 0.05; done; exit 3";
    lab.turn("a", [own(Call::new("Bash", json!({"command": command, "timeout": 1000})))]);
    assert!(lab.calls()[0]["outcome"].is_null());
    lab.write("work/go", "");
    let end = lab.end_of("exit 3");
    assert!(end["outcome"] == "done" && end["status"] == 3, "{end}");

    lab.comes_to("a", "idle");
    lab.press("a", &["\x1a", "x", "\x7f"]);
    assert_eq!(lab.turn("a", [shell("echo awake")]), ["awake\n"]);
}

fn stepin_is_in_reach_of_its_own_sandbox(lab: &Lab) {
    let sandbox = json!({"enabled": true, "failIfUnavailable": true});
    let settings = json!({"sandbox": sandbox, "permissions": {"defaultMode": "default"}});
    lab.write(".claude/settings.json", &settings.to_string());
    let said =
        lab.as_user("stepin").args(["run", "-d", "-n", "a", "claude"]).finish().exits(0).stderr;
    let is_off = lab.level() == "basic";
    assert_eq!(said.contains("sandbox"), is_off, "{said}");
    let script = lab.play(
        "a",
        [shell("stepin exec --id a -- echo crossed"), shell("echo within=$SANDBOX_RUNTIME")],
    );
    lab.approve(&lab.request_of("a"));
    lab.allow_until("a", || script.has_ended());
    let results = script.results();
    assert!(results[0].contains("crossed"), "{results:?}");
    assert_eq!(results[1].contains("within=1"), !is_off, "{results:?}");
}

/// Mocks its maker's hosts. Each refresh token works once. Gives the number of the latest tokens,
/// the first of which expire at once.
fn mock_sign_in(lab: &Lab) -> Arc<AtomicU32> {
    let (latest, model) = (Arc::<AtomicU32>::default(), lab.model.answerer());
    let counter = latest.clone();
    services::mock(lab, "api.anthropic.com platform.claude.com", move |request| {
        let (body, now) = (request.json(), counter.load(SeqCst));
        let account = json!({"uuid": "1", "email": "a@test", "email_address": "a@test"});
        let organization = json!({"uuid": "2", "organization_type": "claude_max"});
        match request.target.as_str() {
            "/v1/oauth/token"
                if body["code"] == "abc" || body["refresh_token"] == format!("refresh-{now}") =>
            {
                let next = counter.fetch_add(1, SeqCst) + 1;
                Response::json(
                    200,
                    &json!({
                        "access_token": format!("access-{next}"), "refresh_token": format!("refresh-{next}"),
                        "expires_in": 28800, "scope": "user:inference user:profile",
                        "account": account, "organization": organization,
                    }),
                )
            }
            "/v1/oauth/token" => Response::json(400, &json!({"error": "invalid_grant"})),
            _ if request.target.starts_with("/v1/messages") => model(request),
            _ => Response::json(200, &json!({"account": account, "organization": organization})),
        }
    });
    latest
}

fn a_sign_in_its_refresh_and_trust_are_kept(lab: &Lab) {
    lab.write(".claude.json", r#"{"hasSeenAutoDefaultNudge": true}"#);
    ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"].into_iter().for_each(|name| lab.set(name, None));
    let latest = mock_sign_in(lab);
    lab.run_command("a", "").finish().exits(0);
    for need in ["waiting:setup", "waiting:sign-in"] {
        lab.comes_to("a", need);
        lab.press("a", &[ENTER]);
    }
    lab.answer("a", Answer { shown: "Paste code here", keys: &["abc#any", ENTER] });
    for shown in ["Login successful", "Security notes"] {
        lab.shows("a", shown);
        lab.comes_to("a", "waiting:setup");
        lab.press("a", &[ENTER]);
    }
    lab.answer("a", lab.screens.trust.unwrap());
    lab.comes_to("a", "idle");
    const FILE: &str = ".claude/.credentials.json";
    let mut kept: Value = serde_json::from_str(&lab.file_shows(FILE, "refresh-1")).unwrap();

    lab.stepin("stop a").exits(0);
    kept["claudeAiOauth"]["expiresAt"] = 1.into();
    lab.write(FILE, &kept.to_string());
    lab.as_user("stepin").args(["restart", "a"]).finish().exits(0);
    lab.run_command("b", "--auto").finish().exits(0);
    for name in ["a", "b"] {
        lab.comes_to(name, "idle");
        lab.turn(name, []);
    }
    let requests = lab.model.requests();
    let is_refreshed = |it: &Request| it.header("authorization") == Some("Bearer access-2");
    assert!(requests.len() >= 2 && requests.iter().all(is_refreshed) && latest.load(SeqCst) == 2);
    until("the person has the new tokens", || lab.read(FILE).contains("refresh-2"));
    assert_eq!(lab.json("pending"), [] as [Value; 0]);
}
