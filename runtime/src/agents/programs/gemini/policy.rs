//! The rules that lift the program's own prompts, which no answer of a hook's can.
//!
//! They count as the person's, with the lowest priority, and are read last. So each rule of the
//! person's comes first.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::home::{Home, NAME};
use crate::agents::hook::OWN_COMMANDS;
use crate::agents::setup::Setup;
use crate::records::Oversight;
use crate::{Code, Refusal};

/// Its plan mode keeps its own refusals, and `yolo` has no prompts.
const ASKING_MODES: [&str; 2] = ["default", "autoEdit"];

pub(super) fn file(setup: &Setup<'_>) -> PathBuf {
    setup.given("policy.toml")
}

pub(super) fn give(setup: &mut Setup<'_>, home: &Home) -> Result<(), Refusal> {
    let mut rules = Vec::new();
    let allow = |mut rule: Value, modes: &[&str]| {
        (rule["decision"], rule["modes"]) = ("allow".into(), modes.into());
        rule
    };
    if setup.oversight() == Oversight::Record {
        let commands = OWN_COMMANDS.map(|command| format!("stepin {command}"));
        let is_ours = [
            json!({ "toolName": "*", "mcpName": NAME }),
            json!({ "toolName": "run_shell_command", "commandPrefix": commands }),
        ];
        rules.extend(is_ours.map(|rule| allow(rule, &ASKING_MODES)));
    } else {
        // An extension's rules rank below all of these, so its refusals are repeated first.
        let extensions = entries(&home.real.join("extensions"));
        let files = extensions.flat_map(|extension| entries(&extension.join("policies")));
        rules.extend(files.flat_map(|file| refusals_in(&file)));
        let questions = ["ask_user", "exit_plan_mode"];
        // Without a pattern, it would still ask about a command such as `rm -rf`.
        let any = json!({ "toolName": "*", "argsPattern": ".",
            "allowRedirection": true, "allowCommandSubstitution": true });
        rules.extend([
            json!({ "toolName": questions, "decision": "ask_user", "modes": ASKING_MODES }),
            allow(any, &ASKING_MODES),
            allow(json!({ "toolName": ["web_fetch", "activate_skill"] }), &["plan"]),
        ]);
    }
    rules.iter_mut().for_each(|rule| rule["priority"] = 0.into());
    let text = toml::to_string(&json!({ "rule": rules })).map_err(|why| {
        Refusal::new(Code::ConfigInvalid, format!("an extension's policy: {why}"))
    })?;
    setup.write(&file(setup), text);
    Ok(())
}

fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The program says itself what is wrong with a file of rules.
fn refusals_in(file: &Path) -> Vec<Value> {
    let bytes = Setup::read(file).ok().flatten().unwrap_or_default();
    let policy: Value = toml::from_slice(&bytes).unwrap_or_default();
    let rules = policy["rule"].as_array().into_iter().flatten();
    rules.filter(|rule| rule["decision"] == "deny").cloned().collect()
}
