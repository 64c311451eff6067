//! What one launch of Codex is given.

use std::path::Path;

use stepin_actors::boundary::SignIn;

use super::settings::Settings;
use crate::agents::hook::OWN_COMMANDS;
use crate::agents::setup::{Arguments, Setup, Syntax};
use crate::records::Oversight;
use crate::{Confinement, Doing, Need, Period, Refusal};

const SYNTAX: Syntax = Syntax {
    one: "-a --ask-for-approval -c --config -C --cd -m --model -o --output-last-message \
        -p --profile -s --sandbox --add-dir --color --cyber-access-program --disable --enable \
        --env --local-provider --output-schema --remote --remote-auth-token-env --thread-source",
    optional: "",
    many: "-i --image",
};
const NO_CONVERSATION: &str = "archive completion debug delete doctor features help login logout \
    mcp migrate-nfs-db migrate-rollouts plugin sandbox unarchive update";
const WITHOUT_A_SCREEN: &str = "e exec review";
const SANDBOX_OPTIONS: &str = "-s --sandbox --approve-for-me";
const NO_SANDBOX: &str = "--dangerously-bypass-approvals-and-sandbox --yolo";

/// What it only reads of the person's, beside their instructions and profiles.
const SETTINGS: &str = ".env agents hooks hooks.json pets prompts themes";
const HISTORY: &str = "sessions/ archived_sessions/ worktrees/";

pub(super) fn set_up(setup: &mut Setup<'_>) -> Result<(), Refusal> {
    // Also without confinement: its shared server is found by way of this directory.
    let (own, real) = (setup.own("codex"), setup.persons("CODEX_HOME", ".codex"));
    let arguments = setup.arguments(SYNTAX).unwrap_or_default();
    let settings = Settings::read(&real, &arguments)?;
    refuse_ways_round(&arguments, &settings)?;
    if let Some(option) = arguments.find("--worktree").filter(|_| setup.is_confined()) {
        return Err(Setup::defeated_by(option, "writes git's settings, which would freeze it"));
    }
    setup.unset("CODEX_EXEC_SERVER_URL");

    let converses = arguments.subcommand(NO_CONVERSATION).is_none();
    // No hook is told that a command asks to leave the sandbox, so an approval could not show it.
    let is_sandboxed =
        setup.oversight() == Oversight::Record && setup.level() != Confinement::Basic;
    if converses {
        remark(setup, &arguments, &settings, is_sandboxed);
    } else {
        setup.start_silent();
    }
    give_files(setup, (&own, &real), is_sandboxed)?;
    if setup.is_confined() {
        give_hosts(setup, &real, &arguments, &settings, converses)?;
    }
    let directory = setup.directory().join(arguments.values("-C --cd").pop().unwrap_or_default());
    let trusted = directory.canonicalize().ok().filter(|_| setup.oversight() == Oversight::Auto);
    settings.give(setup, (&own, &real), trusted.as_deref(), is_sandboxed)?;
    let in_project = |feature, is_on| Settings::has_in_project(&directory, &real, feature, is_on);
    match setup.arguments(SYNTAX) {
        Some(arguments) if converses => give_arguments(setup, arguments, is_sandboxed),
        None if in_project("hooks", false) => {
            return Err(Setup::defeated_by("the project's `hooks = false`", "turns its hooks off"));
        }
        None if setup.oversight() == Oversight::Gate && in_project("unified_exec_tty", true) => {
            let which = "lets it type into commands unseen";
            return Err(Setup::defeated_by("the project's `unified_exec_tty`", which));
        }
        _ => {}
    }
    give_signs(setup);
    Ok(())
}

fn refuse_ways_round(arguments: &Arguments, settings: &Settings) -> Result<(), Refusal> {
    let servers = "app-server exec-server queue remote-control";
    if let Some(word) = arguments.find("--remote --cloud").or(arguments.subcommand(servers)) {
        return Err(Setup::defeated_by(word, "has its work done outside this worker"));
    }
    let is_disabled = arguments.values("--disable").iter().any(|it| it.ends_with("hooks"));
    let is_set_off = settings.overridden(&["features", "hooks"]) == Some(&false.into());
    let off = arguments.find("--ignore-user-config");
    match off.or((is_disabled || is_set_off).then_some("disabling the feature `hooks`")) {
        Some(what) => Err(Setup::defeated_by(what, "turns its hooks off")),
        None => Ok(()),
    }
}

