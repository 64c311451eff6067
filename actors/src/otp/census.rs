//! Who is in the tree, and how often each has been restarted.

use std::collections::BTreeMap;
use std::fmt;

use parking_lot::Mutex;
use ractor::{ActorCell, ActorStatus};
use serde::{Deserialize, Serialize};

use crate::model::Name;

/// A supervised actor.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Participant {
    /// The journal's one writer.
    Receipts,
    /// The registry of people's connections.
    Peers,
    /// The total order of decisions.
    Coordinator,
    /// The supervisor of the terminals.
    Terminals,
    /// This worker's link to its host.
    Terminal(Name),
}

impl fmt::Display for Participant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Terminal(worker) => f.pad(&format!("terminal {worker}")),
            other => other.serialize(f),
        }
    }
}

/// One line of the tree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ParticipantStatus {
    /// Who.
    pub participant: Participant,
    /// How often it has been started again.
    pub restarts: u64,
    /// Whether it is running at this moment.
    pub running: bool,
}

/// The supervisors' shared record of their children.
#[derive(Default)]
pub struct Census(Mutex<BTreeMap<Participant, (ActorCell, u64)>>);

impl Census {
    /// Every participant, parents before children.
    pub fn all(&self) -> Vec<ParticipantStatus> {
        let status = |(participant, (cell, restarts)): (&Participant, &(ActorCell, u64))| {
            ParticipantStatus {
                participant: participant.clone(),
                restarts: *restarts,
                running: cell.get_status() <= ActorStatus::Running,
            }
        };
        self.0.lock().iter().map(status).collect()
    }

    /// The actor that is, or last was, this participant.
    pub fn cell(&self, participant: &Participant) -> Option<ActorCell> {
        Some(self.0.lock().get(participant)?.0.clone())
    }

    pub(super) fn started(&self, participant: &Participant, cell: ActorCell) {
        let mut all = self.0.lock();
        let restarts = all.get(participant).map_or(0, |(_, restarts)| restarts + 1);
        all.insert(participant.clone(), (cell, restarts));
    }

    pub(super) fn removed(&self, participant: &Participant) {
        self.0.lock().remove(participant);
    }
}
