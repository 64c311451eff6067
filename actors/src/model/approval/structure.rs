//! The structures that a payload may have, and what follows from each.

use serde_json::Value;

use super::patch::{self, Change};
use crate::model::class::Class;
use crate::model::scope::{Exact, Operation, Subject};

/// Which known set of fields a payload has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Structure {
    Command,
    FileChange,
    Email,
    Http,
    ToolCall,
    /// A command, with the program that its name leads to.
    Exec,
    Outside,
    Network,
    /// Changes to any number of files.
    Patch,
    /// A file change, with the agent's words for it.
    DescribedChange,
    Unknown,
}

/// What a field holds, and so how it is shown.
#[derive(Clone, Copy)]
pub(super) enum FieldType {
    /// A string that a machine acts on.
    Exact,
    /// A string that people read.
    Prose,
    /// A string that is one side of a diff, or a patch.
    Side,
    Number,
    Flag,
    Argv,
    /// One string, or a list of them.
    Addresses,
    /// A list of `[name, value]`.
    Pairs,
    Any,
}

const DESCRIBED_CHANGE: &[(&str, FieldType)] = &[
    ("description", FieldType::Prose),
    ("tool", FieldType::Exact),
    ("file", FieldType::Exact),
    ("replace_all", FieldType::Flag),
    ("before", FieldType::Side),
    ("after", FieldType::Side),
    ("content", FieldType::Side),
];

impl Structure {
    /// By the structures that this version of the text knows.
    pub(super) fn of(value: &Value, version: u32) -> Self {
        use Structure::*;
        [Command, FileChange, Email, Http, ToolCall, Exec, Outside, Network, Patch, DescribedChange]
            .into_iter()
            .find(|it| it.since() <= version && it.is_complete(value) && it.admits(value))
            .unwrap_or(Unknown)
    }

    /// By the structures that an agent's own JSON may have.
    pub(super) fn of_agents(value: &Value) -> Self {
        match Self::of(value, 2) {
            Self::Exec | Self::Outside | Self::Network => Self::Unknown,
            structure => structure,
        }
    }

    /// The version of the text that brought it. No later one shows it otherwise.
    pub(super) fn since(self) -> u32 {
        use Structure::*;
        if matches!(self, Exec | Outside | Network | Patch | DescribedChange) { 2 } else { 1 }
    }

    pub(super) fn class(self) -> Class {
        match self {
            Self::Command | Self::Exec => Class::Command,
            Self::Outside => Class::Outside,
            Self::Network => Class::Network,
            Self::FileChange | Self::DescribedChange | Self::Patch => Class::FileChange,
            Self::Email => Class::Email,
            Self::Http => Class::Http,
            Self::ToolCall | Self::Unknown => Class::Other,
        }
    }

