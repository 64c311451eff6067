//! Adding the hook to a program's settings, and taking it out.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;
use jsonc_parser::cst::{CstNode, CstObject, CstObjectProp};
use serde_json::{Value, json};
use stepin::{Code, Refusal, escape};

use super::input::Event;
use super::settings::{Settings, editable, member};
use super::{DECLARED_TIMEOUT, Program};
use crate::cli::output::Output;
use crate::cli::{Ended, Exit};

/// Blocks a worker's call when the gate could not start or was killed, and so could not itself.
const IF_IT_FAILS: &str = r#"sh -c 'test -z "$STEPIN_WORKER" || { echo "stepin: blocked. Its hook failed, so this call did not run." >&2; exit 2; }'"#;

#[derive(Args)]
pub struct Place {
    /// The agent's program
    program: Program,
    /// Your own settings for every project, and not those in this directory
    #[arg(long)]
    user: bool,
    /// Claude Code's settings.local.json, which is not shared with a team
    #[arg(long, conflicts_with = "user")]
    local: bool,
}

#[derive(Args)]
pub struct Install {
    #[command(flatten)]
    place: Place,
    /// Also send tool calls for approval
    #[arg(long)]
    gate: bool,
}

impl Install {
    pub fn run(self, out: &mut Output) -> Ended {
        let Self { place, gate } = self;
        let (program, stepin) = (place.program, this_program()?);
        let (path, changed) = place.edit(|root| {
            let hooks =
                member(root, "hooks").unwrap_or_else(|| root.append("hooks", editable(&json!({}))));
            let hooks = hooks.object_value().context("its `hooks` is not an object")?;
            events(program).iter().try_for_each(|event| {
                let wanted = handler(program, *event, gate, &stepin)?;
                set(&hooks, &format!("{event:?}"), &wanted, program, &stepin)
            })
        })?;
        let how = if changed { "Installed the hook" } else { "The hook is already" };
        out.either(
            &json!({ "file": path, "gate": gate, "changed": changed }),
            format_args!(
                "{how} in {}, with the gate {}.",
                escape(&path),
                ["off", "on"][usize::from(gate)]
            ),
        )?;
        if program == Program::Codex && changed {
            out.remark("Codex skips a new or changed hook until you trust it, with /hooks.");
        }
        let command = if program == Program::Codex { "codex" } else { "claude" };
        let review = if gate { ", and decide its calls with `stepin review`" } else { "" };
        out.remark(format_args!(
            "It acts only in a worker: start `stepin run -- {command}`{review}."
        ));
        Ok(Exit::Done)
    }
}

impl Place {
    pub fn uninstall(self, out: &mut Output) -> Ended {
        let stepin = this_program()?;
        let (path, changed) = self.edit(|root| {
            let hooks = member(root, "hooks").and_then(|hooks| hooks.object_value());
            for event in hooks.iter().flat_map(CstObject::properties) {
                ours(&event, self.program, &stepin).into_iter().for_each(remove);
            }
            Ok(())
        })?;
        let how = if changed { "Took the hook out of" } else { "The hook is not in" };
        out.either(
            &json!({ "file": path, "changed": changed }),
            format_args!("{how} {}.", escape(&path)),
        )?;
        Ok(Exit::Done)
    }

    /// Gives the file's path, and whether it changed.
    fn edit(
        &self,
        change: impl FnOnce(&CstObject) -> anyhow::Result<()>,
    ) -> anyhow::Result<(String, bool)> {
        if env::var_os("STEPIN_WORKER").is_some() {
            let message = "setting hooks up is for a person, and this was run inside a worker";
            return Err(Refusal::new(Code::HumanConsentRequired, message).into());
        }
        let path = self.file()?;
        let edited = Settings::open(&path).and_then(|settings| {
            change(&settings.root)?;
            settings.save()
        });
        let path = path.display().to_string();
        let changed = edited.with_context(|| format!("cannot change {path}"))?;
        Ok((path, changed))
    }

    fn file(&self) -> anyhow::Result<PathBuf> {
        let (variable, directory, name) = match (self.program, self.local) {
            (Program::ClaudeCode, false) => ("CLAUDE_CONFIG_DIR", ".claude", "settings.json"),
            (Program::ClaudeCode, true) => ("CLAUDE_CONFIG_DIR", ".claude", "settings.local.json"),
            (Program::Codex, false) => ("CODEX_HOME", ".codex", "hooks.json"),
            (Program::Codex, true) => anyhow::bail!("--local is only for claude-code"),
        };
        let directory = match env::var_os(variable).filter(|path| !path.is_empty()) {
            _ if !self.user => directory.into(),
            Some(path) => path.into(),
            None => env::home_dir().context("HOME is not set")?.join(directory),
        };
        Ok(std::path::absolute::<PathBuf>(directory)?.join(name))
    }
}