fn remark(setup: &mut Setup<'_>, arguments: &Arguments, settings: &Settings, is_sandboxed: bool) {
    let is_chosen = arguments.find(SANDBOX_OPTIONS).is_some()
        || ["sandbox_mode", "default_permissions"].iter().any(|it| settings.get(&[it]).is_some());
    if setup.level() == Confinement::Basic {
        setup.remark("Its own sandbox cannot start at `basic`, and is turned off.");
    } else if !is_sandboxed && (is_chosen || !setup.is_confined()) {
        setup.remark("Its own sandbox is turned off, since no hook sees a command leave that.");
    }
    if arguments.subcommand("resume fork").is_some() && (setup.is_confined() || !is_sandboxed) {
        setup.remark("It finds only the conversations that were held in workers.");
    }
    if settings.text(&["cli_auth_credentials_store"]).is_some_and(|store| store != "file") {
        setup.remark("It cannot use a sign-in in your keyring, only one in auth.json.");
    }
}

fn give_files(
    setup: &mut Setup<'_>,
    (own, real): (&Path, &Path),
    is_sandboxed: bool,
) -> Result<(), Refusal> {
    setup.set("CODEX_HOME", own);
    setup.let_read(real);
    setup.link(own, real, SETTINGS);
    let is_setting = |name: &String| name.ends_with(".md") || name.ends_with(".config.toml");
    setup.link(own, real, &Vec::from_iter(names_in(real).filter(is_setting)).join(" "));
    setup.link_entries(&own.join("skills"), &real.join("skills"), ".system");
    setup.link_entries(&own.join("plugins"), &real.join("plugins"), "data");
    setup.copy(own, real, "history.jsonl installation_id")?;

    // It passes over a file of rules that is a link. `default.rules` is left for it to add to.
    let (own_rules, real_rules) = (own.join("rules"), real.join("rules"));
    let mut rules = Vec::new();
    for name in names_in(&real_rules).filter(|name| name.ends_with(".rules")) {
        rules.extend(Setup::read(&real_rules.join(name))?.unwrap_or_default());
        rules.push(b'\n');
    }
    setup.write(&own_rules.join("persons.rules"), rules);
    // Its sandbox keeps commands from stepin's socket, and this rule takes them out of that.
    let rule = format!("prefix_rule(pattern = ['stepin', {OWN_COMMANDS:?}], decision = 'allow')");
    setup.write(&own_rules.join("stepin.rules"), rule);

    // A conversation is resumed with the sandbox that its transcript names. So the person's own
    // Codex must not find one that has none, or that a confined agent could have written.
    let is_kept_apart = setup.is_confined() || !is_sandboxed;
    setup.share(own, &if is_kept_apart { real.join("stepin") } else { real.into() }, HISTORY)?;
    for name in ["auth.json", ".credentials.json"] {
        setup.share_sign_in(SignIn::new(&real.join(name), &own.join(name)));
    }
    Ok(())
}

fn names_in(directory: &Path) -> impl Iterator<Item = String> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

