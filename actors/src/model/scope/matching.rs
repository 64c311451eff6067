//! The sorts of scope, and whether some scopes reach a payload.

use std::cell::LazyCell;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::moving::{self, Move};
use super::script::{Script, is_pattern};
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
            Operation::Patch(paths) => match paths.as_slice() {
                [path] => Exact::of_file(&directory::locate(path, &resolve)?)?,
                _ => return None,
            },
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
    /// Harmless redirections, readers' patterns and a `cd` within the directory do not.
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
    let is_granted = |words: &[String]| {
        let is_bound = |granted| is_old || programs::keeps_to_its_purpose(words, granted);
        any(&|it| matches!(it, Scope::Command(it) if it.begin(words).is_some_and(is_bound)))
    };
    let may_run = |commands: &[Vec<String>]| {
        let stays = LazyCell::new(|| {
            let start = subject.directory.as_deref();
            start.is_some_and(|start| moving::stay_within(start, commands, &resolve))
        });
        let may_move = |Move { to, then }| {
            then.map_or(any(&|it| matches!(it, Scope::Command(_))), |words| is_granted(&words))
                && (to.is_none() || *stays)
        };
        is_exact && !commands.iter().flatten().any(|word| is_pattern(word))
            || commands.iter().all(|it| is_granted(it) || may_move(Move::of(it)))
    };
    let may_change = |file: Option<PathBuf>| {
        file.is_some_and(|file| {
            any(&|scope| matches!(scope, Scope::Directory(directory) if directory.holds(&file)))
                || has(Exact::of_file(&file).as_ref())
        })
    };
    match &subject.operation {
        // It never moves, since what a command outside would run is judged in its own directory.
        Operation::Argv(words) => is_exact || is_granted(words),
        Operation::Shell(line) if is_old => shell::chain(line)
            .is_some_and(|all| all.iter().all(|words| is_exact || is_granted(words))),
        Operation::Shell(line) => Script::read(line)
            .filter(Script::is_same_in_any_shell)
            .and_then(|script| script.commands())
            .is_some_and(|commands| may_run(&commands)),
        Operation::File(path) => may_change(directory::locate(path, &resolve)),
        Operation::Patch(paths) => paths.iter().all(|path| {
            may_change(directory::locate(path, &resolve))
                && may_change(directory::locate_name(path, &resolve))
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
