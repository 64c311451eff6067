//! Checking an effect, and making the payload that a person is shown of it.

use std::time::Duration;

use serde_json::json;
use stepin_host::protocol::Program;

use super::http::Outgoing;
use super::kinds::{Exec, Http, Proposal};
use super::own::{OwnAct, Performer};
use crate::model::approval::{Class, Payload, PayloadError, Subject};
use crate::model::records::Executor;
use crate::model::{Code, Digest, Name, Refusal};
use crate::views::{Claim, MAX_WORDS};

/// An effect of any kind.
pub enum AnyEffect {
    /// A command.
    Exec(Exec),
    /// An HTTP request.
    Http(Http),
    /// One that the agent carries out, and reports.
    Proposal(Proposal),
    /// One that the embedder's code carries out.
    Own(OwnAct),
}

/// What is carried out.
pub(super) enum Action {
    Command(Program, Option<Duration>),
    Http(Box<Outgoing>),
    ByAgent,
    /// With the payload's canonical bytes.
    ByEmbedder(Performer, Vec<u8>),
}

/// An effect that has been checked.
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

impl From<PayloadError> for Refusal {
    fn from(error: PayloadError) -> Self {
        let is_large = error == PayloadError::TooLarge;
        Self::new(
            if is_large { Code::InputTooLarge } else { Code::PayloadInvalid },
            error.to_string(),
        )
    }
}

impl Action {
    pub fn executor(&self) -> Executor {
        match self {
            Self::Command(..) => Executor::Host,
            Self::Http(_) => Executor::Runtime,
            Self::ByAgent => Executor::Agent,
            Self::ByEmbedder(..) => Executor::Embedder,
        }
    }
}

impl AnyEffect {
    /// It parses, and so may take a while.
    pub(super) fn check(self) -> Result<Ready, Refusal> {
        let joins_by_payload = matches!(&self, Self::Proposal(it) if it.joins_by_payload);
        let (Self::Exec(Exec { id, claim, .. })
        | Self::Http(Http { id, claim, .. })
        | Self::Proposal(Proposal { id, claim, .. })
        | Self::Own(OwnAct { proposal: Proposal { id, claim, .. }, .. })) = &self;
        let id = Name::new(id)?;
        let claim = (*claim != Claim::default()).then(|| json!(claim).to_string().into_bytes());
        if claim.as_ref().is_some_and(|claim| claim.len() > MAX_WORDS) {
            let message = format!("a summary and a reason are at most {} KiB", MAX_WORDS >> 10);
            return Err(Refusal::new(Code::InputTooLarge, message));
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
            Self::Proposal(proposal) => (Payload::parse(&proposal.payload.0)?, Action::ByAgent),
            Self::Own(OwnAct { proposal, performer }) => {
                let payload = Payload::parse(&proposal.payload.0)?;
                let action = Action::ByEmbedder(performer, payload.canonical().into());
                (payload, action)
            }
        };
        let unstored = Unstored {
            canonical: payload.canonical().into(),
            display_hash: payload.display_hash(),
            claim,
        };
        let (class, hash, subject) = (payload.class(), payload.hash(), payload.subject());
        Ok(Ready { id, action, class, hash, subject, unstored, joins_by_payload })
    }
}
