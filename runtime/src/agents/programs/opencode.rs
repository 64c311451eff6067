//! opencode. It has no hooks, so a plugin runs stepin's, and a variable names that plugin.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use stepin_actors::boundary::SignIn;

use crate::agents::adapter::Adapter;
use crate::agents::hook::{
    Fields, GateDecision, HookEvent, HookReply, Moment, ToolKind, ToolUse, briefing, lacks,
    name_of, parse,
};
use crate::agents::setup::{Arguments, Setup, Syntax, is_among, json_in, merge};
use crate::approval::Payload;
use crate::records::{CallOutcome, Oversight};
use crate::{
    AgentEvent, Class, Confinement, Digest, Doing, Name, Need, Period, Refusal, WhichCalls,
};

const PLUGIN: &str = include_str!("opencode.js");

/// Holds settings, which outrank the person's files and the project's.
const CONTENT: &str = "OPENCODE_CONFIG_CONTENT";

/// The variables that move two of its directories, and the usual places in the home.
const SETTINGS: (&str, &str) = ("XDG_CONFIG_HOME", ".config");
const DATA: (&str, &str) = ("XDG_DATA_HOME", ".local/share");

/// `task` and `skill` are here because what they run comes through the hook.
const HARMLESS: &str = "glob grep invalid list_mcp_resource_templates list_mcp_resources lsp read \
    read_mcp_resource skill task todowrite";
const QUESTIONS: &str = "question plan_exit";
const OWN_TOOLS: &str = "stepin_exec stepin_http stepin_inbox stepin_receipts";

/// How the errors begin of calls that never ran: by stepin's word, the person's, or a rule's.
const REFUSALS: [&str; 3] =
    ["stepin: ", "The user rejected permission", "The user has specified a rule"];

const SYNTAX: Syntax = Syntax {
    one: "--agent --attach --command --dir --format --hostname --log-level -m --model \
        --mdns-domain -p --password --port --prompt --replay-limit -s --session --title -u \
        --username --variant",
    optional: "",
    many: "--cors -f --file",
};
const NO_CONVERSATION: &str = "acp agent auth completion console db debug export github import mcp \
    models plug plugin providers session stats uninstall upgrade";

/// The providers that it knows without settings: each one's id, its keys' variables, and its host.
const PROVIDERS: &[(&str, &str, &str)] = &[
    ("anthropic", "ANTHROPIC_API_KEY", "api.anthropic.com"),
    ("cerebras", "CEREBRAS_API_KEY", "api.cerebras.ai"),
    ("deepseek", "DEEPSEEK_API_KEY", "api.deepseek.com"),
    ("fireworks-ai", "FIREWORKS_API_KEY", "api.fireworks.ai"),
    // Its variable is `GITHUB_TOKEN`, which opens much more than a model.
    ("github-copilot", "", "api.githubcopilot.com"),
    ("google", "GEMINI_API_KEY GOOGLE_GENERATIVE_AI_API_KEY", "generativelanguage.googleapis.com"),
    ("groq", "GROQ_API_KEY", "api.groq.com"),
    ("minimax", "MINIMAX_API_KEY", "api.minimax.io"),
    ("mistral", "MISTRAL_API_KEY", "api.mistral.ai"),
    ("moonshotai", "MOONSHOT_API_KEY", "api.moonshot.ai"),
    ("openai", "OPENAI_API_KEY", "api.openai.com"),
    ("opencode", "OPENCODE_API_KEY", FREE_MODELS),
    ("opencode-go", "OPENCODE_API_KEY", FREE_MODELS),
    ("openrouter", "OPENROUTER_API_KEY", "openrouter.ai"),
    ("togetherai", "TOGETHER_API_KEY", "api.together.xyz"),
    ("xai", "XAI_API_KEY", "api.x.ai"),
    ("zai", "ZHIPU_API_KEY", "api.z.ai"),
    ("zai-coding-plan", "ZHIPU_API_KEY", "api.z.ai"),
];
/// Where it turns when it has no provider.
const FREE_MODELS: &str = "opencode.ai";

/// The adapter for opencode.
#[derive(Clone, Copy, Debug)]
pub struct Opencode;

