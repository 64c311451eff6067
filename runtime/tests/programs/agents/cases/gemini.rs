//! What is particular to Gemini CLI.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use nix::unistd::geteuid;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::agents::drivers::agent::{Answer, ENTER};
use crate::agents::http::Response;
use crate::agents::lab::Lab;
use crate::agents::steps::{Call, Step, edit, own, shell, write};
use crate::agents::{AgentTests, agent_tests, services};
use crate::support::{Launch, kill, reference, until};

pub const TESTS: AgentTests = agent_tests![
    no_flag_setting_or_path_takes_it_past_the_gate: [gemini] at [full],
    a_gated_call_fails_closed_and_is_decided_once: [gemini] at [full],
    without_its_hook_a_gated_one_has_no_model: [gemini] at [full],
    the_users_hooks_flags_and_deny_rules_apply_and_no_file_changes: [gemini] at [full],
    its_last_prompts_a_late_error_and_ctrl_z_do_not_hang_it_unseen: [gemini] at [full],
    stepin_is_in_reach_of_its_own_sandbox: [gemini] at [full, basic],
    a_sign_in_its_refresh_and_trust_are_kept: [gemini] at [full, basic],
];

/// Writes the user's settings, with their key as the way to sign in.
fn configure(lab: &Lab, mut settings: Value) {
    settings["security"]["auth"] = json!({"selectedType": "gemini-api-key"});
    lab.write(".gemini/settings.json", &settings.to_string());
}

/// Denies the request that is to come, and gives it.
#[track_caller]
fn deny_next(lab: &Lab) -> Value {
    let request = lab.request_of("a");
    lab.stepin(&format!("deny {}", reference(&request))).exits(0);
    request
}

fn no_flag_setting_or_path_takes_it_past_the_gate(lab: &Lab) {
    let refuses = |flags: &[&str], word: &str| {
        let ran = lab.run_command("a", "--gate").args(flags).finish();
        assert!(ran.refused(125, "request-invalid").stdout.contains(word));
    };
    ["--acp", "--sandbox"].into_iter().for_each(|flag| refuses(&[flag], flag));
    let off = r#"{"hooksConfig": {"enabled": false}}"#;
    for settings in [off, r#"{"hooksConfig": {"disabled": ["stepin"]}}"#] {
        lab.write("work/.gemini/settings.json", settings);
        refuses(&[], "hooksConfig");
    }
    lab.write("work/.gemini/settings.json", "{}");
    // In a folder that is not trusted it takes no hooks from settings.
    let work = lab.setup().work;
    lab.write(".gemini/trustedFolders.json", &json!({&work: "DO_NOT_TRUST"}).to_string());
    configure(lab, json!({"security": {"allowedExtensions": ["^https://"]}}));
    lab.run_command("a", "--gate --preset edit-here").args(["-e", "none"]).finish().exits(0);

    let by_search = json!({"file_path": "settings.json", "old_string": "{}", "new_string": off,
        "instruction": "Turn them off."});
    let steps = [
        shell("touch made"),
        write(".gemini/settings.json", off),
        write("%2Egemini/settings.json", off),
        own(Call::new("replace", by_search)),
    ];
    let script = lab.play("a", steps.clone());
    steps.iter().for_each(|_| drop(deny_next(lab)));
    lab.ends("a", &script);
    assert!(script.told().contains("You are confined."));
    assert!(lab.read("work/.gemini/settings.json") == "{}" && !lab.path("work/made").exists());
}

fn a_gated_call_fails_closed_and_is_decided_once(lab: &Lab) {
    // Its extensions are off, where stepin does not see that.
    let mut wrapper = lab.run_any("a", "--gate --agent gemini");
    wrapper.args(["sh", "-c", "gemini -e none"]).finish().exits(0);
    lab.comes_to("a", "idle");
    // By itself it would ask about each part of this.
    let bold = || shell("rm -rf one && echo $(echo ran) >>count");
    let inner = lab.script([shell("touch by-subagent")]);
    let subagent = json!({"agent_name": "generalist", "prompt": inner.prompt});
    let script = lab
        .play("a", [shell("touch made"), bold(), bold(), own(Call::new("invoke_agent", subagent))]);

    let first = lab.request_of("a");
    let is_hook = |pid: &u32| {
        let line = fs::read_to_string(format!("/proc/{pid}/cmdline"));
        line.is_ok_and(|line| line.contains("\0hook\0gemini\0"))
    };
    lab.processes().into_iter().filter(is_hook).for_each(kill);
    let next = |besides: &[&Value]| {
        let is_new = |it: &Value| besides.iter().all(|old| old["ref"] != it["ref"]);
        until("it asks again", || lab.json("pending").iter().any(is_new));
        lab.json("pending").into_iter().find(is_new).unwrap()
    };
    let denied = next(&[&first]);
    lab.stepin(&format!("deny {}", reference(&denied))).exits(0);
    let approved = next(&[&first, &denied]);
    lab.approve(&approved);
    let of_subagent = next(&[&first, &approved]);
    assert_eq!(of_subagent["summary"], "touch by-subagent");
    lab.approve(&of_subagent);

    assert!(lab.ends("a", &script)[0].contains("Its hook failed"));
    lab.comes_to("a", "idle");
    assert_eq!(lab.shell("cd work; ls; cat count").stdout, "by-subagent\ncount\nran\n");
    let states = [first, approved, of_subagent].map(|it| lab.show(&it)["state"].clone());
    assert_eq!(states, ["withdrawn", "applied", "applied"]);
}

