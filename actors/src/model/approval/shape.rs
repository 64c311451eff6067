//! The structures that a payload may have, and what follows from each.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use crate::model::scope::Subject;
use crate::model::scope::{Exact, Target};

/// The sort of effect that a payload asks for. Grants name one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    /// A shell command or an argument list.
    Command,
    /// An edit to a file, or its whole content.
    FileChange,
    /// A message to send.
    Email,
    /// An HTTP request.
    Http,
    /// Any other tool call, and whatever fits no other class exactly.
    Other,
}

/// A word that names no [`Class`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a class is one of: {}", Class::ALL.map(Class::as_str).join(", "))]
pub struct UnknownClass;

impl Class {
    /// Every class.
    pub const ALL: [Self; 5] =
        [Self::Command, Self::FileChange, Self::Email, Self::Http, Self::Other];

    /// The name in records and on the command line.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Command => "command",
            Self::FileChange => "file-change",
            Self::Email => "email",
            Self::Http => "http",
            Self::Other => "other",
        }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Class {
    type Err = UnknownClass;

    fn from_str(name: &str) -> Result<Self, UnknownClass> {
        let named = |class: &Self| class.as_str() == name;
        Self::ALL.into_iter().find(named).ok_or(UnknownClass)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Command,
    FileChange,
    Email,
    Http,
    ToolCall,
    Unknown,
}

/// What a field holds, and so how it is shown.
#[derive(Clone, Copy)]
pub(super) enum Type {
    /// A string that a machine acts on.
    Exact,
    /// A string that people read.
    Prose,
    /// A string that is one side of a diff.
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

impl Shape {
    pub(super) fn of(value: &Value) -> Self {
        [Self::Command, Self::FileChange, Self::Email, Self::Http, Self::ToolCall]
            .into_iter()
            .find(|shape| shape.is_complete(value) && shape.admits(value))
            .unwrap_or(Self::Unknown)
    }

    pub(super) fn class(self) -> Class {
        match self {
            Self::Command => Class::Command,
            Self::FileChange => Class::FileChange,
            Self::Email => Class::Email,
            Self::Http => Class::Http,
            Self::ToolCall | Self::Unknown => Class::Other,
        }
    }

    /// Every field that the shape may have, in the order shown. The long one comes last, where
    /// it ends next to the question.
    pub(super) fn fields(self) -> &'static [(&'static str, Type)] {
        match self {
            Self::Command => &[
                ("tool", Type::Exact),
                ("description", Type::Prose),
                ("cwd", Type::Exact),
                ("timeout", Type::Number),
                ("run_in_background", Type::Flag),
                ("dangerouslyDisableSandbox", Type::Flag),
                ("command", Type::Exact),
                ("argv", Type::Argv),
            ],
            Self::FileChange => &[
                ("tool", Type::Exact),
                ("file", Type::Exact),
                ("replace_all", Type::Flag),
                ("before", Type::Side),
                ("after", Type::Side),
                ("content", Type::Side),
            ],
            Self::Email => &[
                ("tool", Type::Exact),
                ("from", Type::Exact),
                ("to", Type::Addresses),
                ("cc", Type::Addresses),
                ("bcc", Type::Addresses),
                ("subject", Type::Prose),
                ("content_type", Type::Exact),
                ("body", Type::Prose),
            ],
            Self::Http => &[
                ("method", Type::Exact),
                ("url", Type::Exact),
                ("headers", Type::Pairs),
                ("header_env", Type::Pairs),
                ("timeout", Type::Number),
                ("body", Type::Exact),
                ("body_base64", Type::Exact),
            ],
            Self::ToolCall => &[("tool", Type::Exact), ("cwd", Type::Exact), ("input", Type::Any)],
            Self::Unknown => &[],
        }
    }

    pub(super) fn subject(self, value: &Value) -> Subject {
        let text = |name| value[name].as_str().map(String::from);
        let set = |name| value[name] == true;
        let target = match self {
            Self::Command if set("dangerouslyDisableSandbox") || set("run_in_background") => None,
            Self::Command => Some(match text("command") {
                Some(line) => Target::Shell(line),
                None => Target::Argv(strings(&value["argv"]).map(String::from).collect()),
            }),
            Self::FileChange => text("file").map(Target::File),
            Self::Http => text("method").zip(text("url")).map(|(method, url)| {
                let pairs = items(&value["headers"]).chain(items(&value["header_env"]));
                let headers = pairs.filter_map(|pair| pair[0].as_str()).map(String::from).collect();
                Target::Request { method, url, headers }
            }),
            Self::Email | Self::ToolCall => {
                text("tool").map(|name| Target::tool(name, &value["input"]))
            }
            Self::Unknown => None,
        };
        let exact = match self {
            Self::Command => Exact::of(value, |name| ["command", "argv", "cwd"].contains(&name)),
            Self::Email | Self::Http | Self::ToolCall => Exact::of(value, |name| name != "timeout"),
            Self::FileChange | Self::Unknown => None,
        };
        Subject { target: target.unwrap_or(Target::Unbounded), directory: text("cwd"), exact }
    }

    /// Whether the fields that the shape needs are there, and none that exclude each other.
    fn is_complete(self, value: &Value) -> bool {
        let has = |name| value.get(name).is_some();
        match self {
            Self::Command => has("command") != has("argv"),
            Self::FileChange => {
                has("file") && has("before") == has("after") && has("after") != has("content")
            }
            Self::Email => has("to") && (has("subject") || has("body")),
            Self::Http => has("method") && has("url") && !(has("body") && has("body_base64")),
            Self::ToolCall => has("tool") && has("input"),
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

impl Type {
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

/// The strings of a list. Anything else has none.
pub(super) fn strings(list: &Value) -> impl Iterator<Item = &str> {
    items(list).filter_map(Value::as_str)
}

fn items(list: &Value) -> std::slice::Iter<'_, Value> {
    list.as_array().map_or(&[][..], Vec::as_slice).iter()
}