impl Adapter for Opencode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn command(&self) -> &'static str {
        "opencode"
    }

    fn package(&self) -> &'static str {
        "opencode-ai"
    }

    fn set_up(&self, setup: &mut Setup<'_>) -> Result<(), Refusal> {
        if let Some(arguments) = setup.arguments(SYNTAX) {
            give_arguments(setup, arguments)?;
        }
        let content = setup.variable(CONTENT).unwrap_or_default().as_encoded_bytes();
        let content = json_in(content, CONTENT.as_ref())?;
        let mut for_commands = Map::new();
        if setup.is_confined() {
            for_commands = give_directories(setup)?;
            give_hosts(setup, &users_settings(setup, &content))?;
        }
        give_plugin(setup, content, for_commands);
        // The plugin loads well before keys are taken. A person may have rebound ctrl+p.
        for text in ["ctrl+p commands", "ctrl+p cmd", "Ask anything"] {
            setup.screen_sign(&[text], Period::Opening, Doing::Idle);
        }
        Ok(())
    }

    fn read(&self, bytes: &[u8]) -> Result<HookEvent, Refusal> {
        let input: Input = parse(bytes)?;
        let doing = |doing| AgentEvent::Doing(Some(doing));
        let all_ended = AgentEvent::AllEnded(WhichCalls::Everything, CallOutcome::Withdrawn);
        let (moment, events) = match input.event.as_str() {
            "reloaded" => (Moment::Other, vec![doing(Doing::Idle)]),
            "closed" => (Moment::Other, vec![all_ended, AgentEvent::Doing(None)]),
            "prompt" => {
                let id = input.session.as_deref().and_then(|id| Name::new(id).ok());
                let told = [Some(AgentEvent::Prompted), id.map(AgentEvent::Conversation)];
                (Moment::Prompt, told.into_iter().flatten().collect())
            }
            "before" => (Moment::BeforeTool(input.tool_use()?.into()), vec![]),
            "after" => (Moment::AfterTool, vec![input.ended()?]),
            "failed" => (Moment::Other, vec![input.ended()?]),
            // The plugin answers for the calls that stepin has allowed, so this is about no such one.
            "permission" => (Moment::OwnPrompt(ToolKind::Harmless, Digest::of(bytes)), vec![]),
            "status" if input.is_busy => {
                (Moment::Other, vec![doing(input.waits_for.map_or(Doing::Working, Doing::Waiting))])
            }
            "status" => {
                let has_failed = input.failure.is_some_and(|name| name != "MessageAbortedError");
                let now = if has_failed { Doing::Waiting(Need::Error) } else { Doing::Idle };
                (Moment::Other, vec![all_ended, doing(now)])
            }
            _ => (Moment::Other, vec![]),
        };
        Ok(HookEvent { name: input.event, moment, events })
    }

    fn reply(&self, _: &HookEvent, decision: &GateDecision, context: Option<&str>) -> HookReply {
        let reply = match decision {
            GateDecision::Abstain => json!({ "context": context }),
            GateDecision::Allow => json!({ "allow": true }),
            GateDecision::Block(block) => json!({ "block": block.in_words() }),
        };
        // The plugin of a gate blocks a call that gets no reply.
        HookReply::of(&reply, None)
    }
}

fn give_arguments(setup: &mut Setup<'_>, mut arguments: Arguments) -> Result<(), Refusal> {
    let serves = arguments.find("--port --hostname --mdns").or(arguments.subcommand("acp"));
    let serves = serves.filter(|_| setup.oversight() == Oversight::Gate);
    if let Some(option) = arguments.find("--pure") {
        return Err(Setup::defeated_by(option, "turns its plugins off"));
    } else if let Some(word) = arguments.find("--attach").or(arguments.subcommand("attach")) {
        return Err(Setup::defeated_by(word, "has its work done outside this worker"));
    } else if let Some(word) = arguments.subcommand("serve web").or(serves) {
        return Err(Setup::defeated_by(word, "opens a server that runs commands with no hook"));
    }
    if arguments.subcommand(NO_CONVERSATION).is_some() {
        setup.start_silent();
    } else if let Some(conversation) = setup.conversation()
        // `run` has nothing to go on with but its prompt, and `pr` takes no session.
        && arguments.subcommand("run pr").is_none()
    {
        arguments.remove("--prompt -c --continue -s --session --fork");
        arguments.prepend(["--session", conversation.as_str()]);
        setup.set_arguments(arguments);
    } else if setup.is_confined() && arguments.find("-c --continue -s --session").is_some() {
        setup.remark("It finds only the conversations of confined workers in this directory.");
    }
    Ok(())
}

