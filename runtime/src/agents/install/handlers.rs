//! stepin's handlers among the `hooks` of a program's settings: what they are, and where they go.

use std::io;
use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstNode, CstObject, CstObjectProp};
use serde_json::{Value, json};

use super::file::{SettingsFile, editable, member};
use super::scope::SettingsScope;
use crate::agents::setup::{DECLARED_TIMEOUT, hook_command};

/// How one program's own settings are made to run stepin.
#[derive(Clone, Copy, Debug)]
pub struct Installation {
    /// The adapter's name.
    pub(in crate::agents) program: &'static str,
    /// The directory of its settings, and the variable that moves the user's.
    pub(in crate::agents) directory: (&'static str, &'static str),
    /// The file there, and the one that is not shared with a team.
    pub(in crate::agents) files: (&'static str, Option<&'static str>),
    /// The events that get a handler, with spaces between.
    pub(in crate::agents) events: &'static str,
    /// A further member of the handler that gates.
    pub(in crate::agents) gate_member: Option<(&'static str, &'static str)>,
    /// What a person must still do once the hook is new or has changed.
    pub advice: Option<&'static str>,
}

impl Installation {
    /// The file that holds the program's hooks in this scope, if it has such a scope.
    pub fn file(&self, scope: SettingsScope) -> io::Result<Option<PathBuf>> {
        let name = if scope == SettingsScope::Local { self.files.1 } else { Some(self.files.0) };
        let directory = scope.directory(self.directory.0, self.directory.1)?;
        Ok(name.map(|name| directory.join(name)))
    }

    /// Has the program run `stepin`, a path or a name, as its hook. With `gate`, each tool call
    /// waits for a decision. The rest of the file keeps its bytes. Says whether it changed.
    pub fn install(&self, file: &Path, stepin: &str, gate: bool) -> io::Result<bool> {
        let file = SettingsFile::open(file)?;
        let hooks = member(&file.root, "hooks")
            .unwrap_or_else(|| file.root.append("hooks", editable(&json!({}))));
        let hooks =
            hooks.object_value().ok_or_else(|| io::Error::other("its `hooks` is not an object"))?;
        for event in self.events.split_whitespace() {
            let handler = self.handler(stepin, gate && event == "PreToolUse");
            self.set(stepin, &hooks, event, &handler)?;
        }
        file.save()
    }

    /// Takes out what [`Self::install`] wrote, and says whether the file changed.
    pub fn uninstall(&self, file: &Path, stepin: &str) -> io::Result<bool> {
        let file = SettingsFile::open(file)?;
        let hooks = member(&file.root, "hooks").and_then(|hooks| hooks.object_value());
        for event in hooks.iter().flat_map(CstObject::properties) {
            self.present(stepin, &event).into_iter().for_each(remove);
        }
        file.save()
    }

    fn handler(&self, stepin: &str, gates: bool) -> Value {
        let words = format!("{}{}", self.program, if gates { " --gate" } else { "" });
        let mut handler =
            json!({ "type": "command", "command": hook_command(stepin, &words, gates) });
        if gates {
            handler["timeout"] = DECLARED_TIMEOUT.as_secs().into();
            if let Some((name, value)) = self.gate_member {
                handler[name] = value.into();
            }
        }
        handler
    }

    /// Leaves `wanted` as stepin's one handler of an event, in the place of any that it had.
    fn set(&self, stepin: &str, hooks: &CstObject, name: &str, wanted: &Value) -> io::Result<()> {
        let event = member(hooks, name).unwrap_or_else(|| hooks.append(name, editable(&json!([]))));
        let groups = event
            .array_value()
            .ok_or_else(|| io::Error::other(format!("its `{name}` is not a list")))?;
        let present = self.present(stepin, &event).into_iter();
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
    fn present(&self, stepin: &str, event: &CstObjectProp) -> Vec<CstObject> {
        let objects = |list: CstObjectProp| {
            let items = list.array_value().map(|list| list.elements()).unwrap_or_default();
            items.iter().filter_map(CstNode::as_object).collect::<Vec<_>>()
        };
        let is_ours = |handler: &CstObject| {
            let words = value_of(handler)["command"].as_str().and_then(shlex::split);
            let Some([first, second, third, ..]) = words.as_deref() else { return false };
            let is_stepin = *first == stepin || Path::new(first).ends_with("stepin");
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
