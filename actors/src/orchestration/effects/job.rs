//! What an agent can ask for, and the payload that a person is shown of it.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use stepin_host::protocol::{Bytes, Program};

use super::http::Outgoing;
use crate::model::approval::{Class, Payload, Subject};
use crate::model::records::Executor;
use crate::model::{Code, Digest, Name, Refusal};
use crate::orchestration::workers::{inheriting, set_variable};

/// The most bytes of an agent's claim, or of a person's reason.
pub const MAX_WORDS: usize = 64 * 1024;
const HTTP_TIMEOUT: Duration = Duration::from_secs(60);

/// What an agent says about its request. It is shown apart from what is approved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// What it says the request does.
    pub summary: Option<String>,
    /// Why it wants to.
    pub reason: Option<String>,
}

/// A command, to be run among the worker's processes with no input.
///
/// Its arguments and directory are what is approved. Its environment is this process's, and is
/// neither shown nor stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Exec {
    id: String,
    claim: Claim,
    program: Program,
    timeout: Option<Duration>,
}

/// An HTTP request. It is never retried, and no redirect is followed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Http {
    id: String,
    claim: Claim,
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
    id: String,
    claim: Claim,
    payload: Bytes,
    joins_by_payload: bool,
}

impl Exec {
    /// A program and its arguments, under the agent's own id for this one run of it.
    pub fn new(id: impl ToString, argv: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self {
            id: id.to_string(),
            claim: Claim::default(),
            program: inheriting(argv),
            timeout: None,
        }
    }

    /// Sets the working directory.
    pub fn directory(mut self, directory: impl AsRef<Path>) -> Self {
        self.program.directory = self.program.directory.as_path().join(directory).into();
        self
    }

    /// Sets a variable.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        set_variable(&mut self.program, name, value);
        self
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
            timeout: HTTP_TIMEOUT,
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
        }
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

/// Any effect.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Job {
    /// A command.
    Exec(Exec),
    /// An HTTP request.
    Http(Http),
    /// One that the agent carries out.
    Request(Proposal),
}

/// What is carried out.
pub(super) enum Action {
    Command(Program, Option<Duration>),
    Http(Box<Outgoing>),
    Own,
}

/// A job that has been checked.
pub(super) struct Ready {
    pub id: Name,
    pub action: Action,
    pub class: Class,
    pub hash: Digest,
    pub subject: Subject,
    pub unstored: Unstored,
    pub joins_by_payload: bool,
}

/// The payloads that a new request stores.
pub(super) struct Unstored {
    pub canonical: Vec<u8>,
    pub display_hash: Digest,
    pub claim: Option<Vec<u8>>,
}

impl Action {
    pub fn executor(&self) -> Executor {
        match self {
            Self::Command(..) => Executor::Host,
            Self::Http(_) => Executor::Runtime,
            Self::Own => Executor::Agent,
        }
    }
}

impl Job {
    /// The command that asks for this.
    pub fn command(&self) -> &'static str {
        match self {
            Self::Exec(_) => "exec",
            Self::Http(_) => "http",
            Self::Request(_) => "request",
        }
    }

    pub(super) fn prepare(self) -> Result<Ready, Refusal> {
        let joins_by_payload =
            matches!(&self, Self::Request(proposal) if proposal.joins_by_payload);
        let (Self::Exec(Exec { id, claim, .. })
        | Self::Http(Http { id, claim, .. })
        | Self::Request(Proposal { id, claim, .. })) = &self;
        let id = Name::new(id)?;
        let claim = (*claim != Claim::default()).then(|| json!(claim).to_string().into_bytes());
        if claim.as_ref().is_some_and(|claim| claim.len() > MAX_WORDS) {
            return Err(Refusal::new(
                Code::InputTooLarge,
                format!("a summary and a reason are at most {} KiB", MAX_WORDS >> 10),
            ));
        }
        let (payload, action) = match self {
            Self::Exec(Exec { program, timeout, .. }) => (
                Payload::from_value(json!({ "argv": program.argv, "cwd": program.directory }))?,
                Action::Command(program, timeout),
            ),
            Self::Http(http) => {
                let outgoing = Outgoing::check(http)?;
                (Payload::from_value(outgoing.payload())?, Action::Http(Box::new(outgoing)))
            }
            Self::Request(proposal) => (Payload::parse(&proposal.payload.0)?, Action::Own),
        };
        Ok(Ready {
            id,
            action,
            class: payload.class(),
            hash: payload.hash(),
            subject: payload.subject(),
            unstored: Unstored {
                canonical: payload.canonical().into(),
                display_hash: payload.display_hash(),
                claim,
            },
            joins_by_payload,
        })
    }
}