    /// Every field that the structure may have, in the order shown. The long one comes last, where
    /// it ends next to the question.
    pub(super) fn fields(self) -> &'static [(&'static str, FieldType)] {
        match self {
            Self::Command => &[
                ("tool", FieldType::Exact),
                ("description", FieldType::Prose),
                ("cwd", FieldType::Exact),
                ("timeout", FieldType::Number),
                ("run_in_background", FieldType::Flag),
                ("dangerouslyDisableSandbox", FieldType::Flag),
                ("command", FieldType::Exact),
                ("argv", FieldType::Argv),
            ],
            Self::FileChange => &DESCRIBED_CHANGE[1..],
            Self::DescribedChange => DESCRIBED_CHANGE,
            Self::Email => &[
                ("tool", FieldType::Exact),
                ("from", FieldType::Exact),
                ("to", FieldType::Addresses),
                ("cc", FieldType::Addresses),
                ("bcc", FieldType::Addresses),
                ("subject", FieldType::Prose),
                ("content_type", FieldType::Exact),
                ("body", FieldType::Prose),
            ],
            Self::Http => &[
                ("method", FieldType::Exact),
                ("url", FieldType::Exact),
                ("headers", FieldType::Pairs),
                ("header_env", FieldType::Pairs),
                ("timeout", FieldType::Number),
                ("body", FieldType::Exact),
                ("body_base64", FieldType::Exact),
            ],
            Self::ToolCall => {
                &[("tool", FieldType::Exact), ("cwd", FieldType::Exact), ("input", FieldType::Any)]
            }
            Self::Exec => &[
                ("cwd", FieldType::Exact),
                ("program", FieldType::Exact),
                ("argv", FieldType::Argv),
            ],
            Self::Outside => &[
                ("outside", FieldType::Flag),
                ("cwd", FieldType::Exact),
                ("program", FieldType::Exact),
                ("agent_could_have_written", FieldType::Addresses),
                ("argv", FieldType::Argv),
            ],
            Self::Network => &[
                ("host", FieldType::Exact),
                ("port", FieldType::Number),
                ("address", FieldType::Exact),
            ],
            Self::Patch => {
                &[("tool", FieldType::Exact), ("cwd", FieldType::Exact), ("patch", FieldType::Side)]
            }
            Self::Unknown => &[],
        }
    }

    pub(super) fn subject(self, value: &Value) -> Subject {
        let text = |name| value[name].as_str().map(String::from);
        let set = |name| value[name] == true;
        let operation = match self {
            Self::Command if set("dangerouslyDisableSandbox") || set("run_in_background") => None,
            Self::Outside if value.get("agent_could_have_written").is_some() => None,
            Self::Command | Self::Exec | Self::Outside => Some(match text("command") {
                Some(line) => Operation::Shell(line),
                None => Operation::Argv(strings(&value["argv"]).map(String::from).collect()),
            }),
            Self::FileChange | Self::DescribedChange => text("file").map(Operation::File),
            Self::Patch => text("cwd")
                .map(|cwd| Operation::patch(&cwd, patched(value).into_iter().map(|(_, it)| it))),
            Self::Http => text("method").zip(text("url")).map(|(method, url)| {
                let pairs = items(&value["headers"]).chain(items(&value["header_env"]));
                let headers = pairs.filter_map(|pair| pair[0].as_str()).map(String::from).collect();
                Operation::Request { method, url, headers }
            }),
            Self::Email | Self::ToolCall => {
                text("tool").map(|name| Operation::tool(name, &value["input"]))
            }
            Self::Network | Self::Unknown => None,
        };
        let exact = match self {
            Self::Command => Exact::of(value, |name| ["command", "argv", "cwd"].contains(&name)),
            Self::Email | Self::Http | Self::ToolCall => Exact::of(value, |name| name != "timeout"),
            Self::Exec | Self::Outside => Exact::of(value, |_| true),
            Self::FileChange
            | Self::DescribedChange
            | Self::Patch
            | Self::Network
            | Self::Unknown => None,
        };
        Subject {
            operation: operation.unwrap_or(Operation::Unbounded),
            directory: text("cwd"),
            exact,
        }
    }

    /// Whether the fields that the structure needs are there, and none that exclude each other.
    fn is_complete(self, value: &Value) -> bool {
        let has = |name| value.get(name).is_some();
        match self {
            Self::Command => has("command") != has("argv"),
            Self::FileChange | Self::DescribedChange => {
                has("file") && has("before") == has("after") && has("after") != has("content")
            }
            Self::Email => has("to") && (has("subject") || has("body")),
            Self::Http => has("method") && has("url") && !(has("body") && has("body_base64")),
            Self::ToolCall => has("tool") && has("input"),
            Self::Exec => has("argv") && has("program"),
            Self::Outside => has("argv") && value["outside"] == true,
            Self::Network => has("host") && has("port"),
            Self::Patch => has("tool") && has("cwd") && !patched(value).is_empty(),
            Self::Unknown => true,
        }
    }

    fn admits(self, value: &Value) -> bool {
        value.as_object().is_some_and(|members| {
            members.iter().all(|(key, member)| {
                let mut fields = self.fields().iter();
                fields.any(|(name, ty)| name == key && ty.admits(member))
            })
        })
    }
}

impl FieldType {
    fn admits(self, value: &Value) -> bool {
        let is_strings = |list: &Value| list.is_array() && items(list).all(Value::is_string);
        let is_pair = |pair: &Value| is_strings(pair) && items(pair).len() == 2;
        match self {
            Self::Exact | Self::Prose | Self::Side => value.is_string(),
            Self::Number => value.is_number(),
            Self::Flag => value.is_boolean(),
            Self::Argv => is_strings(value) && items(value).len() > 0,
            Self::Addresses => value.is_string() || is_strings(value),
            Self::Pairs => value.is_array() && items(value).all(is_pair),
            Self::Any => true,
        }
    }
}

/// What a payload's patch does to each file. Anything but a patch does nothing.
pub(super) fn patched(value: &Value) -> Vec<(Change, &str)> {
    value["patch"].as_str().and_then(patch::changes).unwrap_or_default()
}

/// The strings of a list. Anything else has none.
pub(super) fn strings(list: &Value) -> impl Iterator<Item = &str> {
    items(list).filter_map(Value::as_str)
}

fn items(list: &Value) -> std::slice::Iter<'_, Value> {
    list.as_array().map_or(&[][..], Vec::as_slice).iter()
}
