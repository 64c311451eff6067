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
}

impl Launch {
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
