//! What a host tells its runtime: replies, and news that nobody asked for.

use serde::{Deserialize, Serialize};

use super::cues::CuesShown;
use super::network::Destination;
use super::values::{Bytes, Stream};
use crate::sys::exit::Exit;
use crate::sys::size::Size;
use crate::sys::tree::Reach;

/// A host's message to its runtime.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// Answers the request with this id.
    Reply(u64, Reply),
    /// The program ended, and its last output has been read.
    Exited(Exit),
    /// The host has begun, or ceased, to hold the processes stopped.
    Frozen(bool),
    /// The program rang the bell, under this title.
    Bell(String),
    /// The title, the bell flag or a cue has changed, and this is the status now. It comes at once, and
    /// then at most every 250 ms. Since version 2.
    Changed(Status),
    /// These are the places that connections now wait to reach. Since version 2.
    Wanted(Vec<Destination>),
}

/// A terminal at one moment. None of it is ever stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    /// The size, as the kernel has it.
    pub size: Size,
    /// The title that the program set. It is the agent's text.
    pub title: String,
    /// Whether the bell rang since a person last attached or typed.
    pub bell: bool,
    /// Seconds since the last output.
    pub idle_s: u64,
    /// Whether the host holds the processes stopped.
    pub frozen: bool,
    /// The attempts, by `seq`, whose commands it is running, for this runtime or an earlier one.
    pub commands: Vec<u64>,
    /// How the program ended, if it has.
    pub exit: Option<Exit>,
    /// Whether a confined process may still be running. Since version 2.
    #[serde(default)]
    pub enclosed: bool,
    /// The cues that its terminal shows. Since version 2.
    #[serde(default)]
    pub cues: CuesShown,
}

/// An answer to a request. `Working` and `Output` come before the last one.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reply {
    /// The act still goes on.
    Working,
    /// A command wrote this.
    Output(Stream, Bytes),
    /// The act did not happen.
    Refused(Refused),
    /// The kernel accepted this size.
    Resized(Size),
    /// A span closed.
    Typed(Typed),
    /// Signals were sent.
    Signalled {
        /// Whether every process was then seen in the state that was asked for.
        confirmed: bool,
        /// Which processes that means.
        reach: Reach,
    },
    /// A command ended.
    Executed(Executed),
    /// The terminal's status.
    Status(Status),
    /// The screen's text.
    Screen(String),
    /// Somebody listens at the path now.
    Listening,
    /// What was left running has been killed, as far as the host can bring that about. A host of
    /// version 1 says this even if nothing was left.
    Cleared,
    /// Nothing was left running, so nothing was killed.
    AlreadyClear,
    /// The connections to that place have been let through, or turned away.
    Decided,
    /// The protected paths that the worker can never have changed.
    Intact(Vec<Bytes>),
    /// The host is ending.
    Closed,
}

/// Why a host did nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Refused {
    /// The basis names epochs that are not this link's.
    AttachmentStale,
    /// A later act of the same sort has been performed.
    Superseded,
    /// The program has ended.
    Exited,
    /// The processes are frozen.
    Frozen,
    /// The size is outside [`Size::RANGE`].
    Degenerate,
    /// No such viewer may type.
    ViewerGone,
    /// The PTY took none of the input.
    InputBlocked,
    /// The kernel refused.
    Kernel,
}

/// All that a host tells of a span.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Typed {
    /// The bytes that the PTY took, rounded up to a multiple of 64.
    pub bytes_at_most: u64,
    /// Up to 8 names of programs that were in the foreground.
    pub foreground: Vec<String>,
    /// What kept the input from arriving whole, if anything did.
    pub shortfall: Option<Shortfall>,
}

/// How input fell short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shortfall {
    /// The PTY took only a part.
    Partial,
    /// A line was longer than the kernel keeps in canonical mode.
    LineTooLong,
}

/// How a command ended.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Executed {
    /// By itself, or by someone's signal.
    Ended(Exit),
    /// The host killed it at its timeout.
    TimedOut,
    /// It never began, for this cause.
    NotStarted(String),
}
