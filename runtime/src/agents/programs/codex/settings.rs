//! The person's `config.toml`, and the copy of it that one launch is given.

use std::path::Path;

use serde_json::json;
use toml::{Table, Value, toml};

use crate::agents::setup::{Arguments, DECLARED_TIMEOUT, Setup};
use crate::records::Oversight;
use crate::{Code, Digest, Refusal};

const FILE: &str = "config.toml";

/// Each hook's event, by its two names, and its timeout in seconds. Codex allows no longer ones
/// where a person waits, and would take a hook that it has had to shorten for a changed one.
const EVENTS: [(&str, &str, u64); 9] = [
    ("SessionStart", "session_start", 600),
    ("UserPromptSubmit", "user_prompt_submit", 600),
    ("PreToolUse", "pre_tool_use", DECLARED_TIMEOUT.as_secs()),
    ("PermissionRequest", "permission_request", 600),
    ("PostToolUse", "post_tool_use", 600),
    ("Stop", "stop", 600),
    ("SubagentStop", "subagent_stop", 600),
    ("Interrupt", "interrupt", 3),
    ("SessionEnd", "session_end", 3),
];

/// A server inherits hardly any variable that is not named.
const SERVERS_VARIABLES: [&str; 3] = ["STEPIN_HOME", "STEPIN_WORKER", "XDG_STATE_HOME"];

/// What the person has set. A project's settings are not among it, since the agent may have made
/// those.
pub(super) struct Settings {
    file: Table,
    /// Those of the profile and of `--config`, which outrank the file. The last counts most.
    overrides: Vec<Table>,
}

impl Settings {
    pub fn read(real: &Path, arguments: &Arguments) -> Result<Self, Refusal> {
        let mut overrides = Vec::new();
        for profile in arguments.values("-p --profile") {
            overrides.push(read(&real.join(format!("{profile}.{FILE}")))?);
        }
        let parse = |setting: &String| {
            let (key, value) = setting.split_once('=')?;
            let as_text = || format!("{key} = {}", Value::from(value.trim())).parse();
            setting.parse().or_else(|_| as_text()).ok()
        };
        overrides.extend(arguments.values("-c --config").iter().filter_map(parse));
        Ok(Self { file: read(&real.join(FILE))?, overrides })
    }

    pub fn get(&self, keys: &[&str]) -> Option<&Value> {
        self.overridden(keys).or_else(|| at(&self.file, keys))
    }

    pub fn text(&self, keys: &[&str]) -> Option<&str> {
        self.get(keys)?.as_str()
    }

    /// The value that would outrank one in the copy.
    pub fn overridden(&self, keys: &[&str]) -> Option<&Value> {
        self.overrides.iter().rev().find_map(|table| at(table, keys))
    }

    /// Whether a project's settings, in `directory` or above, have a feature on or off so.
    pub fn has_in_project(directory: &Path, real: &Path, feature: &str, is_on: bool) -> bool {
        let places = directory.ancestors().map(|it| it.join(".codex")).filter(|it| it != real);
        let mut all = places.filter_map(|place| read(&place.join(FILE)).ok());
        all.any(|table| at(&table, &["features", feature]) == Some(&is_on.into()))
    }

    /// Writes the copy into `own`, which stands for the person's `real`. It is to trust `trusted`.
    pub fn give(
        self,
        setup: &mut Setup<'_>,
        (own, real): (&Path, &Path),
        trusted: Option<&Path>,
        is_sandboxed: bool,
    ) -> Result<(), Refusal> {
        let (mut copy, path) = (self.file, own.join(FILE));
        move_trust_in_hooks(&mut copy, real, own);
        let earlier = setup.own_or_persons(&path, &real.join(FILE))?.unwrap_or_default();
        keep_answers(&mut copy, toml::from_slice(&earlier).unwrap_or_default());
        if let Some(directory) = trusted {
            trust(&mut copy, directory);
        }
        add_hooks(setup, &mut copy, &path);
        add_server(setup, &mut copy);

        copy.extend(toml! {
            // A login shell may set a PATH that has no `stepin`.
            allow_login_shell = false
            // A keyring has a sign-in only for the person's own directory.
            cli_auth_credentials_store = "file"
        });
        table_at(&mut copy, &["tui"])
            .extend(toml! { terminal_title = ["activity", "run-state", "project"] });
        // On the alternate screen it would leave nothing in the worker's scrollback.
        table_at(&mut copy, &["tui"]).entry("alternate_screen").or_insert("never".into());
        // Its shared server would outlive the worker.
        table_at(&mut copy, &["features"]).extend(toml! { hooks = true daemon_auto_start = false });
        if setup.oversight() == Oversight::Gate {
            // What the model types into a command's terminal reaches no hook.
            table_at(&mut copy, &["features"]).extend(toml! { unified_exec_tty = false });
        }
        if !is_sandboxed {
            copy.remove("default_permissions");
            copy.extend(toml! { sandbox_mode = "danger-full-access" });
        }
        if setup.is_confined() {
            copy.retain(|key, _| !["sqlite_home", "log_dir"].contains(&key));
            // Each of these errands would be a request for a host.
            copy.extend(toml! { check_for_update_on_startup = false });
            table_at(&mut copy, &["analytics"]).extend(toml! { enabled = false });
        }
        setup.write(&path, copy.to_string());
        Ok(())
    }
}

