//! What a runtime asks of a host.

use serde::{Deserialize, Serialize};

use super::network::Destination;
use super::values::{Attachment, Bytes, Program, Stream};
use crate::sys::size::Size;

/// The `seq` of an emergency act, which has no attempt and which nothing can have overtaken.
pub const UNRECORDED: u64 = 0;

/// A runtime's message to its host.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    /// Matches the replies to this request, on this link alone.
    pub id: u64,
    /// What is asked.
    pub ask: Ask,
}

/// What a runtime can ask.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ask {
    /// Performs an act whose attempt is in the ledger.
    Act {
        /// The attempt's place in the ledger.
        seq: u64,
        /// The epochs that the attempt names.
        basis: Attachment,
        /// The act.
        act: Act,
    },
    /// Reads the [`Status`](super::Status).
    Status,
    /// Reads the screen as text.
    Screen,
    /// Reads the scrollback and the screen as text. Since version 2.
    History,
    /// Lets the command of this request send one more [`Output`](super::Reply::Output).
    /// It has no reply.
    More(u64),
    /// Closes one output of the command of the attempt at this `seq`, as a pipe's reader does by
    /// leaving. It has no reply. Since version 2.
    CloseOutput(u64, Stream),
    /// Closes every typing span. It has no reply.
    CloseSpans,
    /// Listens anew at this path, if nobody does. Since version 2.
    Listen(Bytes),
    /// Answers the connections that wait to reach this place with this reason. Since version 2.
    TurnAway(Destination, String),
    /// Covers again each protected path that has been replaced. Since version 2.
    Protect,
    /// Ends whatever an ended program left running, and keeps its screen.
    Clear,
    /// Ends whatever is left of the process tree, and then the host.
    Close,
}

impl Ask {
    /// Whether the host answers it.
    pub fn has_reply(&self) -> bool {
        !matches!(self, Self::More(_) | Self::CloseOutput(..) | Self::CloseSpans)
    }
}

/// Something done to a worker.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Act {
    /// Sets the terminal's size.
    Resize(Size),
    /// Types this text, as a span of its own.
    Send(Bytes),
    /// Types a text, lets the program take it in, and then presses Enter. Since version 2.
    Submit {
        /// The text.
        text: Bytes,
        /// Whether it comes as a paste, if the program takes those and the text holds no keys.
        as_paste: bool,
    },
    /// Opens a span for this viewer's keys. The reply comes when it closes.
    Span(u64),
    /// Sends TERM, or a hang-up first to a shell, waits, and sends KILL.
    Stop {
        /// How long to wait between the two.
        grace_ms: u64,
    },
    /// Stops every process.
    Freeze,
    /// Lets them go on.
    Thaw,
    /// Runs a command in the worker's tree, with no terminal.
    Execute {
        /// The command.
        program: Box<Program>,
        /// When to kill it.
        timeout_ms: Option<u64>,
        /// Whether it runs outside the boundary, with the person's environment. Since version 2.
        #[serde(default)]
        outside: bool,
    },
    /// Lets connections through to this place. Since version 2.
    Open(Destination, Pass),
}

/// The terms on which a place may be reached.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Pass {
    /// Whether it rests on the launch's terms, which no freeze takes back.
    pub outlasts_a_freeze: bool,
    /// Whether a person gave that very name, so that it may have a local address.
    pub may_be_local: bool,
}
