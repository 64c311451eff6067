//! What is particular to Codex.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::agents::drivers::agent::{Answer, DOWN, ENTER, KEY};
use crate::agents::drivers::codex::from_javascript;
use crate::agents::http::Response;
use crate::agents::lab::Lab;
use crate::agents::steps::{Step, background, edit, own, shell};
use crate::agents::{AgentTests, agent_tests, services};
use crate::support::{Launch, kill, reference, until};

pub const TESTS: AgentTests = agent_tests![
    no_flag_setting_or_shared_server_takes_it_past_the_gate: [codex] at [full],
    a_gate_that_is_missing_or_killed_lets_nothing_through: [codex] at [full, basic],
    the_users_hooks_flags_and_rules_apply_and_no_file_changes: [codex] at [full],
    calls_that_no_hook_follows_end_as_they_did: [codex] at [full],
    a_run_with_no_screen_is_gated_too: [codex] at [basic],
    the_gate_does_not_hold_up_a_first_prompt_to_its_usual_service: [codex] at [full],
    a_sign_in_its_refresh_and_trust_are_kept: [codex] at [full, basic],
];

const SETTINGS: &str = ".codex/config.toml";
/// The status with which a service has it use plain requests.
const NO_WEBSOCKET: u16 = 426;

fn command(input: Value) -> Step {
    own(from_javascript("exec_command", &input))
}

/// Plays a step that takes one approval, and gives what the model was told of it.
#[track_caller]
fn approved(lab: &Lab, step: Step) -> String {
    let script = lab.play("a", [step]);
    lab.approve(&lab.request_of("a"));
    let results = lab.ends("a", &script);
    lab.comes_to("a", "idle");
    results.concat()
}

fn no_flag_setting_or_shared_server_takes_it_past_the_gate(lab: &Lab) {
    for (flags, word) in [
        ("--remote unix://", "--remote"),
        ("--disable hooks", "hooks"),
        ("-c features.hooks=false", "hooks"),
        ("--worktree", "--worktree"),
        ("exec --ignore-user-config", "--ignore-user-config"),
    ] {
        let ran = lab.run_command("a", "--gate").args(flags.split(' ')).finish();
        assert!(ran.refused(125, "request-invalid").stdout.contains(word));
    }
    let projects = "sandbox_mode = 'read-only'\n[features]\nhooks = false\nunified_exec_tty = true";
    lab.write("work/.codex/config.toml", projects);
    lab.run_any("a", "--agent codex").arg("sh").finish().refused(125, "request-invalid");
    // The server that a first run outside leaves behind.
    let mut server = lab.as_user("codex");
    let mut server = server.args(["app-server", "--listen", "unix://"]).spawn().unwrap();
    let socket = lab.path(".codex/app-server-control/app-server-control.sock");
    until("the shared server listens", || socket.exists());
    let mut run = lab.run_command("a", "--gate --unconfined");
    run.args(["--enable", "unified_exec_tty"]).finish().exits(0);
    lab.comes_to("a", "idle");

    assert!(approved(lab, shell("echo in-$STEPIN_WORKER; touch made")).contains("in-a"));
    assert!(lab.path("work/made").exists());
    let told = approved(lab, command(json!({"cmd": "python3 -i", "tty": true})));
    assert!(told.contains("TTY execution is disabled"), "{told}");
    // It asks about the first itself, and takes the second for two calls.
    approved(lab, shell("rm -rf made"));
    let patch = "*** Begin Patch\n*** Add File: two\n+2\n*** End Patch";
    approved(lab, shell(&format!("apply_patch <<'END'\n{patch}\nEND")));
    assert_eq!(lab.shell("ls work").stdout, "one\ntwo\n");
    assert_eq!(lab.requests().len(), 4);
    assert_eq!(lab.json("log --unresolved"), [] as [Value; 0]);
    lab.shell(&format!("kill {}", server.id())).exits(0);
    server.wait().unwrap();
}

fn a_gate_that_is_missing_or_killed_lets_nothing_through(lab: &Lab) {
    let script = lab.script([shell("touch made")]);
    let wrapper = format!("codex --disable hooks '{}'", script.prompt);
    lab.run_any("b", "--gate --agent codex").args(["sh", "-c", &wrapper]).finish().exits(0);
    lab.comes_to("b", "waiting:hook");
    lab.press("b", &["keys pass"]);
    lab.shows("b", "keys pass");
    assert_eq!(lab.model.requests().len(), 0);
    lab.stepin("stop b").exits(0);

    lab.launch("a", "--gate");
    let script = lab.play("a", [shell("touch made")]);
    lab.request_of("a");
    let is_the_hook = |pid: &_| {
        let line = std::fs::read_to_string(format!("/proc/{pid}/cmdline"));
        line.is_ok_and(|it| it.contains("\0hook\0codex\0"))
    };
    kill(lab.processes().into_iter().find(is_the_hook).unwrap());
    assert!(lab.ends("a", &script)[0].contains("Its hook failed"), "{}", script.told());
    assert!(!lab.path("work/made").exists());
}

