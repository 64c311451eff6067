//! stepin's handlers among the `hooks` of a program's settings: what they are, and where they go.

use std::env;
use std::path::Path;

use anyhow::Context;
use jsonc_parser::cst::{CstNode, CstObject, CstObjectProp};
use serde_json::{Value, json};

use super::input::Event;
use super::settings::{editable, member};
use super::{DECLARED_TIMEOUT, Program};

/// Blocks a worker's call when the gate could not start or was killed, and so could not itself.
const IF_IT_FAILS: &str = concat!(
    r#"sh -c 'test -z "$STEPIN_WORKER" || "#,
    r#"{ echo "stepin: blocked. Its hook failed, so this call did not run." >&2; exit 2; }'"#,
);

/// The handlers by which one program runs this one.
pub struct Handlers {
    program: Program,
    /// How a command names this program.
    stepin: String,
}

impl Handlers {
    pub fn of(program: Program) -> anyhow::Result<Self> {
        Ok(Self { program, stepin: this_program()? })
    }

    /// Leaves one of them on each event.
    pub fn add_to(&self, settings: &CstObject, gate: bool) -> anyhow::Result<()> {
        let hooks = member(settings, "hooks")
            .unwrap_or_else(|| settings.append("hooks", editable(&json!({}))));
        let hooks = hooks.object_value().context("its `hooks` is not an object")?;
        for &event in events(self.program) {
            self.set(&hooks, &format!("{event:?}"), &self.handler(event, gate)?)?;
        }
        Ok(())
    }

    pub fn remove_from(&self, settings: &CstObject) {
        let hooks = member(settings, "hooks").and_then(|hooks| hooks.object_value());
        for event in hooks.iter().flat_map(CstObject::properties) {
            self.present(&event).into_iter().for_each(remove);
        }
    }

    fn handler(&self, event: Event, gate: bool) -> anyhow::Result<Value> {
        let command = format!("{} hook {}", shlex::try_quote(&self.stepin)?, self.program.name());
        let mut handler = json!({ "type": "command", "command": command });
        if gate && event == Event::PreToolUse {
            handler["command"] = format!("{command} --gate || {IF_IT_FAILS}").into();
            handler["timeout"] = DECLARED_TIMEOUT.as_secs().into();
            if self.program == Program::ClaudeCode {
                handler["onFailure"] = "block".into();
            }
        } else if gate && matches!(event, Event::PostToolUse | Event::PostToolUseFailure) {
            handler["command"] = format!("{command} --gate").into();
        }
        Ok(handler)
    }

    /// Leaves `wanted` as stepin's one handler of an event, in the place of any that it had.
    fn set(&self, hooks: &CstObject, name: &str, wanted: &Value) -> anyhow::Result<()> {
        let event = member(hooks, name).unwrap_or_else(|| hooks.append(name, editable(&json!([]))));
        let groups = event.array_value().with_context(|| format!("its `{name}` is not a list"))?;
        let present = self.present(&event).into_iter();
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

    /// The handlers of an event that run this hook.
    fn present(&self, event: &CstObjectProp) -> Vec<CstObject> {
        let objects = |list: CstObjectProp| {
            let items = list.array_value().map(|list| list.elements()).unwrap_or_default();
            items.iter().filter_map(CstNode::as_object).collect::<Vec<_>>()
        };
        let is_ours = |handler: &CstObject| {
            let words = value_of(handler)["command"].as_str().and_then(shlex::split);
            let Some([first, second, third, ..]) = words.as_deref() else { return false };
            let is_stepin = *first == self.stepin || Path::new(first).ends_with("stepin");
            is_stepin && second == "hook" && third == self.program.name()
        };
        let lists = objects(event.clone()).into_iter().filter_map(|group| member(&group, "hooks"));
        lists.flat_map(objects).filter(is_ours).collect()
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

/// `stepin` if the search path leads here, since that holds on a teammate's machine too.
fn this_program() -> anyhow::Result<String> {
    let own = env::current_exe()?;
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).find_map(|place| place.join("stepin").canonicalize().ok());
    if found.as_ref() == Some(&own) {
        return Ok("stepin".into());
    }
    Ok(own.to_str().context("the path of this program is not UTF-8")?.into())
}

fn matches_every_tool(handler: &CstObject) -> bool {
    let group = handler.ancestors().find_map(|outer| outer.as_object());
    group.is_some_and(|group| matches!(value_of(&group)["matcher"].as_str(), None | Some("" | "*")))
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
