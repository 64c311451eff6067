//! The sorts of effect, which a payload has and a grant names.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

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
    /// A confined worker's connections to one host. Format 1 has none.
    Network,
    /// A command that runs outside its worker's boundary. Format 1 has none.
    Outside,
    /// Any other tool call, and whatever fits no other class exactly.
    Other,
}

/// A word that names no [`Class`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a class is one of: {}", Class::ALL.map(Class::as_str).join(", "))]
pub struct UnknownClass;

impl Class {
    /// Every class.
    pub const ALL: [Self; 7] = [
        Self::Command,
        Self::FileChange,
        Self::Email,
        Self::Http,
        Self::Network,
        Self::Outside,
        Self::Other,
    ];

    /// The name in records and on the command line.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Command => "command",
            Self::FileChange => "file-change",
            Self::Email => "email",
            Self::Http => "http",
            Self::Network => "network",
            Self::Outside => "outside",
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
