//! What one launch of Claude Code is given.

use std::path::Path;

use serde_json::{Value, json};
use stepin_actors::boundary::SignIn;
use stepin_host::sys::path::resolve;

use crate::agents::setup::{
    Arguments, DECLARED_TIMEOUT, Setup, Syntax, json_in, merge, unreadable,
};
use crate::records::Oversight;
use crate::{Confinement, Doing, Need, Period, Refusal};

/// Those that every version knows, and so can go into settings that other versions read.
pub(super) const INSTALLED_EVENTS: &str =
    "SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure Stop SessionEnd";
const FURTHER_EVENTS: &str = "PreSkillShellCommand PermissionRequest PostToolBatch Interrupt \
    StopFailure SubagentStop ConfigChange";

const SYNTAX: Syntax = Syntax {
    one: "--agent --agents --append-system-prompt --append-system-prompt-file --autocompact \
        --debug-file --effort --fallback-model --input-format --json-schema --max-budget-usd \
        --max-turns --model -n --name --output-format --permission-mode --permission-prompts \
        --permission-prompt-tool --plugin-dir --plugin-url --session-id --setting-sources \
        --settings --system-prompt --system-prompt-file --system-prompt-snapshot",
    optional: "-d --debug --from-pr --prompt-suggestions -r --resume -w --worktree",
    many: "--add-dir --allowedTools --allowed-tools --disallowedTools --disallowed-tools --betas \
        --file --mcp-config --tools",
};
const NO_CONVERSATION: &str = "accept-program auth auto-mode doctor gateway import install logs \
    mcp plugin plugins purge rm setup-token stop kill update upgrade";

/// Keeps it off the alternate screen, where it would leave nothing in the worker's scrollback.
const INLINE: &str = "CLAUDE_CODE_DISABLE_ALTERNATE_SCREEN";

/// What it only reads of the person's.
const SETTINGS: &str = "settings.json settings.local.json CLAUDE.md agents commands skills rules \
    output-styles themes workflows routines keybindings.json";
const HISTORY: &str = "projects/ file-history/ plans/ paste-cache/";

pub(super) fn set_up(setup: &mut Setup<'_>) -> Result<(), Refusal> {
    let real = setup.persons("CLAUDE_CONFIG_DIR", ".claude");
    // It says itself what is wrong with a file of settings.
    let read = |file: &Path| Setup::read_json(file).unwrap_or_default();
    let project = ["settings.json", "settings.local.json"]
        .map(|name| read(&setup.directory().join(".claude").join(name)));
    let users = read(&real.join("settings.json"));
    give_plugin(setup);
    if setup.is_confined() {
        give_state(setup, &real)?;
        give_hosts(setup, &users)?;
    }
    let has_chosen_a_screen =
        setup.variable("CLAUDE_CODE_NO_FLICKER").or(setup.variable(INLINE)).is_some()
            || project
                .iter()
                .chain([&users])
                .any(|it| it.get("tui").or(it["env"].get("CLAUDE_CODE_NO_FLICKER")).is_some());
    if !has_chosen_a_screen {
        setup.set(INLINE, "1");
    }
    let is_set = |pointer| {
        project.iter().chain([&users]).any(|it| it.pointer(pointer) == Some(&Value::Bool(true)))
    };
    let cannot_sandbox = setup.level() == Confinement::Basic && is_set("/sandbox/enabled");
    match setup.arguments(SYNTAX) {
        Some(arguments) if arguments.subcommand(NO_CONVERSATION).is_some() => {
            setup.start_silent();
        }
        Some(arguments) => {
            give_arguments(setup, arguments)?;
            if cannot_sandbox {
                setup.remark("Its own sandbox cannot start at `basic`, and is turned off.");
            }
        }
        None if is_set("/disableAllHooks") => {
            return Err(Setup::defeated_by("`disableAllHooks`", "turns its hooks off"));
        }
        None if cannot_sandbox => {
            setup.remark("Its own sandbox cannot start at `basic`. Turn that off with /sandbox.");
        }
        None => {}
    }
    for (texts, during, need) in [
        (&["Trust this folder?"][..], Period::Opening, Need::Trust),
        (&["Trust this repository?"], Period::Opening, Need::Trust),
        (&["Select login method"], Period::Opening, Need::SignIn),
        (&["Paste code here"], Period::Opening, Need::SignIn),
        (&["Choose the text style"], Period::Opening, Need::Setup),
        (&["enter to confirm"], Period::Opening, Need::Setup),
        (&["Press Enter to continue"], Period::Opening, Need::Setup),
        (&["enter to select"], Period::Always, Need::Question),
        (&["Do you want to", "esc to cancel"], Period::Always, Need::Permission),
    ] {
        setup.screen_sign(texts, during, Doing::Waiting(need));
    }
    Ok(())
}