/// The plugin comes last, so that it sees each call as the person's own plugins have left it.
fn give_plugin(setup: &mut Setup<'_>, mut content: Value, for_commands: Map<String, Value>) {
    let [plugin, told] = ["plugin/stepin.js", "stepin.md"].map(|name| setup.given(name));
    setup.write(&plugin, PLUGIN);
    setup.write(&told, briefing(setup.oversight(), setup.level()));
    let words = setup.hook_words();
    let options = json!({
        "hook": Vec::from_iter([setup.stepin(), "hook"].into_iter().chain(words.split(' '))),
        "gates": setup.oversight() == Oversight::Gate,
        "variables": for_commands,
    });
    let ours = json!({
        "plugin": [[plugin.to_string_lossy(), options]],
        "instructions": [told.to_string_lossy()],
        "mcp": { "stepin": { "type": "local", "enabled": true } },
    });
    merge(&mut content, ours);
    content["mcp"]["stepin"]["command"] = json!([setup.stepin(), "mcp"]);
    setup.set(CONTENT, content.to_string());
    setup.unset("OPENCODE_PURE");
}

/// Only the variables of XDG move its directories, and those move every other program's too. So
/// each stand-in has links to all the rest, and its commands get the values that this gives.
fn give_directories(setup: &mut Setup<'_>) -> Result<Map<String, Value>, Refusal> {
    let mut for_commands = Map::new();
    let mut stand_in = |setup: &mut Setup<'_>, (variable, usual), own: PathBuf| {
        let real = setup.persons(variable, usual);
        setup.link_entries(&own, &real, "opencode");
        setup.set(variable, &own);
        for_commands.insert(String::from(variable), real.to_string_lossy().into());
        (own.join("opencode"), real.join("opencode"))
    };

    let (own, real) = stand_in(setup, SETTINGS, setup.given("config"));
    setup.let_read(&real);
    setup.link_entries(&own, &real, "package.json");
    // With these it finds that it has nothing to write or install there.
    let lock = json!({ "packages": { "": { "dependencies": { "@opencode-ai/plugin": "*" } } } });
    setup.write(&own.join("package-lock.json"), lock.to_string());
    setup.write(&own.join(".gitignore"), "");
    if !real.join("node_modules").exists() {
        setup.make_directory(&own.join("node_modules"));
    }

    let (own, real) = stand_in(setup, DATA, setup.own("data"));
    // The person's database also says which server's settings to load, so workers have another.
    // There is one for each directory, and it outlasts them.
    let hash = Digest::of(setup.directory().as_os_str().as_encoded_bytes()).prefix();
    let history = format!("stepin/{hash:016x}/");
    setup.share(&own, &real, &history)?;
    setup.set("OPENCODE_DB", history + "opencode.db");
    // A sign-in of that type names a server whose settings, with their plugins, it then loads.
    for name in ["auth.json", "mcp-auth.json"] {
        let sign_in = SignIn::new(&real.join(name), &own.join(name));
        setup.share_sign_in(sign_in.keeping_back("type", "wellknown"));
    }

    let (own, real) = stand_in(setup, ("XDG_STATE_HOME", ".local/state"), setup.own("state"));
    setup.copy(&own, &real, "kv.json model.json prompt-history.jsonl")?;

    prepare_other_settings(setup);
    warn_of_missing_schema(setup);
    Ok(for_commands)
}

/// The first time that it meets any other directory of settings, it writes there.
fn prepare_other_settings(setup: &mut Setup<'_>) {
    let (start, home) = (setup.directory(), setup.persons("HOME", ""));
    let top = start.ancestors().find(|it| it.join(".git").exists()).unwrap_or("/".as_ref());
    let holders = start.ancestors().take_while(|it| it.starts_with(top)).chain([home.as_path()]);
    let named = setup.variable("OPENCODE_CONFIG_DIR").map(|it| start.join(it));
    for directory in holders.map(|it| it.join(".opencode")).chain(named) {
        // The boundary shows a `.gitignore` in that one by itself.
        let is_placeholder = setup.level() == Confinement::Full
            && directory.parent() == Some(start)
            && directory.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if is_placeholder || !directory.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            continue;
        }
        // It does not start if this is missing from a read-only directory.
        let ignored = "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore";
        setup.make_persons(&directory.join(".gitignore"), ignored);
        // At `basic` it would install its own package there, and the worker be frozen for that.
        // A registry that is no URL makes it give up at once.
        if setup.level() == Confinement::Basic && !directory.join("node_modules").exists() {
            setup.set("npm_config_@opencode-ai:registry", "none");
        }
    }
}

