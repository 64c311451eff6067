//! What to run as a worker.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Bytes, Program, Size};
use stepin_host::sys::process;

/// A program to run as a worker. It inherits this process's directory and environment.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Run {
    pub(super) name: Option<String>,
    pub(super) program: Program,
    pub(super) size: Option<Size>,
    pub(super) await_viewer: bool,
    /// Further paths that it may write to, if it is confined.
    pub(super) confined: Option<Vec<Bytes>>,
}

impl Run {
    /// A program, found on the `PATH` that it will have, and its arguments.
    pub fn new(argv: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self {
            name: None,
            program: inheriting(argv),
            size: None,
            await_viewer: false,
            confined: None,
        }
    }

    /// Names the worker and its actor. Otherwise it is named after the program.
    pub fn name(self, name: impl ToString) -> Self {
        Self { name: Some(name.to_string()), ..self }
    }

    /// Sets the terminal's first size, which is otherwise 24x80.
    pub fn size(self, size: Size) -> Self {
        Self { size: Some(size), ..self }
    }

    /// Sets the working directory.
    pub fn directory(mut self, directory: impl AsRef<std::path::Path>) -> Self {
        self.program.directory = self.program.directory.as_path().join(directory).into();
        self
    }

    /// Sets a variable. The environment is never stored.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        set_variable(&mut self.program, name, value);
        self
    }

    /// Leaves the first output unread for up to 2 s, so that a viewer on its way gets it all raw.
    pub fn await_viewer(self) -> Self {
        Self { await_viewer: true, ..self }
    }

    /// Confines the program with Landlock. It can then write only to its directory, a temporary
    /// one and `writable`, and cannot read the home's files.
    pub fn confine(self, writable: impl IntoIterator<Item = impl AsRef<std::path::Path>>) -> Self {
        let here = std::env::current_dir().unwrap_or_default();
        Self {
            confined: Some(writable.into_iter().map(|path| here.join(path).into()).collect()),
            ..self
        }
    }

    /// Fixes where a confined program may write, so that no link it leaves can widen a restart.
    pub(super) fn with_links_resolved(mut self) -> Self {
        let Some(writable) = &mut self.confined else { return self };
        for path in writable.iter_mut().chain([&mut self.program.directory]) {
            if let Ok(real) = path.as_path().canonicalize() {
                *path = real.into();
            }
        }
        self
    }
}

/// What the payload store keeps of a run, so that it can be run again.
#[derive(Serialize, Deserialize)]
pub(super) struct Recipe {
    pub argv: Vec<Bytes>,
    pub directory: Bytes,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub writable: Option<Vec<Bytes>>,
}

/// A command with all that it would inherit from this process.
pub(crate) fn inheriting(argv: impl IntoIterator<Item = impl Into<OsString>>) -> Program {
    Program {
        argv: argv.into_iter().map(Bytes::from).collect(),
        directory: std::env::current_dir().unwrap_or_default().into(),
        environment: std::env::vars_os().map(|(name, value)| (name.into(), value.into())).collect(),
        umask: process::current_umask(),
        open_files: process::open_files(),
    }
}

pub(crate) fn set_variable(
    program: &mut Program,
    name: impl Into<OsString>,
    value: impl Into<OsString>,
) {
    let name = Bytes::from(name);
    program.environment.retain(|(other, _)| *other != name);
    program.environment.push((name, value.into().into()));
}
