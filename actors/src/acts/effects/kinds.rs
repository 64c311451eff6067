//! What an agent can ask for.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use stepin_host::protocol::{Bytes, Program};

use crate::acts::lifecycle::inheriting;
use crate::views::Claim;

pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// A command, to be run among the worker's processes with no input.
///
/// Its arguments, its directory and the program that its name leads to are what is approved. Its
/// environment is this process's, and is neither shown nor stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Exec {
    pub(super) id: String,
    pub(super) claim: Claim,
    pub(super) program: Program,
    pub(super) timeout: Option<Duration>,
    pub(super) outside: bool,
}

/// An HTTP request. It is never retried, and no redirect is followed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Http {
    pub(super) id: String,
    pub(super) claim: Claim,
    pub(super) method: String,
    pub(super) url: String,
    pub(super) headers: Vec<(String, String)>,
    /// Each with the variable that it came from.
    pub(super) secrets: Vec<(String, String, Bytes)>,
    pub(super) body: Bytes,
    pub(super) timeout: Duration,
}

/// An effect that the agent will carry out itself, described in JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Proposal {
    pub(super) id: String,
    pub(super) claim: Claim,
    pub(super) payload: Bytes,
    pub(super) joins_by_payload: bool,
    pub(super) tool_call: bool,
}

impl Exec {
    /// A program and its arguments, under the agent's own id for this one run of it.
    pub fn new(id: impl ToString, argv: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self {
            id: id.to_string(),
            claim: Claim::default(),
            program: inheriting(argv),
            timeout: None,
            outside: false,
        }
    }

    /// Sets the working directory.
    pub fn directory(mut self, directory: impl AsRef<Path>) -> Self {
        self.program.directory = self.program.directory.as_path().join(directory).into();
        self
    }

    /// Sets a variable.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.program.set_variable(name.into(), value.into());
        self
    }

    /// Has it run outside the worker's boundary: with the person's files, keys and network, and
    /// with their environment at the launch in place of this one. Its class is then `Outside`.
    pub fn outside(self) -> Self {
        Self { outside: true, ..self }
    }

    /// Kills it after this long, which leaves its outcome INDETERMINATE.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Adds what the agent says about it.
    pub fn claim(self, claim: Claim) -> Self {
        Self { claim, ..self }
    }
}

impl Http {
    /// A request, under the agent's own id for this one sending of it.
    pub fn new(id: impl ToString, method: impl Into<String>, url: impl Into<String>) -> Self {
        let (claim, headers, secrets, body) = Default::default();
        Self {
            id: id.to_string(),
            claim,
            method: method.into(),
            url: url.into(),
            headers,
            secrets,
            body,
            timeout: DEFAULT_TIMEOUT,
        }
    }

    /// Adds a header, which is shown and stored. A credential is refused here.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Adds a header whose value is never shown or stored. It is known by `source`, such as the
    /// name of a variable.
    pub fn secret_header(
        mut self,
        name: impl Into<String>,
        source: impl Into<String>,
        value: impl Into<OsString>,
    ) -> Self {
        self.secrets.push((name.into(), source.into(), value.into().into()));
        self
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: Bytes(body.into()), ..self }
    }

    /// Gives it this long in all, and not 60 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Adds what the agent says about it.
    pub fn claim(self, claim: Claim) -> Self {
        Self { claim, ..self }
    }
}

impl Proposal {
    /// A JSON payload, under the agent's own id for this one carrying out of it.
    pub fn new(id: impl ToString, payload: impl Into<Vec<u8>>) -> Self {
        Self {
            id: id.to_string(),
            claim: Claim::default(),
            payload: Bytes(payload.into()),
            joins_by_payload: false,
            tool_call: false,
        }
    }

    /// Makes it a tool call. Its end is then awaited for as long as the worker's run lasts, and is
    /// told with an [`AgentEvent`](crate::acts::AgentEvent), after one that announces the call.
    pub fn of_tool_call(self) -> Self {
        Self { tool_call: true, ..self }
    }

    /// Lets it take up a waiting request with the same payload, for an agent whose retries have new
    /// ids.
    pub fn or_same_payload(self) -> Self {
        Self { joins_by_payload: true, ..self }
    }

    /// Adds what the agent says about it.
    pub fn claim(self, claim: Claim) -> Self {
        Self { claim, ..self }
    }
}