/// The person's trust in a hook is kept under the path of its file, which is another one now.
fn move_trust_in_hooks(copy: &mut Table, real: &Path, own: &Path) {
    let reals = [real.into(), real.canonicalize().unwrap_or_default()];
    let moved = |key: &str| {
        let rest = reals.iter().find_map(|real| Path::new(key).strip_prefix(real).ok())?;
        Some(own.join(rest).display().to_string())
    };
    let states = table_at(copy, &["hooks", "state"]);
    let all = std::mem::take(states).into_iter();
    states.extend(all.map(|(key, state)| (moved(&key).unwrap_or(key), state)));
}

/// Takes what was answered in an `earlier` run, where the person's own file has no answer.
fn keep_answers(copy: &mut Table, mut earlier: Table) {
    for keys in [&["projects"][..], &["hooks", "state"], &["notice"]] {
        let answers = table_at(copy, keys);
        for (key, answer) in std::mem::take(table_at(&mut earlier, keys)) {
            answers.entry(key).or_insert(answer);
        }
    }
}

/// Trusts a directory, unless the person has answered for it, or has distrusted one above.
fn trust(copy: &mut Table, directory: &Path) {
    let projects = table_at(copy, &["projects"]);
    let level = |it: &Path| at(projects, &[it.to_str()?, "trust_level"])?.as_str();
    if directory.ancestors().find_map(level) != Some("untrusted") {
        projects.insert(directory.display().to_string(), toml! { trust_level = "trusted" }.into());
    }
}

/// Codex skips a hook in silence unless its settings have the hash of that.
fn add_hooks(setup: &Setup<'_>, copy: &mut Table, path: &Path) {
    for (event, label, timeout) in EVENTS {
        let command = setup.hook_command(event == "PreToolUse");
        // It hashes JSON whose members are in the order of the alphabet, as these are.
        let hook =
            json!({ "async": false, "command": command, "timeout": timeout, "type": "command" });
        let hashed = json!({ "event_name": label, "hooks": [hook] }).to_string();
        let hash = format!("sha256:{}", Digest::of(hashed.as_bytes()));

        let hooks = table_at(copy, &["hooks"]);
        let mut groups = hooks.get(event).and_then(Value::as_array).cloned().unwrap_or_default();
        let key = format!("{}:{label}:{}:0", path.display(), groups.len());
        groups.extend(Value::try_from(json!({ "hooks": [hook] })));
        hooks.insert(event.into(), groups.into());
        table_at(hooks, &["state"]).insert(key, toml! { trusted_hash = hash }.into());
    }
}

fn add_server(setup: &Setup<'_>, copy: &mut Table) {
    let (stepin, timeout) = (setup.stepin(), DECLARED_TIMEOUT.as_secs() as i64);
    let variables = SERVERS_VARIABLES.to_vec();
    *table_at(copy, &["mcp_servers", "stepin"]) = toml! {
        command = stepin
        args = ["mcp"]
        env_vars = variables
        tool_timeout_sec = timeout
        default_tools_approval_mode = "approve"
    };
}

fn read(path: &Path) -> Result<Table, Refusal> {
    toml::from_slice(&Setup::read(path)?.unwrap_or_default()).map_err(|error| {
        // The error's whole text quotes the line, which may hold a key.
        let what = format!("{} cannot be read: {}", path.display(), error.message());
        Refusal::new(Code::ConfigInvalid, what)
    })
}

fn at<'a>(table: &'a Table, keys: &[&str]) -> Option<&'a Value> {
    let (first, rest) = keys.split_first()?;
    rest.iter().try_fold(table.get(*first)?, |value, key| value.get(key))
}

/// The table under `keys`, which is made in place of anything else.
fn table_at<'a>(table: &'a mut Table, keys: &[&str]) -> &'a mut Table {
    keys.iter().fold(table, |table, key| {
        if !table.get(*key).is_some_and(Value::is_table) {
            table.insert((*key).into(), Table::new().into());
        }
        table[*key].as_table_mut().expect("it has just been made one")
    })
}