fn give_plugin(setup: &mut Setup<'_>) {
    let events = INSTALLED_EVENTS.split_whitespace().chain(FURTHER_EVENTS.split_whitespace());
    let hooks = Value::from_iter(events.map(|event| {
        let is_before = event.starts_with("Pre");
        let mut handler = json!({ "type": "command", "command": setup.hook_command(is_before) });
        if is_before && setup.oversight() == Oversight::Gate {
            handler["timeout"] = DECLARED_TIMEOUT.as_secs().into();
            handler["onFailure"] = "block".into();
        }
        // This one only closes the calls that never ran, so nothing need wait for it.
        if event == "PostToolBatch" {
            handler["async"] = true.into();
        }
        (event, json!([{ "hooks": [handler] }]))
    }));
    let tools = json!({ "command": setup.stepin(), "args": ["mcp"], "alwaysLoad": true });
    let plugin = setup.given("plugin");
    for (file, json) in [
        (".claude-plugin/plugin.json", json!({ "name": "stepin" })),
        ("hooks/hooks.json", json!({ "hooks": hooks })),
        (".mcp.json", json!({ "mcpServers": { "stepin": tools } })),
    ] {
        setup.write(&plugin.join(file), json.to_string());
    }
    let mut plugins = plugin.into_os_string();
    plugins.extend(
        setup.variable("CLAUDE_CODE_PLUGIN_DIRS").into_iter().flat_map(|it| [":".as_ref(), it]),
    );
    setup.set("CLAUDE_CODE_PLUGIN_DIRS", plugins);
    // That view moves a conversation to a server outside the worker.
    setup.set("CLAUDE_CODE_DISABLE_AGENT_VIEW", "1");
    setup.unset("CLAUDE_CODE_SIMPLE CLAUDE_CODE_SAFE_MODE");
}

fn give_state(setup: &mut Setup<'_>, real: &Path) -> Result<(), Refusal> {
    let own = setup.own("claude");
    setup.let_read(real);
    setup.link(&own, real, SETTINGS);
    // No plugin's hook runs unless it can make a directory in `data`.
    setup.link_entries(&own.join("plugins"), &real.join("plugins"), "data");
    give_history(setup, &own, real)?;
    // It cannot add to the person's, whose lock would lie beside it.
    setup.copy(&own, real, "history.jsonl")?;
    setup.set("CLAUDE_CONFIG_DIR", &own);

    let moved = setup.variable("CLAUDE_SECURESTORAGE_CONFIG_DIR").map_or(real, Path::new);
    // One of its locks lies beside this directory.
    let (shared, sign_in) = (setup.shared(moved).join("claude"), moved.join(".credentials.json"));
    setup.share_sign_in(SignIn::new(&sign_in, &shared.join(".credentials.json")));
    setup.set("CLAUDE_SECURESTORAGE_CONFIG_DIR", shared);

    let (copy, mixed) =
        (own.join(".claude.json"), setup.persons("CLAUDE_CONFIG_DIR", "").join(".claude.json"));
    let mut state = json_in(&setup.own_or_persons(&copy, &mixed)?.unwrap_or_default(), &mixed)?;
    // The first steps would ask for a sign-in again, and need the model service before any hook.
    if sign_in.exists() || setup.oversight() == Oversight::Gate {
        state["hasCompletedOnboarding"] = true.into();
    }
    if let (Oversight::Auto, Some(directory)) = (setup.oversight(), setup.directory().to_str()) {
        let projects = json!({ directory: { "hasTrustDialogAccepted": true } });
        merge(&mut state, json!({ "projects": projects, "hasSeenAutoDefaultNudge": true }));
    }
    setup.write(&copy, state.to_string());
    Ok(())
}

