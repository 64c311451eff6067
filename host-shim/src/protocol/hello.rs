//! How a connection to a host opens.

use serde::{Deserialize, Serialize};

use super::cues::Cue;
use super::events::Status;
use super::network::Destination;
use super::policy::Policy;
use super::values::{Attachment, Bytes, Caller, Program, Scrollback};
use super::viewing::{ViewerOptions, Visit};
use crate::sys::size::Size;
use crate::sys::tree::Reach;

/// The version of this protocol. A runtime adopts hosts of any version up to its own.
pub const VERSION: u32 = 2;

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
    /// The same, for a visit. Since version 2.
    Visitor(ViewerOptions, Visit),
    /// Attaches a watcher, which gets a picture of the screen each time that it asks. Since
    /// version 2.
    Watcher,
    /// Asks for the host's [`VERSION`], and nothing more. One of version 1 refuses it as invalid.
    Version,
}

/// What a new host is to run.
#[derive(Debug, Serialize, Deserialize)]
pub struct Start {
    /// The program, with the person's whole environment.
    pub program: Program,
    /// The terminal's size, set before the program starts.
    pub size: Size,
    /// Leaves the first output unread for a moment, so that a viewer on its way gets all of it raw.
    pub await_viewer: bool,
    /// The program's boundary, if it is confined.
    pub policy: Option<Policy>,
    /// stepin's own files, which stay closed even to a command that runs outside that.
    pub private: Vec<Bytes>,
    /// What an agent's program has besides.
    pub agent: Option<ForAgent>,
    /// What it takes from the process that asked for it.
    #[serde(default)]
    pub caller: Caller,
    /// How many lines are kept once they have left its screen.
    #[serde(default)]
    pub scrollback: Scrollback,
}

/// What a host does for an agent's program.
#[derive(Debug, Serialize, Deserialize)]
pub struct ForAgent {
    /// What to look out for in its terminal.
    pub cues: Vec<Cue>,
    /// The variables that it has in place of the person's: each with another value, or with none.
    /// A command that runs outside gets none of these.
    pub variables: Vec<(Bytes, Option<Bytes>)>,
}

/// A host's answer to a [`Hello`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Welcome {
    /// The program runs.
    Started,
    /// The runtime is attached.
    Attached(Attached),
    /// The viewer or the watcher is attached, under this number.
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
    /// The places that connections wait to reach. Since version 2.
    #[serde(default)]
    pub wanted: Vec<Destination>,
    /// The person's `PATH` at the launch. Since version 2.
    #[serde(default)]
    pub search_path: Option<Bytes>,
}
