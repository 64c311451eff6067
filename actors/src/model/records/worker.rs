//! Records of a worker's life.

use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Confinement, Exit};

use super::{Initiator, Target};
use crate::model::{Digest, LocusRef, Name, WorkerRef};

/// One run of a worker's program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// The worker's name, which is its actor's.
    pub worker: Name,
    /// Names the agent. Each `run` mints one, and `restart` keeps it.
    pub worker_ref: WorkerRef,
    /// How often the name has been run, this time included.
    pub worker_generation: u64,
    /// An opaque name for the working directory.
    pub locus_ref: LocusRef,
    /// The payload that holds the command, the directory and the terms.
    pub command_hash: Digest,
    /// Whether it is confined.
    pub confined: bool,
    /// How far. Format 1 does not say, and what it calls confined is less than `basic`.
    #[serde(default)]
    pub confinement: Confinement,
    /// The agent's program, if stepin has given it hooks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_program: Option<AgentProgram>,
}

/// An agent's program, and how it was set up for a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentProgram {
    /// The name of its adapter, such as `claude-code`.
    pub name: Name,
    /// What is done about its tool calls.
    pub oversight: Oversight,
}

/// What is done about an agent's tool calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Oversight {
    /// They are recorded, and the program asks as its user has set it to.
    #[default]
    Record,
    /// They are recorded, and the program does not ask. Only crossing the boundary does.
    Auto,
    /// Each is an effect, which a person or a grant decides.
    Gate,
}

display_as_stored!(Oversight);

impl Launch {
    /// Whether each of its tool calls is to be decided.
    pub fn is_gated(&self) -> bool {
        self.agent_program.as_ref().is_some_and(|it| it.oversight == Oversight::Gate)
    }
    /// This run, as the target of an act.
    pub fn target(&self) -> Target {
        let Self { worker_ref, worker_generation, locus_ref, .. } = self.clone();
        Target { worker_ref, worker_generation, locus_ref }
    }
}

/// A person asked for a program to be run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkerStartAttempt {
    /// What is to run.
    #[serde(flatten)]
    pub launch: Launch,
    /// Who asked.
    pub initiator: Initiator,
}

/// An agent says which conversation it is in, so that a restart can continue that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    /// The worker's name.
    pub worker: Name,
    /// The generation of the run.
    pub worker_generation: u64,
    /// Its program's id for the conversation. It is null where a restart has left that behind.
    pub conversation: Option<Name>,
}

/// A run is over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkerEnded {
    /// The worker's name.
    pub worker: Name,
    /// The generation of the run that ended.
    pub worker_generation: u64,
    /// What is known of its end.
    pub end: End,
}

/// What is known of a run's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum End {
    /// The host saw the program end so.
    Exited(Exit),
    /// The host is gone, and told nobody what became of the program.
    Lost,
    /// The program never ran.
    NotStarted,
}

/// A person took an ended worker off the list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkerRemoved {
    /// The worker's name.
    pub worker: Name,
    /// The generation of its last run.
    pub worker_generation: u64,
    /// Who asked.
    pub initiator: Initiator,
}
