//! What a runtime and a host say to each other.
//!
//! A connection opens with a [`Hello`] and its [`Welcome`]. A runtime then sends [`Request`]s and
//! reads [`Report`]s. A viewer's side is in [`crate::viewer`].

mod values;

use serde::{Deserialize, Serialize};

pub use self::values::{Attachment, Bytes, Confinement, Exit, Program, Reach, Size};
use crate::viewer::ViewerOptions;

/// The version of this protocol. A runtime adopts hosts of any version up to its own.
pub const VERSION: u32 = 2;

/// The `seq` of an emergency act, which has no attempt and which nothing can have overtaken.
pub const UNRECORDED: u64 = 0;

/// The first message on a connection to a host.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Hello {
    /// Starts the program. Only a host that has none takes it.
    Start(Box<Start>),
    /// Attaches a runtime, in place of any earlier one.
    Runtime,
    /// Attaches a viewer, whose two descriptors follow.
    Viewer(ViewerOptions),
    /// Asks for the host's [`VERSION`], and nothing more. One of version 1 refuses it as invalid.
    Version,
}

/// What a new host is to run.
#[derive(Debug, Serialize, Deserialize)]
pub struct Start {
    /// The program.
    pub program: Program,
    /// The terminal's size, set before the program starts.
    pub size: Size,
    /// Leaves the first output unread for a moment, so that a viewer on its way gets all of it raw.
    pub await_viewer: bool,
    /// Where the program may write, if it is confined.
    pub confinement: Option<Confinement>,
}

/// A host's answer to a [`Hello`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Welcome {
    /// The program runs.
    Started,
    /// The runtime is attached.
    Attached(Attached),
    /// The viewer is attached, under this number.
    Viewing(u64),
    /// The host's [`VERSION`].
    Version(u32),
    /// The program could not be started, for this cause. The host has ended.
    NotStarted(String),
    /// The caller is not a person, or its hello cannot be taken. Nothing was done.
    Refused(String),
}

/// What a runtime learns when it attaches.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attached {
    /// The host's [`VERSION`].
    pub version: u32,
    /// The epochs that each act on this link must name.
    pub attachment: Attachment,
    /// The program's process.
    pub pid: u32,
    /// The process that the host runs in.
    pub host_pid: u32,
    /// Which processes a stop or freeze reaches.
    pub reach: Reach,
    /// The terminal at this moment.
    pub status: Status,
}

/// A terminal at one moment. None of it is ever stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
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
}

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
    /// Reads the [`Status`].
    Status,
    /// Reads the screen as text.
    Screen,
    /// Lets the command of this request send one more [`Reply::Output`]. It has no reply.
    More(u64),
    /// Closes one output of the command of the attempt at this `seq`, as a pipe's reader does by
    /// leaving. It has no reply. Since version 2.
    CloseOutput(u64, Stream),
    /// Closes every typing span. It has no reply.
    CloseSpans,
    /// Listens anew at this path, if nobody does. Since version 2.
    Listen(Bytes),
    /// Ends whatever an ended program left running, and keeps its screen.
    Clear,
    /// Ends whatever is left of the process tree, and then the host.
    Close,
}

/// Something done to a worker.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Act {
    /// Sets the terminal's size.
    Resize(Size),
    /// Types this text, as a span of its own.
    Send(Bytes),
    /// Opens a span for this viewer's keys. The reply comes when it closes.
    Span(u64),
    /// Sends TERM, waits, and sends KILL.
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
    },
}

/// A host's message to its runtime.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Report {
    /// Answers the request with this id.
    Reply(u64, Reply),
    /// The program ended, and its last output has been read.
    Exited(Exit),
    /// The host has begun, or ceased, to hold the processes stopped.
    Frozen(bool),
    /// The program rang the bell, under this title.
    Bell(String),
    /// The title or the bell flag has changed, and this is the status now. It comes at once, and
    /// then at most every 250 ms. Since version 2.
    Changed(Status),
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
    /// The socket is listened at.
    Listening,
    /// What was left running has been killed, as far as the host can bring that about. A host of
    /// version 1 says this even if nothing was left.
    Cleared,
    /// Nothing was left running, so nothing was killed.
    AlreadyClear,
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

/// One of a command's two outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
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