fn events(program: Program) -> &'static [Event] {
    use Event::{PostToolUse, PostToolUseFailure, PreToolUse, SessionStart, UserPromptSubmit};
    match program {
        Program::ClaudeCode => {
            &[SessionStart, UserPromptSubmit, PreToolUse, PostToolUse, PostToolUseFailure]
        }
        Program::Codex => &[SessionStart, UserPromptSubmit, PreToolUse, PostToolUse],
    }
}

fn handler(program: Program, event: Event, gate: bool, stepin: &str) -> anyhow::Result<Value> {
    let command = format!("{} hook {}", shlex::try_quote(stepin)?, program.name());
    let mut handler = json!({ "type": "command", "command": command });
    if gate && event == Event::PreToolUse {
        handler["command"] = format!("{command} --gate || {IF_IT_FAILS}").into();
        handler["timeout"] = DECLARED_TIMEOUT.as_secs().into();
        if program == Program::ClaudeCode {
            handler["onFailure"] = "block".into();
        }
    } else if gate && matches!(event, Event::PostToolUse | Event::PostToolUseFailure) {
        handler["command"] = format!("{command} --gate").into();
    }
    Ok(handler)
}

/// `stepin` if the search path leads here, since that holds on a teammate's machine too.
fn this_program() -> anyhow::Result<String> {
    let (own, path) = (env::current_exe()?, env::var_os("PATH").unwrap_or_default());
    let found = env::split_paths(&path).find_map(|place| place.join("stepin").canonicalize().ok());
    if found.as_ref() == Some(&own) {
        return Ok("stepin".into());
    }
    Ok(own.to_str().context("the path of this program is not UTF-8")?.into())
}

/// Leaves `wanted` as stepin's one handler of an event, in the place of any that it had.
fn set(
    hooks: &CstObject,
    name: &str,
    wanted: &Value,
    program: Program,
    stepin: &str,
) -> anyhow::Result<()> {
    let event = member(hooks, name).unwrap_or_else(|| hooks.append(name, editable(&json!([]))));
    let groups = event.array_value().with_context(|| format!("its `{name}` is not a list"))?;
    let present = ours(&event, program, stepin).into_iter();
    // One that a matcher narrows would let the other tools past the gate.
    let (kept, stale): (Vec<_>, Vec<_>) = present.partition(matches_every_tool);
    let mut kept = kept.into_iter();
    match kept.next() {
        Some(old) if value_of(&old) == *wanted => {}
        Some(old) => drop(old.replace_with(editable(wanted))),
        None => drop(groups.append(editable(&json!({ "hooks": [wanted] })))),
    }
    kept.chain(stale).for_each(remove);
    Ok(())
}

fn matches_every_tool(handler: &CstObject) -> bool {
    let group = handler.ancestors().find_map(|outer| outer.as_object());
    group.is_some_and(|group| matches!(value_of(&group)["matcher"].as_str(), None | Some("" | "*")))
}

/// The handlers of an event that run this hook.
fn ours(event: &CstObjectProp, program: Program, stepin: &str) -> Vec<CstObject> {
    let objects = |list: CstObjectProp| {
        let items = list.array_value().map(|list| list.elements()).unwrap_or_default();
        items.iter().filter_map(CstNode::as_object).collect::<Vec<_>>()
    };
    let is_ours = |handler: &CstObject| {
        let words = value_of(handler)["command"].as_str().and_then(shlex::split);
        matches!(words.as_deref(), Some([first, second, third, ..])
            if (first == stepin || Path::new(first).ends_with("stepin"))
                && second == "hook" && third == program.name())
    };
    let lists = objects(event.clone()).into_iter().filter_map(|group| member(&group, "hooks"));
    lists.flat_map(objects).filter(is_ours).collect()
}

/// Removes a handler, and its group, its event and `hooks` itself as far as that empties them.
fn remove(handler: CstObject) {
    let outer: Vec<_> = handler.ancestors().collect();
    let [list, _, group, groups, event, events, hooks, ..] = &outer[..] else { return };
    handler.remove();
    for (inner, outer) in [(list, group), (groups, event), (events, hooks)] {
        if !inner.children_exclude_trivia_and_tokens().is_empty() {
            return;
        }
        outer.clone().remove();
    }
}

fn value_of(object: &CstObject) -> Value {
    serde_json::from_str(&object.to_string()).unwrap_or_default()
}
