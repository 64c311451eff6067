//! What to run as a worker.

use std::ffi::OsString;
use std::path::Path;

use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Bytes, Caller, HostPattern, Program, Size};
use stepin_host::sys::process;

use crate::model::Terms;
use crate::model::records::Oversight;
use crate::model::scope::Preset;

/// A program to run as a worker. It inherits this process's directory, environment and limits.
///
/// It is confined unless this, or the world's builder, says otherwise. Any of the terms below
/// confines it whatever the builder says.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Run {
    pub(super) name: Option<String>,
    pub(super) program: Program,
    #[serde(default)]
    pub(super) caller: Caller,
    pub(super) size: Option<Size>,
    pub(super) await_viewer: bool,
    /// `None` leaves it to the world.
    pub(super) confined: Option<bool>,
    pub(super) terms: Terms,
    pub(super) adapter: Option<String>,
    pub(super) oversight: Oversight,
    pub(super) fresh: bool,
    pub(super) worktree: Option<InWorktree>,
}

/// The wish for a worktree.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct InWorktree {
    pub branch: Option<String>,
}

impl Run {
    /// A program, found on the `PATH` that it will have, and its arguments.
    pub fn new(argv: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self {
            name: None,
            program: inheriting(argv),
            caller: Caller::current(),
            size: None,
            await_viewer: false,
            confined: None,
            terms: Terms::default(),
            adapter: None,
            oversight: Oversight::default(),
            fresh: false,
            worktree: None,
        }
    }

    /// Names the worker and its actor. Otherwise it is named after the program, with a number if a
    /// listed worker has that name.
    pub fn name(self, name: impl ToString) -> Self {
        Self { name: Some(name.to_string()), ..self }
    }

    /// Sets the terminal's first size, which is otherwise 24x80.
    pub fn size(self, size: Size) -> Self {
        Self { size: Some(size), ..self }
    }

    /// Sets the working directory.
    pub fn directory(mut self, directory: impl AsRef<Path>) -> Self {
        self.program.directory = self.program.directory.as_path().join(directory).into();
        self
    }

    /// Starts it in a git worktree of its own, in the same subdirectory. `branch` is made if it
    /// does not exist. Without one, a new branch is named after the worker.
    pub fn worktree(self, branch: Option<&str>) -> Self {
        Self { worktree: Some(InWorktree { branch: branch.map(String::from) }), ..self }
    }

    /// Sets a variable, which even a confined program then has. Its value is never stored.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        let name = Bytes::from(name);
        self.terms.passed.insert(name.clone());
        self.program.set_variable(name, value.into());
        self
    }

    /// Leaves the first output unread for up to 2 s, so that a viewer on its way gets it all raw.
    pub fn await_viewer(self) -> Self {
        Self { await_viewer: true, ..self }
    }

    /// Confines the program, and lets it write below `writable` too.
    pub fn confine(self, writable: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.allow(Terms {
            writable: writable.into_iter().map(|it| it.as_ref().into()).collect(),
            ..Terms::default()
        })
    }

    /// Lets it reach `host` with no decision. The first connection is recorded all the same.
    pub fn allow_host(self, host: HostPattern) -> Self {
        self.allow(Terms { hosts: [host].into(), ..Terms::default() })
    }

    /// Confines the program, and adds these terms. A relative path starts at this process's
    /// directory.
    pub fn allow(mut self, terms: Terms) -> Self {
        self.terms.add(&with_absolute_paths(terms));
        Self { confined: Some(true), ..self }
    }

    /// Sets the command up as the agent's program with this adapter, though it has another name:
    /// it may be a wrapper, or a shell in which the program is started later.
    pub fn agent(self, adapter: impl ToString) -> Self {
        Self { adapter: Some(adapter.to_string()), ..self }
    }

    /// Sets what is done about the tool calls of an agent's program. By default they are recorded.
    pub fn oversight(self, oversight: Oversight) -> Self {
        Self { oversight, ..self }
    }

    /// Grants it `preset` for as long as it is listed. If the mode is human-gated, that becomes
    /// policy, for every agent.
    pub fn preset(mut self, preset: Preset) -> Self {
        self.terms.presets.insert(preset);
        self
    }

    /// For a restart: has an agent's program begin a new conversation, and not continue its last.
    pub fn fresh(self) -> Self {
        Self { fresh: true, ..self }
    }

    /// Runs it with all the rights of this process. It can then pass for a person, if it tries.
    pub fn unconfined(self) -> Self {
        Self { confined: Some(false), ..self }
    }
}

/// `terms`, with each relative path joined to this process's directory.
pub fn with_absolute_paths(mut terms: Terms) -> Terms {
    let here = std::env::current_dir().unwrap_or_default();
    for list in [&mut terms.writable, &mut terms.readable, &mut terms.protected] {
        *list = list.iter().map(|path| here.join(path.as_path()).into()).collect();
    }
    terms
}

/// A command with all that it would inherit from this process.
pub(crate) fn inheriting(argv: impl IntoIterator<Item = impl Into<OsString>>) -> Program {
    Program {
        argv: argv.into_iter().map(Bytes::from).collect(),
        called: None,
        directory: std::env::current_dir().unwrap_or_default().into(),
        environment: std::env::vars_os().map(|(name, value)| (name.into(), value.into())).collect(),
        umask: process::current_umask(),
        open_files: process::open_files(),
    }
}
