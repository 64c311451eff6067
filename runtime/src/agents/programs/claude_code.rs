//! Claude Code. Its hooks and stepin's tools come as a plugin, which a variable names.

use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use stepin_actors::boundary::SignIn;
use stepin_host::sys::path::resolve;

use super::shared_format::{self, Input};
use crate::agents::adapter::Adapter;
use crate::agents::hook::{
    Fields, GateDecision, HookEvent, HookReply, Moment, ToolKind, ToolUse, name_of, parse,
};
use crate::agents::install::Installation;
use crate::agents::setup::{
    Arguments, DECLARED_TIMEOUT, Setup, Syntax, is_among, json_in, merge, unreadable,
};
use crate::records::{CallOutcome, Oversight};
use crate::{AgentEvent, Class, Confinement, Doing, Need, Period, Refusal, WhichCalls};

/// Those that every version knows, and so can go into settings that other versions read.
const INSTALLED_EVENTS: &str =
    "SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure Stop SessionEnd";
const FURTHER_EVENTS: &str = "PreSkillShellCommand PermissionRequest PostToolBatch Interrupt \
    StopFailure SubagentStop ConfigChange";

/// `Agent` and `Skill` are here because what they run comes through the hook.
const HARMLESS: &str = "Agent CronList EnterPlanMode Glob Grep LSP ListAgents \
    ListMcpResourcesTool McpTaskCheck Read ReadMcpResourceTool ReportFindings ScheduleWakeup Skill \
    Sleep Task TaskCreate TaskGet TaskList TaskOutput TaskUpdate TodoWrite ToolSearch";
const QUESTIONS: &str = "AskUserQuestion ExitPlanMode";
const OWN_TOOLS: &str = "mcp__plugin_stepin_stepin__";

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

/// What it only reads of the person's.
const SETTINGS: &str = "settings.json settings.local.json CLAUDE.md agents commands skills rules \
    output-styles themes workflows routines keybindings.json";
const HISTORY: &str = "projects/ file-history/ plans/ paste-cache/";

/// The adapter for Claude Code.
#[derive(Clone, Copy, Debug)]
pub struct ClaudeCode;

