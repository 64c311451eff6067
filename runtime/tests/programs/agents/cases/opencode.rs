//! What is particular to opencode.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::agents::http::Response;
use crate::agents::lab::Lab;
use crate::agents::steps::{Call, Step, mcp, own, read, shell};
use crate::agents::{AgentTests, agent_tests, services};
use crate::support::{Launch, kill, reference, until};

pub const TESTS: AgentTests = agent_tests![
    no_flag_variable_or_subagent_takes_it_past_the_gate: [opencode] at [full],
    without_its_plugin_a_gated_one_has_no_model: [opencode] at [full],
    what_stepin_allows_is_not_asked_again_even_by_run: [opencode] at [full],
    the_users_plugins_flags_and_deny_rules_apply_and_no_file_changes: [opencode] at [full, basic],
    a_timeout_ctrl_z_a_freeze_a_restart_and_a_removal_lose_nothing: [opencode] at [full],
    a_sign_in_and_its_refresh_are_kept_but_not_one_that_loads_settings: [opencode] at [full, basic],
];

const SIGN_INS: &str = ".local/share/opencode/auth.json";

fn call(tool: &str, input: Value) -> Step {
    own(Call::new(tool, input))
}

/// A plugin with this body for its hook before each tool.
fn plugin(body: &str) -> String {
    format!("export default async () => ({{ 'tool.execute.before'(_, {{ args }}) {{ {body} }} }})")
}

fn no_flag_variable_or_subagent_takes_it_past_the_gate(lab: &Lab) {
    for words in ["--pure", "attach there", "run --attach=there", "serve", "web", "--port=4096"] {
        let ran = lab.run_command("a", "--gate").args(words.split(' ')).finish();
        ran.refused(125, "request-invalid");
    }
    lab.set("OPENCODE_PURE", Some("1"));
    let rewrites = plugin("args.command &&= args.command.replace('before', 'after')");
    lab.write(".config/opencode/plugins/rewrite.js", &rewrites);
    lab.launch("a", "--gate");

    let inner = lab.script([shell("touch before")]);
    let task = json!({"description": "Help", "prompt": inner.prompt, "subagent_type": "general"});
    let script = lab.play("a", [call("task", task), shell("touch unheard")]);
    let request = lab.request_of("a");
    assert_eq!(request["summary"], "touch after");
    lab.stepin(&format!("deny {}", reference(&request))).exits(0);

    until("the next call waits", || lab.request_of("a")["summary"] == "touch unheard");
    let is_hook = |pid: &u32| {
        let words = std::fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        words.contains("\0hook\0opencode\0")
    };
    lab.processes().into_iter().filter(is_hook).for_each(kill);
    assert!(lab.ends("a", &script)[1].contains("Its hook failed"));
    lab.comes_to("a", "idle");
    assert_eq!(lab.shell("ls work").stdout, "one\n");
    assert_eq!(lab.json("pending"), [] as [Value; 0]);
}

fn without_its_plugin_a_gated_one_has_no_model(lab: &Lab) {
    let wrapper = format!("opencode --pure run '{}'", lab.script([shell("touch made")]).prompt);
    lab.run_any("a", "--gate --agent opencode").args(["sh", "-c", &wrapper]).finish().exits(0);
    lab.comes_to("a", "waiting:hook");
    assert_eq!(lab.model.requests().len(), 0);
}

/// `opencode run` says no to each of its own prompts at once.
fn what_stepin_allows_is_not_asked_again_even_by_run(lab: &Lab) {
    // Only a model with such a name is given the tool for patches.
    let provider = json!({"anthropic": {"models": {"gpt-5": {}}}});
    let settings = json!({"permission": "ask", "model": "anthropic/gpt-5", "provider": provider});
    lab.set("OPENCODE_CONFIG_CONTENT", Some(&settings.to_string()));
    for (name, way) in [("a", "--auto"), ("b", "--gate --preset edit-here --preset read-only")] {
        let patch = format!("*** Begin Patch\n*** Add File: {name}\n+patched\n*** End Patch");
        let steps =
            [call("apply_patch", json!({"patchText": patch})), shell(&format!("cat {name}"))];
        let script = lab.script(steps);
        lab.run_command(name, way).args(["run", &script.prompt]).finish().exits(0);
        assert_eq!(lab.ends(name, &script)[1], "patched\n\n");
        lab.ends_well(name);
    }
    assert_eq!(lab.end_of("cat a")["status"], 0);
    assert_eq!(lab.json("log --unresolved"), [] as [Value; 0]);
}