/// It can write the person's conversations and memory of its own project, and of no other. What it
/// keeps for any other directory goes to a place that this project's workers share.
fn give_history(setup: &mut Setup<'_>, own: &Path, real: &Path) -> Result<(), Refusal> {
    let name_of = |directory: &Path| {
        let plain =
            directory.to_string_lossy().replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        format!("{plain:.200}/")
    };
    let (project, unreadable) = (name_of(&setup.project()), |error| unreadable(real, error));
    let apart = resolve(&real.join("stepin").join(&project)).map_err(unreadable)?;
    setup.share(own, &apart, HISTORY)?;
    let its_own = format!("{project} {}", name_of(setup.directory()));
    setup.share(&apart.join("projects"), &real.join("projects"), &its_own)
}

fn give_hosts(setup: &mut Setup<'_>, users: &Value) -> Result<(), Refusal> {
    let given = |setup: &Setup<'_>, name| {
        users["env"][name].as_str().or_else(|| setup.variable(name)?.to_str()).map(String::from)
    };
    let moved = given(setup, "ANTHROPIC_BASE_URL");
    setup.model_service(moved.as_deref().unwrap_or("api.anthropic.com"))?;
    setup.decline_at_first("api.anthropic.com")?;
    setup.allow("platform.claude.com")?;
    for (cloud, hosts) in [
        ("CLAUDE_CODE_USE_BEDROCK", "*.amazonaws.com"),
        ("CLAUDE_CODE_USE_VERTEX", "*.googleapis.com"),
        ("CLAUDE_CODE_USE_FOUNDRY", "*.azure.com"),
    ] {
        given(setup, cloud).map_or(Ok(()), |_| setup.hold(hosts))?;
    }
    setup.pass("ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN");
    // Each of these errands would be a request for a host, and an update could not be kept.
    setup.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    setup.set("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1");
    Ok(())
}

fn give_arguments(setup: &mut Setup<'_>, mut arguments: Arguments) -> Result<(), Refusal> {
    let leaves = "--bg --background --cloud --environment --tmux --desktop";
    if let Some(option) = arguments.find("--bare --safe-mode") {
        return Err(Setup::defeated_by(option, "turns its hooks off"));
    } else if let Some(word) =
        arguments.find(leaves).or(arguments.subcommand("agents attach respawn"))
    {
        return Err(Setup::defeated_by(word, "has its work done outside this worker"));
    }
    if arguments.find("-w --worktree").is_some() && setup.is_confined() {
        setup.let_write(setup.directory().join(".claude/worktrees"), false);
    }
    // Only the last `--settings` counts, and it outranks a project's.
    let mut settings = match arguments.values("--settings").pop() {
        Some(text) if text.trim_start().starts_with('{') => {
            json_in(text.as_bytes(), "--settings".as_ref())?
        }
        Some(file) => Setup::read_json(&setup.directory().join(file))?,
        None => json!({}),
    };
    let sandbox = match setup.level() {
        Confinement::None => json!({ "excludedCommands": ["stepin *"] }),
        Confinement::Basic => json!({ "enabled": false }),
        // The boundary leaves it no other socket outside than stepin's.
        Confinement::Full => {
            let mut sandbox = json!({ "network": { "allowAllUnixSockets": true } });
            // A worker of root's cannot mount a new `/proc`.
            if nix::unistd::geteuid().is_root() {
                sandbox["enableWeakerNestedSandbox"] = true.into();
            }
            sandbox
        }
    };
    let plugins = json!({ "stepin@inline": true });
    merge(
        &mut settings,
        json!({ "disableAllHooks": false, "enabledPlugins": plugins, "sandbox": sandbox }),
    );
    let file = setup.given("settings.json");
    setup.write(&file, settings.to_string());
    arguments.remove("--settings");
    arguments.prepend(["--settings".into(), file]);

    // A run that only prints has nothing to go on with but its prompt.
    if let Some(conversation) =
        setup.conversation().filter(|_| arguments.find("-p --print").is_none())
    {
        arguments.remove_plain_words();
        arguments.remove(
            "-c --continue -r --resume --from-pr --session-id --fork-session -w --worktree",
        );
        arguments.prepend(["--resume", conversation.as_str()]);
    }
    setup.set_arguments(arguments);
    Ok(())
}
