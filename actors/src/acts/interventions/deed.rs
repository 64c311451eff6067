//! What a person does, as the ledger records it and as a host is told it.

use stepin_host::protocol::{Act, Bytes, Size};

use crate::model::activity::Doing;
use crate::model::records::{Intervention, Request};
use crate::participants::Deadlines;

/// The most text that one DRIVE can send.
pub const MAX_TEXT: usize = 8 << 20;

/// What a person does to one worker.
#[derive(Clone, Debug)]
pub enum Deed {
    /// Resizes the terminal.
    Shape(Size),
    /// Types a text.
    Send(Bytes),
    /// Types a text and Enter, in such a way that an agent's program takes it as a prompt.
    Submit(Bytes),
    /// Lets the viewer with this number type, until it pauses.
    Span(u64),
    /// Ends the processes.
    Stop,
}

impl Deed {
    pub(super) fn for_host(self, deadlines: &Deadlines, doing: Option<Doing>) -> Act {
        match self {
            Self::Shape(size) => Act::Resize(size),
            Self::Send(text) => Act::Send(text),
            Self::Submit(text) => match doing {
                Some(doing) => Act::Submit { text, as_paste: doing.takes_a_prompt() },
                None => Act::Send(Bytes([&*text.0, b"\r"].concat())),
            },
            Self::Span(viewer) => Act::Span(viewer),
            Self::Stop => Act::Stop { grace_ms: deadlines.grace().as_millis() as u64 },
        }
    }

    pub(super) fn recorded_as(&self) -> (Intervention, Request) {
        match self {
            Self::Shape(size) => (Intervention::Shape, (*size).into()),
            Self::Send(_) | Self::Submit(_) | Self::Span(_) => {
                (Intervention::Drive, Request::default())
            }
            Self::Stop => (Intervention::Stop, Request::default()),
        }
    }
}