/// It adds that member to each file of settings that it can write.
fn warn_of_missing_schema(setup: &mut Setup<'_>) {
    for name in
        "opencode.json opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc".split(' ')
    {
        let file = setup.directory().join(name);
        let lacks_it = || Setup::read_json(&file).is_ok_and(|it| it["$schema"].is_null());
        if setup.level() == Confinement::Basic && file.is_file() && lacks_it() {
            setup.remark(format!(
                "It will add `$schema` to {name}, and be frozen for that once. Look, and thaw it."
            ));
        }
    }
}

/// A project's are left out, since a project does not say what a worker may reach.
fn users_settings(setup: &Setup<'_>, content: &Value) -> Value {
    let usual = setup.persons(SETTINGS.0, SETTINGS.1).join("opencode");
    let named = |variable| setup.variable(variable).map(|it| setup.directory().join(it));
    let both =
        |directory: PathBuf| ["opencode.json", "opencode.jsonc"].map(|it| directory.join(it));
    let files = [usual.join("config.json")].into_iter().chain(both(usual));
    let files = files.chain(named("OPENCODE_CONFIG"));
    let mut all = json!({});
    for file in files.chain(named("OPENCODE_CONFIG_DIR").into_iter().flat_map(both)) {
        // It says itself what is wrong with one.
        merge(&mut all, Setup::read_json(&file).unwrap_or_else(|_| json!({})));
    }
    merge(&mut all, content.clone());
    all
}

fn give_hosts(setup: &mut Setup<'_>, users: &Value) -> Result<(), Refusal> {
    let file = setup.persons(DATA.0, DATA.1).join("opencode/auth.json");
    let (sign_ins, providers) = (Setup::read_json(&file).unwrap_or_default(), &users["provider"]);
    let chosen = setup.arguments(SYNTAX).and_then(|it| it.values("-m --model").pop());
    let chosen = chosen.as_deref().or(users["model"].as_str()).and_then(|it| it.split('/').next());

    let configured = providers.as_object().into_iter().flat_map(Map::keys);
    let mut hosts = Vec::from_iter(configured.filter_map(|id| moved_to(setup, providers, id)));
    for &(id, keys, usual) in PROVIDERS {
        let has_key = keys.split_whitespace().any(|name| setup.variable(name).is_some());
        if has_key || chosen == Some(id) || sign_ins.get(id).or(providers.get(id)).is_some() {
            hosts.push(moved_to(setup, providers, id).unwrap_or(usual.into()));
        }
        setup.pass(keys);
        setup.hold(usual)?;
    }
    for (id, further) in [("openai", "chatgpt.com auth.openai.com"), ("xai", "auth.x.ai")] {
        if sign_ins[id]["type"] == "oauth" {
            hosts.extend(further.split(' ').map(String::from));
        }
    }
    if hosts.is_empty() {
        hosts.push(FREE_MODELS.into());
    }
    hosts.iter().try_for_each(|host| setup.model_service(host))?;
    for cloud in ["*.amazonaws.com", "*.googleapis.com", "*.azure.com"] {
        setup.hold(cloud)?;
    }
    variables_in(&providers.to_string()).for_each(|name| setup.pass(name));
    setup.pass("OPENCODE_AUTH_CONTENT");

    // Each of these errands would be a request for a host, and an update could not be kept.
    setup.set("OPENCODE_DISABLE_AUTOUPDATE", "1");
    setup.set("OPENCODE_DISABLE_MODELS_FETCH", "1");
    // `auth login` asks for that list all the same.
    setup.decline_at_first("models.opencode.ai")?;
    let models = setup.persons("XDG_CACHE_HOME", ".cache").join("opencode/models.json");
    if models.is_file() && setup.variable("OPENCODE_MODELS_PATH").is_none() {
        setup.set("OPENCODE_MODELS_PATH", models);
    }
    Ok(())
}

