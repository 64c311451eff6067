//! Checking an effect, and making the payload that a person is shown of it.

use serde_json::json;
use stepin_host::protocol::{Destination, Pass};

use super::connection::Connection;
use super::http::Outgoing;
use super::kinds::{Exec, Http, Proposal};
use super::own::{OwnAct, Performer};
use super::resolution::Resolved;
use crate::model::approval::{Class, Payload, PayloadError, Subject, TEXT_VERSION};
use crate::model::records::{Decider, Executor};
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
    /// A confined worker's connections to one place.
    Connection(Connection),
}

/// What is carried out.
pub(super) enum Action {
    Command(Box<Resolved>),
    Open(Destination, Option<Pass>),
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
    pub asked: Option<Digest>,
    pub text_version: u32,
    pub standing: Option<Decider>,
    pub subject: Subject,
    pub unstored: Unstored,
    pub joins_by_payload: bool,
    pub tool_call: bool,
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
            Self::Command(_) | Self::Open(_, Some(_)) => Executor::Host,
            Self::Http(_) | Self::Open(_, None) => Executor::Runtime,
            Self::ByAgent => Executor::Agent,
            Self::ByEmbedder(..) => Executor::Embedder,
        }
    }
}

impl Ready {
    /// It parses, and so may take a while.
    pub(super) fn command(command: Resolved) -> Result<Self, Refusal> {
        let (asked, payload) =
            (Payload::from_value(command.asked())?, Payload::from_value(command.payload())?);
        let Exec { id, claim, .. } = command.exec.clone();
        let ready = Self::new(
            &id,
            &claim,
            &payload.at_version(TEXT_VERSION),
            Action::Command(command.into()),
        )?;
        Ok(Self { asked: Some(asked.hash()), ..ready })
    }

    pub(super) fn http(http: Http) -> Result<Self, Refusal> {
        let (id, claim) = (http.id.clone(), http.claim.clone());
        let outgoing = Outgoing::check(http)?;
        Self::new(
            &id,
            &claim,
            &Payload::from_value(outgoing.payload())?,
            Action::Http(outgoing.into()),
        )
    }

    /// With a `performer`, it is the embedder that carries it out.
    pub(super) fn proposal(
        proposal: Proposal,
        performer: Option<Performer>,
    ) -> Result<Self, Refusal> {
        let Proposal { id, claim, payload, joins_by_payload, tool_call } = proposal;
        let payload = Payload::parse(&payload.0)?;
        let action = performer
            .map_or(Action::ByAgent, |it| Action::ByEmbedder(it, payload.canonical().into()));
        Ok(Self { joins_by_payload, tool_call, ..Self::new(&id, &claim, &payload, action)? })
    }

    pub(super) fn connection(
        Connection { id, destination, standing, pass }: Connection,
    ) -> Result<Self, Refusal> {
        let payload = Payload::from_value(json!(destination))?.at_version(TEXT_VERSION);
        Ok(Self {
            standing,
            ..Self::new(&id, &Claim::default(), &payload, Action::Open(destination, pass))?
        })
    }

    fn new(id: &str, claim: &Claim, payload: &Payload, action: Action) -> Result<Self, Refusal> {
        let id = Name::new(id)?;
        let claim = (*claim != Claim::default()).then(|| json!(claim).to_string().into_bytes());
        if claim.as_ref().is_some_and(|claim| claim.len() > MAX_WORDS) {
            let message = format!("a summary and a reason are at most {} KiB", MAX_WORDS >> 10);
            return Err(Refusal::new(Code::InputTooLarge, message));
        }
        let (canonical, display_hash) = (payload.canonical().into(), payload.display_hash());
        Ok(Self {
            id,
            action,
            class: payload.class(),
            hash: payload.hash(),
            asked: None,
            text_version: payload.text_version(),
            standing: None,
            subject: payload.subject(),
            unstored: Unstored { canonical, display_hash, claim },
            joins_by_payload: false,
            tool_call: false,
        })
    }
}
