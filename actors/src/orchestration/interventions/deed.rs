//! What a person does, and to which run of a worker.

use serde::{Deserialize, Serialize};
use stepin_host::protocol::{self as wire, Bytes, Size};

use crate::model::records::{Intervention, Request};
use crate::orchestration::Context;

/// The run of a worker that a caller means to act on.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Aim {
    pub(super) worker: String,
    pub(super) generation: u64,
    pub(super) id: Option<String>,
}

impl Aim {
    /// This worker, as long as it is still in this generation.
    pub fn new(worker: impl ToString, generation: u64) -> Self {
        Self { worker: worker.to_string(), generation, id: None }
    }

    /// Gives the act an id. Once it has an attempt, a repeat of the id gets the recorded state and
    /// executes nothing, so a caller who lost the reply can safely ask again.
    pub fn with_id(self, id: impl ToString) -> Self {
        Self { id: Some(id.to_string()), ..self }
    }
}

/// What a person does.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deed {
    /// Resizes the terminal.
    Shape(Size),
    /// Types a text.
    Send(Bytes),
    /// Lets the viewer with this number type, until it pauses.
    Span(u64),
    /// Ends the processes.
    Stop,
}

impl Deed {
    /// The command that does this.
    pub fn command(&self) -> &'static str {
        match self {
            Self::Shape(_) => "resize",
            Self::Send(_) | Self::Span(_) => "send",
            Self::Stop => "stop",
        }
    }

    pub(super) fn recorded_as(&self) -> (Intervention, Request) {
        match self {
            Self::Shape(size) => (Intervention::Shape, (*size).into()),
            Self::Send(_) | Self::Span(_) => (Intervention::Drive, Request::default()),
            Self::Stop => (Intervention::Stop, Request::default()),
        }
    }

    pub(super) fn for_host(self, context: &Context) -> wire::Act {
        match self {
            Self::Shape(size) => wire::Act::Resize(size),
            Self::Send(text) => wire::Act::Send(text),
            Self::Span(viewer) => wire::Act::Span(viewer),
            Self::Stop => {
                wire::Act::Stop { grace_ms: context.deadlines.grace().as_millis() as u64 }
            }
        }
    }
}
