//! The part of a payload that a scope can bound.

use std::path::Path;

use serde_json::Value;

use super::directory::MAX_PATH_BYTES;
use super::protected::{Protected, is_git_data};
use super::script::Script;
use super::{Exact, moving, programs};

/// More than this are not looked through, and so count as protected.
const MAX_PATHS: usize = 4096;
/// Each file of a patch is looked for on the disk, so one with more goes to a person.
const MAX_PATCHED: usize = 256;

/// What a grant's scope is held against.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subject {
    pub(crate) operation: Operation,
    /// Where its relative paths start, by the agent's word.
    pub(crate) directory: Option<String>,
    /// The scope of this request alone. A file's takes the disk to say, so it is not here.
    pub(crate) exact: Option<Exact>,
}

/// What a payload would do, as far as a scope can tell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    /// A command for a shell to read.
    Shell(String),
    /// A program and its arguments, which no shell reads.
    Argv(Vec<String>),
    /// The path of the file to change.
    File(String),
    /// The paths of all the files that a patch changes. There is at least one.
    Patch(Vec<String>),
    /// An HTTP request, with the names of its headers, literal or from the environment.
    Request { method: String, url: String, headers: Vec<String> },
    /// A call of the tool that has this name, with all in its input that could be a path.
    Tool { name: String, paths: Vec<String> },
    /// Nothing that a scope can bound: an unknown structure, an email that names no tool, or a
    /// command that asks to leave its sandbox or to run in the background.
    Unbounded,
}

impl Operation {
    /// Of a patch whose `paths` start from `directory`.
    pub(crate) fn patch<'a>(directory: &str, paths: impl Iterator<Item = &'a str>) -> Self {
        let whole = |path| Path::new(directory).join(path).to_string_lossy().into_owned();
        if directory.len() >= MAX_PATH_BYTES {
            return Self::Unbounded;
        }
        let paths: Vec<_> = paths.take(MAX_PATCHED + 1).map(whole).collect();
        if (1..=MAX_PATCHED).contains(&paths.len()) { Self::Patch(paths) } else { Self::Unbounded }
    }

    pub(crate) fn tool(name: String, input: &Value) -> Self {
        let mut paths = Vec::new();
        gather_paths(input, &mut paths);
        Self::Tool { name, paths }
    }
}

impl Subject {
    /// Whether it names a protected path, as it is written, and may do more than read it.
    pub fn touches(&self, protected: &Protected) -> bool {
        let directory = Path::new(self.directory.as_deref().unwrap_or_default());
        let any_of = |directory: &Path, paths: &[&str]| {
            paths.len() > MAX_PATHS
                || directory.as_os_str().len() >= MAX_PATH_BYTES
                || protected.owner_of(directory).is_some()
                || paths.iter().any(|path| protected.owner_of(&directory.join(path)).is_some())
        };
        let in_any = |commands: &[Vec<String>]| {
            let writers: Vec<_> = commands.iter().filter(|it| !programs::only_reads(it)).collect();
            let arguments = writers.iter().flat_map(|words| &words[1..]);
            let paths = Vec::from_iter(arguments.flat_map(|it| paths_in(it)));
            !writers.is_empty()
                && moving::places(directory, commands).is_none_or(|places| {
                    places.len() * paths.len() > MAX_PATHS
                        || places.iter().any(|place| any_of(place, &paths))
                })
        };
        let is_kept = |file: &String| protected.keeps_from_change(Path::new(file));
        match &self.operation {
            Operation::Shell(line) => {
                Script::read(line).and_then(|it| it.commands()).is_none_or(|it| in_any(&it))
            }
            Operation::Argv(words) => in_any(std::slice::from_ref(words)),
            Operation::File(file) => is_kept(file),
            Operation::Patch(files) => files.iter().any(is_kept),
            Operation::Tool { paths, .. } => {
                any_of(directory, &Vec::from_iter(paths.iter().map(String::as_str)))
            }
            Operation::Request { .. } | Operation::Unbounded => false,
        }
    }
}

impl Protected {
    /// Whether no scope covers a change to `file`. Git's other data are git's alone to change.
    pub fn keeps_from_change(&self, file: &Path) -> bool {
        file.as_os_str().len() >= MAX_PATH_BYTES
            || self.owner_of(file).is_some()
            || is_git_data(file)
    }
}

/// A word, and the value of it as an option: `--output=FILE`, `of=FILE` or `-oFILE`.
fn paths_in(word: &str) -> impl Iterator<Item = &str> {
    let value = match word.split_once('=') {
        Some((_, value)) => Some(value),
        None => word.strip_prefix('-').and_then(|rest| rest.get(rest.find(['.', '/'])?..)),
    };
    [word].into_iter().chain(value).filter(|path| path.len() < MAX_PATH_BYTES)
}

fn gather_paths(input: &Value, paths: &mut Vec<String>) {
    let could_be = |text: &&str| text.len() < MAX_PATH_BYTES && text.contains(['.', '/']);
    match input {
        _ if paths.len() > MAX_PATHS => {}
        // A patch names its files in lines such as `*** Update File: src/main.rs`.
        Value::String(text) if text.contains('\n') => {
            let named =
                text.lines().filter_map(|line| line.trim().strip_prefix("*** ")?.split_once(':'));
            let files = named.map(|(_, file)| file.trim()).filter(could_be);
            paths.extend(files.take(MAX_PATHS + 1).map(String::from));
        }
        Value::String(text) => paths.extend(Some(text.as_str()).filter(could_be).map(String::from)),
        Value::Array(items) => items.iter().for_each(|item| gather_paths(item, paths)),
        Value::Object(members) => members.values().for_each(|item| gather_paths(item, paths)),
        _ => {}
    }
}