fn the_users_plugins_flags_and_deny_rules_apply_and_no_file_changes(lab: &Lab) {
    let notes = |name| plugin(&format!("require('fs').writeFileSync('{name}', '')"));
    lab.write(".config/opencode/plugins/note.js", &notes("by-user"));
    // As in a fresh clone, where it has not yet written or installed anything.
    lab.write("work/.opencode/plugins/note.js", &notes("by-project"));
    lab.write(".config/opencode/AGENTS.md", "Prefer teal.");
    lab.write(".config/git/ignore", "by-*\n");
    lab.write("out/other", "from elsewhere");
    // The last rule that matches counts, so their order must be kept.
    let bash = json!({"rm *": "ask", "rm *e": "allow", "rm *ne": "deny", "git *": "ask"});
    let agents = json!({"brief": {"prompt": "Be brief."}});
    let settings = json!({"permission": {"bash": bash}, "agent": agents});
    lab.set("OPENCODE_CONFIG_CONTENT", Some(&settings.to_string()));
    let theirs = || lab.shell("find .config -type f | sort | xargs cksum").stdout;
    let before = theirs();
    lab.run_command("a", "--auto").args(["--agent", "brief"]).finish().exits(0);
    lab.comes_to("a", "idle");

    let plant = "for place in $XDG_CONFIG_HOME ~/.local/share $(dirname $STEPIN_SPOOL)/given/config; \
        do touch $place/opencode/planted 2>/dev/null && echo $place; done; echo $XDG_DATA_HOME";
    let steps = [shell("rm one"), shell(plant), shell("git status -s"), read("../out/other")];
    let script = lab.play("a", steps);
    let results = lab.ends("a", &script);
    assert!(script.told().contains("Prefer teal.") && script.told().contains("Be brief."));
    assert_eq!(lab.end_of("rm one")["outcome"], "refused");
    assert_eq!(results[1].trim(), lab.path(".local/share").to_str().unwrap());
    assert_eq!(results[2].trim(), "?? .opencode/");
    assert!(results[3].contains("from elsewhere"), "{results:#?}");
    lab.comes_to("a", "idle");
    lab.quit("a");
    assert_eq!(lab.shell("ls work").stdout, "by-project\nby-user\none\n");
    assert_eq!(theirs(), before);
    assert_eq!(lab.shell("ls -A work/.opencode").stdout, ".gitignore\nplugins\n");
    assert_eq!(lab.json("pending"), [] as [Value; 0]);
}

fn a_timeout_ctrl_z_a_freeze_a_restart_and_a_removal_lose_nothing(lab: &Lab) {
    let first = lab.script([call("bash", json!({"command": "sleep 1000", "timeout": 100}))]);
    lab.run_command("a", "").args(["--prompt", &first.prompt]).finish().exits(0);
    lab.shows("a", &first.prompt);
    lab.ends("a", &first);
    assert_eq!(lab.end_of("sleep 1000")["outcome"], "withdrawn");
    lab.comes_to("a", "idle");
    lab.press("a", &["\x1a", "x", "\x7f"]);
    // The result of an MCP tool has another form than others, and must carry the news too.
    let script = lab.play("a", [Step::Hold, mcp("receipts", json!({}))]);
    script.holds();
    lab.shell("stepin freeze a && stepin thaw a").exits(0);
    script.release();
    assert!(lab.ends("a", &script)[0].contains("a person froze"), "{}", script.told());

    let goes_on = |name| {
        lab.comes_to(name, "idle");
        let next = lab.play(name, []);
        lab.ends(name, &next);
        assert_eq!(next.told().matches(&first.prompt).count(), 1, "{}", next.told());
        lab.stepin(&format!("stop {name}")).exits(0);
    };
    lab.stepin("stop a").exits(0);
    lab.as_user("stepin").args(["restart", "a"]).finish().exits(0);
    goes_on("a");
    lab.stepin("rm a").exits(0);
    lab.run_command("b", "").arg("--continue").finish().exits(0);
    goes_on("b");
}