impl Adapter for ClaudeCode {
    fn name(&self) -> &'static str {
        "claude-code"
    }

    fn command(&self) -> &'static str {
        "claude"
    }

    fn package(&self) -> &'static str {
        "@anthropic-ai/claude-code"
    }

    fn set_up(&self, setup: &mut Setup<'_>) -> Result<(), Refusal> {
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
        let is_set = |pointer| {
            project.iter().chain([&users]).any(|it| it.pointer(pointer) == Some(&Value::Bool(true)))
        };
        let cannot_sandbox = setup.level() == Confinement::Basic && is_set("/sandbox/enabled");
        match setup.arguments(SYNTAX) {
            Some(arguments) if arguments.subcommand(NO_CONVERSATION).is_some() => {
                setup.start_silent()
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
                setup.remark(
                    "Its own sandbox cannot start at `basic`. Turn that off with /sandbox.",
                );
            }
            None => {}
        }
        for (texts, during, need) in [
            (&["Trust this folder?"][..], Period::Opening, Need::Trust),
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

    fn read(&self, bytes: &[u8]) -> Result<HookEvent, Refusal> {
        let input: Input = parse(bytes)?;
        let idle = input.doing(Doing::Idle);
        let (moment, events) = match input.hook_event_name.as_str() {
            "SessionStart" => match input.source.as_deref() {
                Some("compact") => (Moment::Opening, vec![]),
                Some("resume") => (Moment::Opening, vec![idle, input.conversation()]),
                _ => (Moment::Opening, vec![idle]),
            },
            "UserPromptSubmit" => {
                let told = [Some(AgentEvent::Prompted), input.conversation()];
                (Moment::Prompt, told.into_iter().chain(tasks_ended(bytes)?.map(Some)).collect())
            }
            "PreToolUse" | "PreSkillShellCommand" => {
                let tool = tool_use(&input, input.call_id()?)?;
                (Moment::BeforeTool(tool.into()), vec![input.doing(Doing::Working)])
            }
            "PermissionRequest" => {
                let tool = tool_use(&input, name_of("unknown"))?;
                (Moment::OwnPrompt(tool.kind, tool.call.fingerprint), vec![])
            }
            "PostToolUse" | "PostToolUseFailure" => {
                let ends = call_ended(&input, parse(bytes)?)?.into_iter().map(Some);
                (Moment::AfterTool, ends.chain([input.doing(Doing::Working)]).collect())
            }
            // Whichever of a reply's calls has had no event after it never ran.
            "PostToolBatch" => {
                let calls = parse::<Details>(bytes)?.tool_calls.into_iter();
                let refused = |call: Listed| ended(&call.tool_use_id, CallOutcome::Refused, None);
                (Moment::Other, calls.map(refused).map(Some).collect())
            }
            "Interrupt" => {
                let was_no =
                    parse::<Details>(bytes)?.reason.as_deref() == Some("permission_denied");
                let refused = AgentEvent::AllEnded(WhichCalls::Prompted, CallOutcome::Refused);
                (Moment::Other, vec![was_no.then_some(refused), Some(input.gave_up()), idle])
            }
            "Stop" | "SubagentStop" => (Moment::Other, vec![Some(input.gave_up()), idle]),
            "StopFailure" => (
                Moment::Other,
                vec![Some(input.gave_up()), input.doing(Doing::Waiting(Need::Error))],
            ),
            "SessionEnd" => match parse::<Details>(bytes)?.reason.as_deref() {
                Some("clear" | "resume") => (Moment::Other, vec![]),
                _ => {
                    let all = AgentEvent::AllEnded(WhichCalls::Everything, CallOutcome::Withdrawn);
                    (Moment::Other, vec![Some(all), Some(AgentEvent::Doing(None))])
                }
            },
            "ConfigChange" if turns_hooks_off(parse(bytes)?) => (Moment::Forbidden, vec![]),
            _ => (Moment::Other, vec![]),
        };
        Ok(input.event(moment, events.into_iter().flatten().collect()))
    }

    fn reply(
        &self,
        event: &HookEvent,
        decision: &GateDecision,
        context: Option<&str>,
    ) -> HookReply {
        if matches!(event.moment, Moment::Forbidden) {
            let reason = "That would turn off the hooks of stepin, which supervises this terminal.";
            return HookReply::of(&json!({ "decision": "block", "reason": reason }), None);
        }
        shared_format::reply(event, decision, context)
    }

    fn installation(&self) -> Option<Installation> {
        Some(Installation {
            program: self.name(),
            directory: (".claude", "CLAUDE_CONFIG_DIR"),
            files: ("settings.json", Some("settings.local.json")),
            events: INSTALLED_EVENTS,
            gate_member: Some(("onFailure", "block")),
            advice: None,
        })
    }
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

/// The members that only some events have.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Details<'a> {
    reason: Option<String>,
    file_path: Option<String>,
    is_interrupt: bool,
    tool_calls: Vec<Listed>,
    #[serde(borrow)]
    tool_response: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Listed {
    tool_use_id: String,
}

fn tool_use(input: &Input<'_>, id: crate::Name) -> Result<ToolUse, Refusal> {
    let (tool, arguments) = input.tool()?;
    let fields: Option<Fields> = match tool {
        "Bash" => Some((
            Class::Command,
            &[
                ("command", "command"),
                ("description", "description"),
                ("timeout", "timeout"),
                ("run_in_background", "run_in_background"),
                ("dangerouslyDisableSandbox", "dangerouslyDisableSandbox"),
            ],
        )),
        "Edit" => Some((
            Class::FileChange,
            &[
                ("file_path", "file"),
                ("old_string", "before"),
                ("new_string", "after"),
                ("replace_all", "replace_all"),
            ],
        )),
        "Write" => Some((Class::FileChange, &[("file_path", "file"), ("content", "content")])),
        _ => None,
    };
    let kind = match tool {
        _ if is_among(tool, HARMLESS) => ToolKind::Harmless,
        _ if is_among(tool, QUESTIONS) => ToolKind::Question,
        _ if tool.starts_with(OWN_TOOLS) => ToolKind::Stepin,
        _ => ToolKind::Acting,
    };
    input.tool_use(id, kind, ToolUse::payload(tool, arguments, input.cwd.as_deref(), fields))
}

/// What the event after a call tells. The tool's output is not kept.
fn call_ended(input: &Input<'_>, details: Details<'_>) -> Result<Vec<AgentEvent>, Refusal> {
    /// A skill's commands have no event of their own after them.
    const MAX_SKILL_COMMANDS: usize = 32;
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Told {
        interrupted: bool,
        #[serde(alias = "backgroundTaskId", alias = "taskId")]
        task_id: Option<String>,
    }
    let told = details.tool_response.and_then(|raw| serde_json::from_str(raw.get()).ok());
    let (key, told): (_, Told) = (input.call_id()?, told.unwrap_or_default());
    let error: Option<String> = details.error.and_then(|raw| serde_json::from_str(raw.get()).ok());
    let (tool, has_failed) = (input.tool_name.as_deref(), input.hook_event_name != "PostToolUse");
    let status = match error.as_deref().and_then(|it| it.strip_prefix("Exit code ")) {
        Some(rest) => rest.split_whitespace().next().and_then(|it| it.parse().ok()),
        None => (!has_failed).then_some(0),
    };
    let mut events = Vec::new();
    match (tool, told.task_id) {
        (Some("TaskStop"), Some(task)) => events.push(ended(&task, CallOutcome::Withdrawn, None)),
        (Some("Bash" | "Monitor"), Some(task)) => {
            return Ok(vec![AgentEvent::Detached { key, task: name_of(&task) }]);
        }
        (Some("Skill"), _) if !has_failed => events.extend(
            (0..MAX_SKILL_COMMANDS)
                .map(|nth| ended(&format!("{key}:preamble-{nth}"), CallOutcome::Done, None)),
        ),
        _ => {}
    }
    events.push(if told.interrupted || details.is_interrupt {
        ended(key.as_str(), CallOutcome::Withdrawn, None)
    } else {
        ended(key.as_str(), CallOutcome::Done, status.filter(|_| tool == Some("Bash")))
    });
    Ok(events)
}

/// The program tells the model of a background task's end as if a person had.
fn tasks_ended(bytes: &[u8]) -> Result<impl Iterator<Item = AgentEvent>, Refusal> {
    #[derive(Deserialize)]
    struct Prompt {
        #[serde(default)]
        prompt: String,
    }
    let end = |notice: &str| {
        let between = |open, close| Some(notice.split_once(open)?.1.split_once(close)?.0);
        let status = between("exit code ", "</summary>").map(|it| it.trim_end_matches([')', '.']));
        let outcome = match between("<status>", "</status>")? {
            "completed" | "failed" => CallOutcome::Done,
            _ => CallOutcome::Withdrawn,
        };
        Some(ended(
            between("<task-id>", "</task-id>")?,
            outcome,
            status.and_then(|it| it.parse().ok()),
        ))
    };
    let Prompt { prompt } = parse(bytes)?;
    Ok(Vec::from_iter(prompt.split("<task-notification>").skip(1).filter_map(end)).into_iter())
}

fn ended(key: &str, outcome: CallOutcome, status: Option<u16>) -> AgentEvent {
    AgentEvent::Ended { key: name_of(key), outcome, status }
}

fn turns_hooks_off(details: Details<'_>) -> bool {
    let settings = details.file_path.and_then(|file| Setup::read_json(file.as_ref()).ok());
    settings.is_some_and(|it| {
        it["disableAllHooks"] == true || it["enabledPlugins"]["stepin@inline"] == false
    })
}
