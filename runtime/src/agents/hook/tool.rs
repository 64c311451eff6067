//! A tool call, and the payload that shows all of it.

use std::env;

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use stepin_actors::model::scope::{Rules, Scope, covers};

use crate::approval::Payload;
use crate::{Class, Digest, Name, Refusal, ToolCall};

/// stepin's commands for agents. Each only reads, or is itself a request.
pub(in crate::agents) const OWN_COMMANDS: [&str; 6] =
    ["exec", "http", "request", "report", "inbox", "receipts"];
const EMAIL_KEYS: [&str; 7] = ["from", "to", "cc", "bcc", "subject", "content_type", "body"];

/// A tool call that is about to be made.
#[derive(Debug)]
pub struct ToolUse {
    /// Its names.
    pub call: ToolCall,
    /// What sort of tool it is of.
    pub kind: ToolKind,
    /// All that it asks for, as a person is shown it.
    pub payload: Result<Payload, Refusal>,
}

/// The sorts of tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolKind {
    /// It may change something. So may any that stepin does not know.
    Acting,
    /// It only reads, plans, lists or waits.
    Harmless,
    /// It asks the person something.
    Question,
    /// It is one of stepin's own, which asks for itself.
    Stepin,
}

/// How the input of one tool becomes a command or a file change: its class, and the payload's name
/// for each member that it may have.
pub(in crate::agents) type Fields = (Class, &'static [(&'static str, &'static str)]);

impl ToolUse {
    /// A call whose `id` is also its key. One that only runs stepin's own commands gets that kind.
    pub(in crate::agents) fn new(
        (id, subagent): (Name, Option<Name>),
        fingerprint: Digest,
        kind: ToolKind,
        payload: Result<Payload, Refusal>,
    ) -> Self {
        let kind =
            if payload.as_ref().is_ok_and(only_runs_stepin) { ToolKind::Stepin } else { kind };
        Self { call: ToolCall { key: id.clone(), id, fingerprint, subagent }, kind, payload }
    }

    /// What two events about one call share, if they have no id.
    pub(in crate::agents) fn fingerprint(tool: &str, input: &RawValue) -> Digest {
        Digest::of(format!("{tool}\n{input}").as_bytes())
    }

    /// The call by its `fields`, or as an email, if that shows all of it, and else as it is. `cwd`
    /// is where it runs. The input is raw, since a parsed one has lost its duplicate keys.
    pub(in crate::agents) fn payload(
        tool: &str,
        input: &RawValue,
        cwd: Option<&str>,
        fields: Option<Fields>,
    ) -> Result<Payload, Refusal> {
        let input = Payload::parse(input.get().as_bytes())?;
        if let Some(payload) = of_a_class(tool, input.value(), cwd, fields) {
            return Ok(payload);
        }
        let mut opaque = json!({ "tool": tool, "input": input.value() });
        if let Some(cwd) = cwd {
            opaque["cwd"] = cwd.into();
        }
        Ok(Payload::from_value(opaque)?)
    }
}

fn of_a_class(
    tool: &str,
    input: &Value,
    cwd: Option<&str>,
    fields: Option<Fields>,
) -> Option<Payload> {
    let email = EMAIL_KEYS.map(|key| (key, key));
    let (class, names) = fields.unwrap_or((Class::Email, &email));
    let mut members = Map::from_iter([("tool".into(), tool.into())]);
    members.extend(cwd.filter(|_| class == Class::Command).map(|cwd| ("cwd".into(), cwd.into())));
    for (key, value) in input.as_object()? {
        let (_, name) = names.iter().find(|(own, _)| own == key)?;
        let value = match *name {
            // A relative path starts where the call runs, and a file change has no place for that.
            "cwd" | "file" if !value.as_str()?.starts_with('/') => {
                format!("{}/{}", cwd?.trim_end_matches('/'), value.as_str()?).into()
            }
            _ => value.clone(),
        };
        members.insert((*name).into(), value);
    }
    Payload::from_value(members.into()).ok().filter(|payload| payload.class() == class)
}

/// Whether it is a plain line of stepin's own commands, and that name leads to this very program.
fn only_runs_stepin(payload: &Payload) -> bool {
    let mentions_it = payload.value()["command"].as_str().is_some_and(|it| it.contains("stepin"));
    let is_plain = || {
        let scope = |command| Scope::parse(Class::Command, &format!("stepin {command}"));
        let scopes = Vec::from_iter(OWN_COMMANDS.into_iter().flat_map(scope));
        covers(&scopes, &payload.subject(), Rules::Current, |_: &_| None)
    };
    mentions_it && is_plain() && is_first_on_the_path()
}

/// Whether the name `stepin` leads to this program.
pub fn is_first_on_the_path() -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).find_map(|place| place.join("stepin").canonicalize().ok());
    found.is_some() && found == env::current_exe().ok()
}
