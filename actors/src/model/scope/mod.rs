//! What a grant reaches. Whatever is in doubt does not match, and so goes to a person.

mod directory;
mod shell;
mod url;

use std::fmt;
use std::path::{Path, PathBuf};

pub use directory::Directory;
use serde::{Deserialize, Serialize};
pub use shell::{LeadingWords, chain};
pub use url::UrlPrefix;

use super::approval::{Class, Subject};

/// A bound on the payloads that a grant allows. It displays as it was written, unescaped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    /// Changes to files below a directory.
    Directory(Directory),
    /// Requests at or below a path on one origin.
    Url(UrlPrefix),
    /// Calls of the tool that has exactly this name.
    Tool(String),
    /// Commands that begin with these words.
    Command(LeadingWords),
}

/// Why some text is not a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScopeError {
    /// Not a [`Directory`].
    #[error("a file-change scope is a directory's absolute path, without `..`")]
    Directory,
    /// Not a [`UrlPrefix`].
    #[error("an http scope is a plain http or https URL, without a user, a query or `..`")]
    Url,
    /// Not a tool's name.
    #[error("an email or other scope is one tool's name, without spaces or wildcards")]
    Tool,
    /// Not [`LeadingWords`].
    #[error("a command scope is one command's leading words, with nothing that a shell expands")]
    Command,
}

impl Scope {
    /// Reads the sort of scope that `class` takes.
    pub fn parse(class: Class, text: &str) -> Result<Self, ScopeError> {
        let in_name = |c: char| c.is_ascii_graphic() && c != '*';
        let text = text.to_owned();
        match class {
            Class::FileChange => text.try_into().map(Self::Directory),
            Class::Http => text.try_into().map(Self::Url),
            Class::Command => text.try_into().map(Self::Command),
            _ if !text.is_empty() && text.chars().all(in_name) => Ok(Self::Tool(text)),
            Class::Email | Class::Other => Err(ScopeError::Tool),
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Directory(directory) => directory.as_str(),
            Self::Url(prefix) => prefix.as_str(),
            Self::Tool(name) => name,
            Self::Command(words) => words.as_str(),
        })
    }
}

/// Whether `scopes` together reach all that a payload with this subject does. The grant's class is the caller's
/// to check.
///
/// `resolve` is asked where an absolute path leads on the real disk, through `..` and links. The
/// file may not exist yet. `None` means no match.
pub fn covers(
    scopes: &[Scope],
    subject: &Subject,
    resolve: impl Fn(&Path) -> Option<PathBuf>,
) -> bool {
    let any = |reaches: &dyn Fn(&Scope) -> bool| scopes.iter().any(reaches);
    let may_run = |words: &[String]| {
        any(&|scope| matches!(scope, Scope::Command(leading) if leading.begin(words)))
    };
    match subject {
        Subject::Argv(words) => may_run(words),
        Subject::Shell(line) => {
            shell::chain(line).is_some_and(|parts| parts.iter().all(|words| may_run(words)))
        }
        Subject::File(path) => directory::locate(path, resolve).is_some_and(|file| {
            any(&|scope| matches!(scope, Scope::Directory(directory) if directory.holds(&file)))
        }),
        Subject::Request { method, url, headers } => url::destination(method, url, headers)
            .is_some_and(|place| {
                any(&|scope| matches!(scope, Scope::Url(prefix) if prefix.holds(&place)))
            }),
        Subject::Tool(name) => any(&|scope| matches!(scope, Scope::Tool(tool) if tool == name)),
        Subject::Unbounded => false,
    }
}

#[cfg(test)]
mod tests;