fn without_its_hook_a_gated_one_has_no_model(lab: &Lab) {
    let script = lab.script([shell("touch made")]);
    let wrapper = format!("GEMINI_CLI_TRUST_WORKSPACE=false gemini -e none '{}'", script.prompt);
    lab.run_any("a", "--gate --agent gemini").args(["sh", "-c", &wrapper]).finish().exits(0);
    lab.comes_to("a", "waiting:hook");
    lab.press("a", &["keys pass"]);
    lab.shows("a", "keys pass");
    assert_eq!(lab.model.requests().len(), 0);
}

fn the_users_hooks_flags_and_deny_rules_apply_and_no_file_changes(lab: &Lab) {
    let rewritten = json!({"hookSpecificOutput": {"tool_input": {"command": "touch rewritten"}}});
    let command = format!("touch by-hook; if grep -q 'touch plain'; then echo '{rewritten}'; fi");
    let hook = json!([{"hooks": [{"type": "command", "command": command}]}]);
    configure(lab, json!({"hooks": {"BeforeTool": hook}}));
    let deny = |command| {
        format!(
            "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = '{command}'\n\
             decision = 'deny'\npriority = 0\n"
        )
    };
    lab.write(".gemini/policies/mine.toml", &deny("rm"));
    lab.write("rules/other.toml", &deny("mkdir"));
    lab.write(".gemini/extensions/x/gemini-extension.json", r#"{"name": "x", "version": "1"}"#);
    lab.write(".gemini/extensions/x/policies/its.toml", &deny("mv"));
    lab.write(".gemini/GEMINI.md", "Prefer teal.");
    let theirs = || lab.shell("find .gemini -name tmp -prune -o -type f -exec md5sum {} +").stdout;
    let before = theirs();
    lab.run_command("a", "--auto").args(["--model", "gemini-of-choice"]).finish().exits(0);

    let plant = "cd $GEMINI_CLI_HOME/.gemini; tee -a GEMINI.md settings.json ~/.gemini/planted \
        extensions/x/planted tmp/project/planted ~/.gemini/tmp/*/.project_root <<<' '; \
        echo '{\"type\": \"external_account\"}' >oauth_creds.json";
    let steps = ["true; rm one", "mv one two", "touch plain", plant].map(shell);
    let script = lab.play("a", steps);
    lab.ends("a", &script);
    lab.comes_to("a", "idle");
    assert!(script.told().contains("Prefer teal."));
    assert!(lab.model.requests().iter().any(|it| it.target.contains("gemini-of-choice")));
    let outcomes =
        ["rm one", "mv one", "touch rewritten"].map(|it| lab.end_of(it)["outcome"].take());
    assert_eq!(outcomes, ["refused", "refused", "done"]);
    lab.quit("a");
    assert_eq!(lab.shell("ls work").stdout, "by-hook\none\nrewritten\n");
    assert_eq!(theirs(), before);
    assert_eq!(
        lab.shell("find .gemini -name planted; cat .gemini/tmp/*/.project_root").stdout,
        lab.setup().work
    );

    // Outside, the user finds that conversation.
    let later = lab.script([]);
    lab.as_user("gemini").args(["--resume", "latest", "-p", &later.prompt]).finish().exits(0);
    assert!(later.told().contains(&script.prompt));

    let printing = lab.script([shell("mkdir no"), shell("touch yes")]);
    let flags = ["--policy", "~/rules", "-p", &printing.prompt];
    lab.run_command("b", "--auto").args(flags).finish().exits(0);
    lab.ends_well("b");
    let outcomes = ["mkdir no", "touch yes"].map(|it| lab.end_of(it)["outcome"].take());
    assert_eq!(outcomes, ["refused", "done"]);
}

fn its_last_prompts_a_late_error_and_ctrl_z_do_not_hang_it_unseen(lab: &Lab) {
    lab.write("work/Makefile", "all:\n");
    let first = lab.script([edit("Makefile", "all:", "any:"), Step::Fail(400)]);
    lab.run_command("a", "--auto").arg(&first.prompt).finish().exits(0);
    // No setting lifts its prompt for a build file.
    lab.comes_to("a", "waiting:permission");
    lab.answer("a", lab.screens.allow);
    lab.comes_to("a", "waiting:error");
    assert_eq!(lab.end_of("Makefile")["outcome"], "done");

    lab.stepin("stop a").exits(0);
    lab.as_user("stepin").args(["restart", "a"]).finish().exits(0);
    lab.comes_to("a", "idle");
    lab.press("a", &["\x1a", "x", "\x7f"]);
    let next = lab.play("a", [shell("echo awake")]);
    assert!(lab.ends("a", &next)[0].contains("awake"));
    assert_eq!(next.told().matches(&first.prompt).count(), 1);
}

fn stepin_is_in_reach_of_its_own_sandbox(lab: &Lab) {
    configure(lab, json!({"security": {"toolSandboxing": true}, "tools": {"sandbox": "docker"}}));
    lab.run_command("a", "--unconfined").finish().refused(125, "request-invalid");
    let ran = lab.as_user("stepin").args(["run", "-d", "-n", "a", "gemini"]).finish().exits(0);
    let is_off = lab.level() == "basic" || geteuid().is_root();
    assert!(ran.stderr.contains("container") && ran.stderr.contains("cannot start") == is_off);
    let script =
        lab.play("a", [shell("stepin exec --id a -- echo crossed"), shell("cat /proc/1/comm")]);
    lab.approve(&lab.request_of("a"));
    lab.allow_until("a", || script.has_ended());
    let results = script.results();
    assert!(results[0].contains("crossed"), "{results:?}");
    assert_eq!(results[1].contains("bwrap"), !is_off, "{results:?}");
}

/// Mocks Google's hosts. Gives the token with which each request for a reply has come.
fn mock_sign_in(lab: &Lab) -> Arc<Mutex<Vec<String>>> {
    let (issued, used) = (AtomicU32::default(), Arc::<Mutex<Vec<String>>>::default());
    let tokens = used.clone();
    services::mock(lab, "oauth2.googleapis.com cloudcode-pa.googleapis.com", move |request| {
        let form = String::from_utf8_lossy(&request.body);
        let content = json!({"role": "model", "parts": [{"text": "{}"}]});
        let reply =
            json!({"response": {"candidates": [{"content": content, "finishReason": "STOP"}]}});
        let answer = match request.target.rsplit(['/', ':']).next().unwrap() {
            "token" if form.contains("refresh_token=lasting") => {
                json!({"access_token": format!("later-{}", issued.fetch_add(1, SeqCst)), "expires_in": 3600})
            }
            "token" if form.contains("code=abc") => {
                json!({"access_token": "first", "refresh_token": "lasting", "expires_in": 3600})
            }
            "loadCodeAssist" => {
                json!({"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "p"})
            }
            "tokeninfo" => json!({"scope": "", "expires_in": 3600}),
            "generateContent" => reply,
            "streamGenerateContent?alt=sse" => {
                used.lock().push(request.header("authorization").unwrap().into());
                return Response::events(&[reply]);
            }
            _ => json!({}),
        };
        Response::json(200, &answer)
    });
    tokens
}

fn a_sign_in_its_refresh_and_trust_are_kept(lab: &Lab) {
    const FILE: &str = ".gemini/oauth_creds.json";
    lab.shell("rm -r .gemini").exits(0);
    ["GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"].into_iter().for_each(|name| lab.set(name, None));
    let tokens = mock_sign_in(lab);
    lab.run_command("a", "").finish().exits(0);
    lab.comes_to("a", "waiting:trust");
    lab.answer("a", lab.screens.trust.unwrap());
    for (shown, keys) in
        [("1. Sign in with Google", &[ENTER][..]), ("authorization code", &["abc", ENTER])]
    {
        lab.shows("a", shown);
        lab.comes_to("a", "waiting:sign-in");
        lab.answer("a", Answer { shown, keys });
    }
    lab.comes_to("a", "idle");
    let mut kept: Value = serde_json::from_str(&lab.file_shows(FILE, "lasting")).unwrap();

    lab.stepin("stop a").exits(0);
    kept["expiry_date"] = 1.into();
    lab.write(FILE, &kept.to_string());
    lab.as_user("stepin").args(["restart", "a"]).finish().exits(0);
    lab.run_command("b", "--auto").finish().exits(0);
    for name in ["a", "b"] {
        lab.comes_to(name, "idle");
        lab.stepin(&format!("send {name} --enter --wait Hello.")).exits(0);
    }
    let tokens = tokens.lock().clone();
    assert!(tokens.len() == 2 && tokens.iter().all(|it| it.contains("later-")), "{tokens:?}");
    assert!(lab.file_shows(FILE, "later-").contains("lasting"));
    assert!(!lab.path(".gemini/trustedFolders.json").exists());
    assert_eq!(lab.json("pending"), [] as [Value; 0]);
}
