//! stepin's handlers among the `hooks` of a program's settings: what they are, and where they go.

use std::io;
use std::path::Path;
use std::time::Duration;

use jsonc_parser::cst::{CstNode, CstObject, CstObjectProp};
use serde_json::{Value, json};

use super::file::{SettingsFile, editable, member};
use crate::agents::input::HookEvent;

/// The timeout that a gate declares to its program, and must answer well within. The program's
/// clock runs on through a freeze, and it runs the tool when the time is up, so this is about as
/// long as a JavaScript timer can hold.
pub const DECLARED_TIMEOUT: Duration = Duration::from_secs(2_000_000);

/// Blocks a worker's call when the gate could not start or was killed, and so could not itself.
const IF_IT_FAILS: &str = concat!(
    r#"sh -c 'test -z "$STEPIN_WORKER" || "#,
    r#"{ echo "stepin: blocked. Its hook failed, so this call did not run." >&2; exit 2; }'"#,
);

/// The handlers by which one program runs stepin.
pub struct Handlers<'a> {
    /// The adapter's name.
    program: &'a str,
    /// How a command names stepin.
    stepin: &'a str,
    gate_member: Option<(&'a str, &'a str)>,
}

impl<'a> Handlers<'a> {
    pub fn new(program: &'a str, stepin: &'a str) -> Self {
        Self { program, stepin, gate_member: None }
    }

    /// Gives the handler that gates a further member, which only this program knows.
    pub fn with_gate_member(self, name: &'a str, value: &'a str) -> Self {
        Self { gate_member: Some((name, value)), ..self }
    }

    /// Leaves one handler on each of `events`, and says whether the file changed.
    pub fn install(&self, file: &Path, events: &[HookEvent], gate: bool) -> io::Result<bool> {
        let file = SettingsFile::open(file)?;
        let hooks = member(&file.root, "hooks")
            .unwrap_or_else(|| file.root.append("hooks", editable(&json!({}))));
        let hooks =
            hooks.object_value().ok_or_else(|| io::Error::other("its `hooks` is not an object"))?;
        for &event in events {
            self.set(&hooks, &format!("{event:?}"), &self.handler(event, gate)?)?;
        }
        file.save()
    }

    /// Removes them from every event, and says whether the file changed.
    pub fn uninstall(&self, file: &Path) -> io::Result<bool> {
        let file = SettingsFile::open(file)?;
        let hooks = member(&file.root, "hooks").and_then(|hooks| hooks.object_value());
        for event in hooks.iter().flat_map(CstObject::properties) {
            self.present(&event).into_iter().for_each(remove);
        }
        file.save()
    }

    fn handler(&self, event: HookEvent, gate: bool) -> io::Result<Value> {
        let stepin = shlex::try_quote(self.stepin).map_err(io::Error::other)?;
        let command = format!("{stepin} hook {}", self.program);
        let mut handler = json!({ "type": "command", "command": command });
        if gate && event == HookEvent::PreToolUse {
            handler["command"] = format!("{command} --gate || {IF_IT_FAILS}").into();
            handler["timeout"] = DECLARED_TIMEOUT.as_secs().into();
            if let Some((name, value)) = self.gate_member {
                handler[name] = value.into();
            }
        } else if gate && matches!(event, HookEvent::PostToolUse | HookEvent::PostToolUseFailure) {
            handler["command"] = format!("{command} --gate").into();
        }
        Ok(handler)
    }

    /// Leaves `wanted` as stepin's one handler of an event, in the place of any that it had.
    fn set(&self, hooks: &CstObject, name: &str, wanted: &Value) -> io::Result<()> {
        let event = member(hooks, name).unwrap_or_else(|| hooks.append(name, editable(&json!([]))));
        let groups = event
            .array_value()
            .ok_or_else(|| io::Error::other(format!("its `{name}` is not a list")))?;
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
            is_stepin && second == "hook" && third == self.program
        };
        let lists = objects(event.clone()).into_iter().filter_map(|group| member(&group, "hooks"));
        lists.flat_map(objects).filter(is_ours).collect()
    }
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
