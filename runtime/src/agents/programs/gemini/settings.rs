//! The settings and the extension through which the program gets stepin's hooks and tools.

use std::path::PathBuf;

use nix::unistd::geteuid;
use serde_json::{Value, json};

use super::home::{GOOGLE_SIGN_IN, Home, NAME};
use super::policy;
use crate::agents::hook::briefing;
use crate::agents::setup::{DECLARED_TIMEOUT, Setup, is_among, json_in, merge};
use crate::records::Oversight;
use crate::{Confinement, Refusal};

pub(super) const LEAVES: &str = "has its work done in a container, outside this worker";

const EVENTS: &str =
    "SessionStart SessionEnd BeforeAgent AfterAgent BeforeTool AfterTool Notification";
const SIGN_IN_METHOD: &str = "/security/auth/selectedType";
const TOOL_SANDBOX: &str = "/security/toolSandboxing";
/// What `stepin` needs in a hook or a command, where the program may have removed the rest.
const VARIABLES: [&str; 4] = ["STEPIN_HOME", "STEPIN_HOOKS", "STEPIN_SPOOL", "STEPIN_WORKER"];

pub(super) struct Settings {
    /// The person's own, of which the agent gets a copy.
    users: Value,
    /// The machine's and the project's, which outrank that copy.
    above: [Value; 2],
}

impl Settings {
    /// It refuses those that turn hooks off.
    pub fn read(setup: &Setup<'_>, home: &Home) -> Result<Self, Refusal> {
        let machines = setup.variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH");
        let machines = machines.map_or("/etc/gemini-cli/settings.json".into(), PathBuf::from);
        // It says itself what is wrong with these.
        let above = [machines, setup.directory().join(".gemini/settings.json")]
            .map(|file| Setup::read_json(&file).unwrap_or_default());
        let users = Setup::read_json(&home.real.join("settings.json"))?;
        let mut settings = Self { users, above };

        let names_ours = |list: &Value| list.as_array().is_some_and(|it| it.contains(&NAME.into()));
        if settings.get("/hooksConfig/enabled").is_some_and(|it| !is_on(it)) {
            return Err(Setup::defeated_by("`hooksConfig.enabled`", "turns its hooks off"));
        } else if settings.all("/hooksConfig/disabled").any(names_ours) {
            return Err(Setup::defeated_by("`hooksConfig.disabled`", "turns stepin's hooks off"));
        }

        if settings.sign_in_method().is_none()
            && let Some(method) = method_chosen_in_a_worker(setup, home)?
        {
            let auth = json!({ "selectedType": method });
            merge(&mut settings.users, json!({ "security": { "auth": auth } }));
        }
        Ok(settings)
    }

    pub fn sign_in_method(&self) -> Option<&str> {
        self.get(SIGN_IN_METHOD)?.as_str()
    }

    pub fn give(mut self, setup: &mut Setup<'_>, home: &Home) -> Result<(), Refusal> {
        self.turn_sandboxes_off(setup)?;
        // It takes hooks from settings only in a trusted folder, and from an extension only while
        // that is enabled. One that it finds in both places runs once.
        let hooks = hooks(setup);
        let extension = give_extension(setup, home, &hooks);
        if self.users.pointer("/security/allowedExtensions/0").is_some() {
            let escaped =
                |it: char| if it.is_ascii_punctuation() { format!("\\{it}") } else { it.into() };
            let exactly = format!("^{}$", String::from_iter(extension.chars().map(escaped)));
            merge(&mut self.users, json!({ "security": { "allowedExtensions": [exactly] } }));
        }
        // A list of policies stands in place of this directory.
        let has_list = self.users.pointer("/policyPaths/0").is_some();
        let policies = (!has_list).then(|| home.own.join("policies"));
        let policies = Vec::from_iter(policies.into_iter().chain([policy::file(setup)]));
        let tools =
            json!({ "command": setup.stepin(), "args": ["mcp"], "timeout": declared_timeout() });
        if let Some(servers) = self.users.get_mut("mcpServers").and_then(Value::as_object_mut) {
            servers.remove(NAME);
        }
        merge(
            &mut self.users,
            json!({
                "hooks": hooks,
                "hooksConfig": { "enabled": true },
                "mcpServers": { NAME: tools },
                "policyPaths": Value::from_iter(policies.iter().map(|it| it.to_string_lossy())),
                "security": { "environmentVariableRedaction": { "allowed": VARIABLES } },
                "ui": { "hideWindowTitle": false, "dynamicWindowTitle": true },
            }),
        );
        if setup.is_confined() {
            // Each of these errands would be a request for a host, and an update could not be kept.
            let general =
                json!({ "enableAutoUpdate": false, "enableAutoUpdateNotification": false });
            let privacy = json!({ "usageStatisticsEnabled": false });
            merge(&mut self.users, json!({ "general": general, "privacy": privacy }));
        }
        if setup.oversight() == Oversight::Gate {
            // A model would rewrite an edit that does not fit, after its approval.
            merge(&mut self.users, json!({ "tools": { "disableLLMCorrection": true } }));
        }
        setup.write(&home.own.join("settings.json"), format!("{:#}", self.users));
        Ok(())
    }

