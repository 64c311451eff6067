//! The sorts of scope, and whether some scopes reach a payload.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{
    Directory, Exact, LeadingWords, Operation, ScopeError, Subject, UrlPrefix, directory, programs,
    shell, url,
};
use crate::model::class::Class;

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
    /// One request, as often as it is made. Format 1 has none.
    Exact(Exact),
}

impl Scope {
    /// Reads the sort of scope that `class` takes.
    pub fn parse(class: Class, text: &str) -> Result<Self, ScopeError> {
        let in_name = |c: char| c.is_ascii_graphic() && c != '*';
        let text = text.to_owned();
        match class {
            Class::FileChange => text.try_into().map(Self::Directory),
            Class::Http => text.try_into().map(Self::Url),
            Class::Command | Class::Outside => text.try_into().map(Self::Command),
            Class::Network => Err(ScopeError::Network),
            _ if !text.is_empty() && text.chars().all(in_name) => Ok(Self::Tool(text)),
            Class::Email | Class::Other => Err(ScopeError::Tool),
        }
    }

    /// The narrowest scope that covers `subject`, if any does. `resolve` is as for [`covers`].
    pub fn only(subject: &Subject, resolve: impl Fn(&Path) -> Option<PathBuf>) -> Option<Self> {
        let scope = Self::Exact(match &subject.operation {
            Operation::File(path) => Exact::of_file(&directory::locate(path, &resolve)?)?,
            _ => subject.exact.clone()?,
        });
        covers(std::slice::from_ref(&scope), subject, Rules::Current, resolve).then_some(scope)
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Directory(directory) => directory.as_str(),
            Self::Url(prefix) => prefix.as_str(),
            Self::Tool(name) => name,
            Self::Command(words) => words.as_str(),
            Self::Exact(exact) => return exact.fmt(f),
        })
    }
}

/// How far scopes reach, which a ledger's format fixes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rules {
    /// Only for checking what was allowed under format 1, when they reached further.
    Format1,
    /// Unknown methods, headers and options, and words that shells differ on, go to a person.
    Current,
}

/// Whether `scopes` together reach all that a payload with this subject does. The grant's class
/// and the [`Protected`](super::Protected) paths are the caller's to check.
///
/// `resolve` is asked where an absolute path leads on the real disk, through `..` and links. The
/// file may not exist yet. `None` means no match.
pub fn covers(
    scopes: &[Scope],
    subject: &Subject,
    rules: Rules,
    resolve: impl Fn(&Path) -> Option<PathBuf>,
) -> bool {
    let is_old = rules == Rules::Format1;
    let any = |reaches: &dyn Fn(&Scope) -> bool| scopes.iter().any(reaches);
    let has =
        |exact: Option<&Exact>| any(&|it| matches!(it, Scope::Exact(it) if Some(it) == exact));
    let is_exact = has(subject.exact.as_ref());
    let may_run = |words: &[String]| {
        let is_bound = |granted| is_old || programs::keeps_to_its_purpose(words, granted);
        is_exact
            || any(&|it| matches!(it, Scope::Command(it) if it.begin(words).is_some_and(is_bound)))
    };
    match &subject.operation {
        Operation::Argv(words) => may_run(words),
        Operation::Shell(line) => {
            shell::chain(line).is_some_and(|parts| parts.iter().all(|words| may_run(words)))
                && (is_old || shell::is_same_in_any_shell(line))
        }
        Operation::File(path) => directory::locate(path, resolve).is_some_and(|file| {
            any(&|scope| matches!(scope, Scope::Directory(directory) if directory.holds(&file)))
                || has(Exact::of_file(&file).as_ref())
        }),
        Operation::Request { method, url, headers } => {
            let destination = url::destination(method, url, headers)
                .filter(|_| is_old || url::is_known(method, headers));
            is_exact
                || destination.is_some_and(|destination| {
                    any(&|scope| matches!(scope, Scope::Url(prefix) if prefix.holds(&destination)))
                })
        }
        Operation::Tool { name, .. } => {
            is_exact || any(&|scope| matches!(scope, Scope::Tool(tool) if tool == name))
        }
        Operation::Unbounded => false,
    }
}