fn give_hosts(
    setup: &mut Setup<'_>,
    real: &Path,
    arguments: &Arguments,
    settings: &Settings,
    converses: bool,
) -> Result<(), Refusal> {
    let local = arguments.values("--local-provider").pop();
    let provider = match arguments.find("--oss") {
        Some(_) => local.as_deref().or(settings.text(&["oss_provider"])).unwrap_or("ollama"),
        None => settings.text(&["model_provider"]).unwrap_or("openai"),
    };
    let its = |key| settings.get(&["model_providers", provider, key]);
    let moved = setup.variable("CODEX_OSS_BASE_URL").and_then(|it| it.to_str());
    let service = match (its("base_url").and_then(|it| it.as_str()), provider) {
        (Some(url), _) => url,
        (None, "ollama") => moved.unwrap_or("localhost:11434"),
        (None, "lmstudio") => moved.unwrap_or("localhost:1234"),
        (None, _) => settings.text(&["openai_base_url"]).unwrap_or("api.openai.com"),
    };
    if converses { setup.model_service(service) } else { setup.allow(service) }?;
    // Its first hook waits for a connection that it opens ahead, which must not be held for that.
    setup.decline_at_first(service)?;
    if provider == "openai" || its("requires_openai_auth") == Some(&true.into()) {
        // It does not start until this has answered, and runs no hook before its first prompt.
        setup.allow(settings.text(&["chatgpt_base_url"]).unwrap_or("chatgpt.com"))?;
        let has_key = Setup::read_json(&real.join("auth.json")).is_ok_and(|sign_in| {
            sign_in["OPENAI_API_KEY"].is_string() && sign_in["tokens"].is_null()
        });
        if converses && setup.oversight() == Oversight::Gate && !has_key {
            setup.remark(
                "With a ChatGPT sign-in its model cannot be held back, so nothing stops it if its \
                 hook fails to load.",
            );
        }
    }
    if provider.starts_with("amazon-bedrock") {
        ["*.amazonaws.com", "*.api.aws"].into_iter().try_for_each(|hosts| setup.hold(hosts))?;
    }
    setup.allow("auth.openai.com")?;
    // Its tips, and its catalogue of plugins.
    for host in ["raw.githubusercontent.com", "github.com", "api.github.com", "chatgpt.com"] {
        setup.decline_at_first(host)?;
    }

    setup.pass("OPENAI_API_KEY CODEX_API_KEY CODEX_ACCESS_TOKEN");
    let in_headers = its("env_http_headers").and_then(|it| it.as_table());
    let keys = its("env_key").into_iter().chain(in_headers.into_iter().flat_map(|it| it.values()));
    keys.filter_map(|name| name.as_str()).for_each(|name| setup.pass(name));
    setup.unset("CODEX_SQLITE_HOME");
    Ok(())
}

/// These say again what its settings do, since a project's settings outrank those.
fn give_arguments(setup: &mut Setup<'_>, mut arguments: Arguments, is_sandboxed: bool) {
    let has_screen = arguments.subcommand(WITHOUT_A_SCREEN).is_none();
    let mut added = vec!["--enable", "hooks"];
    // A run with no screen has nothing to go on with but its prompt.
    if let Some(conversation) = setup.conversation().filter(|_| has_screen) {
        arguments.remove_plain_words();
        arguments.remove("-i --image --last --all --include-non-interactive --worktree");
        added.splice(..0, ["resume", conversation.as_str()]);
    }
    if has_screen && arguments.find("--no-daemon").is_none() {
        added.push("--no-daemon");
    }
    if setup.oversight() == Oversight::Gate {
        added.extend(["--disable", "unified_exec_tty"]);
    }
    if !is_sandboxed && arguments.find(NO_SANDBOX).is_none() {
        arguments.remove(SANDBOX_OPTIONS);
        added.extend(["--sandbox", "danger-full-access"]);
    }
    arguments.prepend(added);
    setup.set_arguments(arguments);
}

fn give_signs(setup: &mut Setup<'_>) {
    for (texts, during, need) in [
        (&["Trust this folder?"][..], Period::Opening, Need::Trust),
        (&["Hooks need review"], Period::Opening, Need::Trust),
        (&["Sign in with ChatGPT"], Period::Opening, Need::SignIn),
        (&["Finish signing in"], Period::Opening, Need::SignIn),
        (&["› 1."], Period::Opening, Need::Setup),
        (&["Press enter to continue"], Period::Opening, Need::Setup),
        (&["unanswered)", "esc to interrupt"], Period::Turn, Need::Question),
    ] {
        setup.screen_sign(texts, during, Doing::Waiting(need));
    }
    setup.title_sign("Action Required |", Period::Always, Doing::Waiting(Need::Permission));
    setup.title_sign("Ready |", Period::Opening, Doing::Idle);
    setup.title_sign("Working |", Period::Opening, Doing::Working);
    // Any other end of a turn has had its hook by then.
    setup.title_sign("Ready |", Period::Turn, Doing::Waiting(Need::Error));
}