    fn turn_sandboxes_off(&mut self, setup: &mut Setup<'_>) -> Result<(), Refusal> {
        let variable = setup.variable("GEMINI_SANDBOX").map(|it| it.to_string_lossy().into());
        if variable.as_ref().or(self.get("/tools/sandbox")).is_some_and(is_on) {
            if !setup.is_confined() {
                return Err(Setup::defeated_by("its sandbox", LEAVES));
            }
            setup.remark("Its own sandbox is a container, out of its reach, and is turned off.");
        }
        if setup.is_confined() {
            setup.set("GEMINI_SANDBOX", "false");
        }
        // It needs a new `/proc`, which a worker of root's is not given.
        let cannot_start =
            setup.level() == Confinement::Basic || setup.is_confined() && geteuid().is_root();
        if cannot_start && self.get(TOOL_SANDBOX).is_some_and(is_on) {
            merge(&mut self.users, json!({ "security": { "toolSandboxing": false } }));
            setup.remark(if self.get(TOOL_SANDBOX).is_some_and(is_on) {
                "The sandbox for its tools cannot start here. Turn `security.toolSandboxing` off."
            } else {
                "The sandbox for its tools cannot start here, and is turned off."
            });
        }
        Ok(())
    }

    /// The value that counts.
    fn get(&self, pointer: &str) -> Option<&Value> {
        self.all(pointer).next()
    }

    fn all(&self, pointer: &str) -> impl Iterator<Item = &Value> {
        self.above.iter().chain([&self.users]).filter_map(move |it| it.pointer(pointer))
    }
}

/// That choice does not reach the person's settings. It shows in the last run's, or in a sign-in.
fn method_chosen_in_a_worker(setup: &Setup<'_>, home: &Home) -> Result<Option<Value>, Refusal> {
    let [copy, real] = [&home.own, &home.real].map(|it| it.join("settings.json"));
    let last = json_in(&setup.own_or_persons(&copy, &real)?.unwrap_or_default(), &copy);
    let has_google = home.real.join(GOOGLE_SIGN_IN).exists();
    let chosen = last.unwrap_or_default().pointer(SIGN_IN_METHOD).cloned();
    Ok(chosen.or(has_google.then(|| "oauth-personal".into())))
}

fn is_on(value: &Value) -> bool {
    match value {
        Value::Bool(is_on) => *is_on,
        Value::String(word) => !is_among(&word.to_lowercase(), "0 false"),
        other => other["enabled"] == true,
    }
}

fn declared_timeout() -> u64 {
    DECLARED_TIMEOUT.as_secs() * 1000
}

fn hooks(setup: &Setup<'_>) -> Value {
    Value::from_iter(EVENTS.split_whitespace().map(|event| {
        let command = setup.hook_command(false);
        let mut handler = json!({ "type": "command", "name": NAME, "command": command });
        // Its clock runs on through a freeze, and a call whose end is lost would count as refused.
        handler["timeout"] = declared_timeout().into();
        if event == "BeforeTool" && setup.oversight() == Oversight::Gate {
            // It runs the tool if a hook is killed, and takes standard error for the answer if
            // there is no other. So the refusal is written first.
            let reason = "stepin: blocked. Its hook failed, so this call did not run.";
            let refusal = json!({ "decision": "deny", "reason": reason });
            handler["command"] = format!("echo '{refusal}' >&2; exec {command} 2>/dev/null").into();
        }
        // In sequence it sees a call as the person's own hooks have rewritten it.
        (event, json!([{ "hooks": [handler], "sequential": event == "BeforeTool" }]))
    }))
}

/// Gives its path.
fn give_extension(setup: &mut Setup<'_>, home: &Home, hooks: &Value) -> String {
    let extension = setup.given("extension");
    for (file, text) in [
        ("gemini-extension.json", json!({ "name": NAME, "version": "1.0.0" }).to_string()),
        ("hooks/hooks.json", json!({ "hooks": hooks }).to_string()),
        // What a hook says at the start is lost when a conversation is resumed or compressed.
        ("GEMINI.md", briefing(setup.oversight(), setup.level())),
    ] {
        setup.write(&extension.join(file), text);
    }
    let source = extension.to_string_lossy().into_owned();
    let link = home.own.join("extensions").join(NAME).join(".gemini-extension-install.json");
    setup.write(&link, json!({ "type": "link", "source": source }).to_string());
    source
}