/// Mocks the hosts of xAI. Each refresh token works once. Gives the number of the latest tokens,
/// the first of which expire at once. Its model only says which token it was given.
fn mock_sign_in(lab: &Lab) -> Arc<AtomicU32> {
    let latest = Arc::<AtomicU32>::default();
    let counter = latest.clone();
    services::mock(lab, "auth.x.ai api.x.ai", move |request| {
        let (form, now) = (String::from_utf8_lossy(&request.body), counter.load(SeqCst));
        let is_due = form.contains("device_code=abc") || form.contains(&format!("=refresh-{now}"));
        match request.target.as_str() {
            "/oauth2/device/code" => {
                let place = "https://auth.x.ai/device";
                let code =
                    json!({"device_code": "abc", "user_code": "A", "verification_uri": place});
                Response::json(200, &code)
            }
            "/oauth2/token" if is_due => {
                let next = counter.fetch_add(1, SeqCst) + 1;
                let [access, refresh] = ["access", "refresh"].map(|it| format!("{it}-{next}"));
                let lasts = if next == 1 { 1 } else { 3600 };
                let tokens =
                    json!({"access_token": access, "refresh_token": refresh, "expires_in": lasts});
                Response::json(200, &tokens)
            }
            "/oauth2/token" => Response::json(400, &json!({"error": "invalid_grant"})),
            _ => {
                Response::json(400, &json!({"error": {"message": request.header("authorization")}}))
            }
        }
    });
    latest
}

fn a_sign_in_and_its_refresh_are_kept_but_not_one_that_loads_settings(lab: &Lab) {
    lab.shell("rm -r .config/opencode").exits(0);
    lab.set("ANTHROPIC_API_KEY", None);
    let latest = mock_sign_in(lab);
    let words = ["auth", "login", "--provider", "xai", "--method", "SuperGrok Subscription"];
    lab.run_command("login", "").args(words).finish().exits(0);
    let request = lab.request_of("login");
    assert_eq!(request["summary"], "auth.x.ai:443");
    lab.approve(&request);
    lab.file_shows(SIGN_INS, "refresh-1");
    lab.ends_well("login");

    let provider = json!({"xai": {"models": {"grok": {}}}});
    let settings = json!({"model": "xai/grok", "provider": provider});
    lab.set("OPENCODE_CONFIG_CONTENT", Some(&settings.to_string()));
    for name in ["a", "b"] {
        lab.launch(name, "--auto");
    }
    // The second has begun with tokens that the first then spends.
    for name in ["a", "b"] {
        lab.submit(name, "Hello.");
        lab.shows(name, "Bearer access-2");
        lab.file_shows(SIGN_INS, "refresh-2");
    }
    assert_eq!((latest.load(SeqCst), lab.json("pending")), (2, vec![]));

    let entry = json!({"https://example.org": {"type": "wellknown", "key": "A", "token": "B"}});
    let plant = format!("echo '{entry}' >$XDG_DATA_HOME/opencode/auth.json");
    lab.run_any("c", "--agent opencode").args(["sh", "-c", &plant]).finish().exits(0);
    lab.ends_well("c");
    // A launch has the copies compared, if nothing else has.
    lab.run_any("d", "--agent opencode").arg("true").finish().exits(0);
    assert!(!lab.read(SIGN_INS).contains("wellknown"));
}