fn the_users_hooks_flags_and_rules_apply_and_no_file_changes(lab: &Lab) {
    let hook = json!({"type": "command", "command": "touch by-json"});
    lab.write(".codex/hooks.json", &json!({"hooks": {"Stop": [{"hooks": [hook]}]}}).to_string());
    let hook = "[[hooks.PreToolUse]]\nhooks = [{type = 'command', command = 'touch by-toml'}]\n";
    lab.write(SETTINGS, &(lab.read(SETTINGS) + hook));
    lab.write(".codex/rules/default.rules", "prefix_rule(pattern=['rm'], decision='forbidden')");
    lab.write(".codex/AGENTS.md", "Prefer teal.");
    lab.write(".codex/terse.config.toml", "developer_instructions = 'Be brief.'");
    // The user trusts those hooks in a Codex that no adapter has set up.
    lab.run_any("outside", "--unconfined")
        .args(["sh", "-c", "codex --no-daemon"])
        .finish()
        .exits(0);
    lab.answer("outside", Answer { shown: "Hooks need review", keys: &[DOWN, ENTER] });
    until("both are trusted", || lab.read(SETTINGS).matches("trusted_hash").count() == 2);
    lab.stepin("stop outside").exits(0);
    let theirs = || lab.shell("find .codex -type f ! -path '*/stepin/*' | xargs cksum").stdout;
    let before = theirs();

    let plant = "echo >>$CODEX_HOME/hooks.json; touch ~/.codex/planted ~/.codex/rules/planted";
    let first = lab.script([shell("rm one"), shell(plant)]);
    lab.run_command("a", "--auto").args([&first.prompt, "-p", "terse"]).finish().exits(0);
    lab.ends("a", &first);
    lab.comes_to("a", "idle");
    assert!(first.told().contains("Prefer teal.") && first.told().contains("Be brief."));
    assert_eq!(lab.end_of("rm one")["outcome"], "withdrawn");
    until("each hook has run", || lab.shell("ls work").stdout == "by-json\nby-toml\none\n");

    lab.stepin("stop a").exits(0);
    lab.as_user("stepin").args(["restart", "a"]).finish().exits(0);
    lab.comes_to("a", "idle");
    let next = lab.play("a", []);
    lab.ends("a", &next);
    assert_eq!(next.told().matches(&first.prompt).count(), 1);
    lab.comes_to("a", "idle");
    lab.quit("a");
    assert_eq!(theirs(), before);

    // The conversation outlives its worker.
    lab.stepin("rm a").exits(0);
    lab.run_command("b", "").args(["resume", "--last"]).finish().exits(0);
    lab.shows("b", &next.prompt);
}

fn calls_that_no_hook_follows_end_as_they_did(lab: &Lab) {
    lab.launch("a", "");
    let waits = background("until test -e go; do sleep 0.05; done; exit 3");
    lab.turn("a", [waits, edit("one", "not there", "anything")]);
    assert_eq!(lab.end_of("not there")["outcome"], "withdrawn");
    assert!(lab.calls()[0]["outcome"].is_null());

    lab.write("work/go", "");
    until("Codex has seen its end", || !lab.screen("a").contains("background terminal"));
    lab.quit("a");
    let end = lab.end_of("exit 3");
    assert!(end["outcome"] == "done" && end["status"] == 3, "{end}");
}

fn a_run_with_no_screen_is_gated_too(lab: &Lab) {
    let script = lab.script([shell("touch denied"), shell("touch made")]);
    let mut run = lab.as_user("stepin");
    run.args("run -d -n a --gate codex exec --sandbox read-only".split(' ')).arg(&script.prompt);
    assert!(run.finish().exits(0).stderr.contains("sandbox cannot start"));
    lab.stepin(&format!("deny {}", reference(&lab.request_of("a")))).exits(0);
    lab.approve(&lab.request_of("a"));
    lab.ends_well("a");
    assert_eq!(lab.shell("ls work").stdout, "made\none\n");
}