/// The URL that the person has given a provider, if they have.
fn moved_to(setup: &Setup<'_>, providers: &Value, id: &str) -> Option<String> {
    let variable = |name: &str| setup.variable(name)?.to_str();
    let by_variable = match id {
        "anthropic" => variable("ANTHROPIC_BASE_URL"),
        "openai" => variable("OPENAI_BASE_URL"),
        _ => None,
    };
    let provider = &providers[id];
    let url =
        provider["options"]["baseURL"].as_str().or(provider["api"].as_str()).or(by_variable)?;
    let fill = |url: String, name| Some(url.replace(&format!("{{env:{name}}}"), variable(name)?));
    variables_in(url).try_fold(url.into(), fill).filter(|it| !it.is_empty() && !it.contains('{'))
}

/// The names that `text` has as `{env:NAME}`.
fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    text.split("{env:").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
}

/// One message of the plugin. Each event has only some of the members.
#[derive(Deserialize)]
struct Input<'a> {
    event: String,
    directory: String,
    session: Option<String>,
    subagent: Option<String>,
    /// A call's.
    id: Option<String>,
    tool: Option<String>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    #[serde(default)]
    exit: Value,
    /// How the error begins that has ended a call.
    error: Option<String>,
    #[serde(default)]
    is_busy: bool,
    waits_for: Option<Need>,
    /// The name of the error that has ended a turn.
    failure: Option<String>,
}

impl Input<'_> {
    fn call_id(&self) -> Result<Name, Refusal> {
        self.id.as_deref().map(name_of).ok_or_else(|| lacks("id"))
    }

    fn tool_use(&self) -> Result<ToolUse, Refusal> {
        let tool = self.tool.as_deref().ok_or_else(|| lacks("tool"))?;
        let input = self.input.ok_or_else(|| lacks("input"))?;
        let kind = match tool {
            _ if is_among(tool, HARMLESS) => ToolKind::Harmless,
            _ if is_among(tool, QUESTIONS) => ToolKind::Question,
            _ if is_among(tool, OWN_TOOLS) => ToolKind::Stepin,
            _ => ToolKind::Acting,
        };
        let names = (self.call_id()?, self.subagent.as_deref().map(name_of));
        let payload = payload(tool, input, &self.directory);
        Ok(ToolUse::new(names, ToolUse::fingerprint(tool, input), kind, payload))
    }

    fn ended(&self) -> Result<AgentEvent, Refusal> {
        let is_command = self.tool.as_deref() == Some("bash");
        let status = self.exit.as_u64().and_then(|it| it.try_into().ok()).filter(|_| is_command);
        let outcome = match self.error.as_deref() {
            Some(error) if REFUSALS.iter().any(|it| error.starts_with(it)) => CallOutcome::Refused,
            Some("Tool execution aborted" | "Cancelled") => CallOutcome::Withdrawn,
            // It has killed the command, for Esc or for its timeout.
            None if is_command && status.is_none() => CallOutcome::Withdrawn,
            _ => CallOutcome::Done,
        };
        Ok(AgentEvent::Ended { key: self.call_id()?, outcome, status })
    }
}

fn payload(tool: &str, input: &RawValue, directory: &str) -> Result<Payload, Refusal> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, rename_all = "camelCase")]
    struct Patch {
        patch_text: String,
    }
    if tool == "apply_patch"
        && let Ok(Patch { patch_text }) = serde_json::from_str(input.get())
    {
        return Ok(Payload::patch(tool, directory, &patch_text)?);
    }
    let fields: Option<Fields> = match tool {
        "bash" => Some((
            Class::Command,
            &[
                ("command", "command"),
                ("description", "description"),
                ("timeout", "timeout"),
                ("workdir", "cwd"),
            ],
        )),
        "edit" => Some((
            Class::FileChange,
            &[
                ("filePath", "file"),
                ("oldString", "before"),
                ("newString", "after"),
                ("replaceAll", "replace_all"),
            ],
        )),
        "write" => Some((Class::FileChange, &[("filePath", "file"), ("content", "content")])),
        _ => None,
    };
    ToolUse::payload(tool, input, Some(directory), fields)
}