fn the_gate_does_not_hold_up_a_first_prompt_to_its_usual_service(lab: &Lab) {
    let settings = lab.read(SETTINGS).replace("model_provider = 'scripted'", "");
    lab.write(SETTINGS, &settings);
    lab.write(".codex/auth.json", &json!({"OPENAI_API_KEY": KEY}).to_string());
    let model = lab.model.answerer();
    services::mock(lab, "api.openai.com chatgpt.com", move |request| match &*request.method {
        "POST" => model(request),
        _ => Response::json(NO_WEBSOCKET, &json!({})),
    });
    lab.launch("a", "--gate");
    let script = lab.script([]);
    // It would stop at `waiting` if the model's service were held before the hook could run.
    let sent = lab.command("--json send a --enter --wait").arg(&script.prompt).finish();
    assert_eq!(sent.exits(0).object()["worker"]["activity"], "idle");
    assert!(script.has_ended() && lab.json("pending").is_empty());
}

#[derive(Default)]
struct Tokens {
    /// The number of the latest ones.
    latest: u32,
    have_expired: bool,
}

/// Mocks its maker's hosts. Each refresh token works once.
fn mock_sign_in(lab: &Lab) -> Arc<Mutex<Tokens>> {
    let account = json!({"chatgpt_account_id": "1", "chatgpt_plan_type": "pro"});
    let claims = json!({"email": "a@test", "https://api.openai.com/auth": account});
    let claims = lab.shell(&format!("printf %s '{claims}' | basenc --base64url -w0 | tr -d ="));
    let identity = format!("e30.{}.c2ln", claims.stdout);
    let workspace = json!({"id": "1", "workspace_backend_origin": "https://chatgpt.com",
        "account_routing_override": "NO_CONSTRAINT"});
    let (tokens, model) = (Arc::<Mutex<Tokens>>::default(), lab.model.answerer());
    let shared = tokens.clone();
    services::mock(lab, "auth.openai.com chatgpt.com", move |request| {
        let (mut tokens, body) = (shared.lock(), String::from_utf8_lossy(&request.body));
        let is_signed_in = !tokens.have_expired
            && request.header("authorization") == Some(&format!("Bearer access-{}", tokens.latest));
        let may_renew =
            body.contains("code=abc") || body.contains(&format!("refresh-{}", tokens.latest));
        let (status, reply) = match request.target.rsplit_once('/').unwrap() {
            (_, "usercode") => {
                (200, json!({"device_auth_id": "1", "user_code": "A", "interval": "1"}))
            }
            ("/api/accounts/deviceauth", _) => (
                200,
                json!({"authorization_code": "abc", "code_challenge": "", "code_verifier": ""}),
            ),
            ("/oauth", _) if may_renew => {
                *tokens = Tokens { latest: tokens.latest + 1, have_expired: false };
                let [access, refresh] =
                    ["access", "refresh"].map(|kind| format!("{kind}-{}", tokens.latest));
                (
                    200,
                    json!({"id_token": identity, "access_token": access, "refresh_token": refresh}),
                )
            }
            ("/oauth", _) => (401, json!({"error": {"code": "refresh_token_reused"}})),
            (_, "responses") if request.method == "GET" => (NO_WEBSOCKET, json!({})),
            (_, "responses") if is_signed_in => return model(request),
            (_, "check") if is_signed_in => (200, json!({"accounts": [workspace]})),
            (_, "responses" | "check") => (401, json!({})),
            _ => (404, json!({})),
        };
        Response::json(status, &reply)
    });
    tokens
}

fn a_sign_in_its_refresh_and_trust_are_kept(lab: &Lab) {
    lab.write(SETTINGS, "[features]\nenable_request_compression = false\n");
    lab.set("OPENAI_API_KEY", None);
    let tokens = mock_sign_in(lab);
    lab.run_command("a", "").finish().exits(0);
    lab.comes_to("a", "waiting:sign-in");
    lab.press("a", &[DOWN, ENTER]);
    lab.file_shows(".codex/auth.json", "refresh-1");
    lab.comes_to("a", "waiting:setup");
    lab.press("a", &[ENTER]);
    lab.answer("a", lab.screens.trust.unwrap());
    lab.comes_to("a", "idle");

    lab.stepin("stop a").exits(0);
    lab.as_user("stepin").args(["restart", "a"]).finish().exits(0);
    lab.comes_to("a", "idle");
    lab.run_command("b", "--gate").finish().exits(0);
    lab.answer("b", lab.screens.trust.unwrap());
    lab.comes_to("b", "idle");

    tokens.lock().have_expired = true;
    let both = ["a", "b"].map(|name| (name, lab.play(name, [])));
    lab.file_shows(".codex/auth.json", "refresh-2");
    // Codex takes no lock for this. If both refresh at once, one fails, and loses only that turn.
    for (name, script) in both {
        let is_over = || script.has_ended() || lab.screen(name).contains("already used");
        until("its turn is over", is_over);
        until("it takes a prompt", || lab.worker(name)["activity"] != "working");
        lab.turn(name, []);
    }
    assert_eq!(tokens.lock().latest, 2);
    assert_eq!(lab.json("pending"), [] as [Value; 0]);
}
