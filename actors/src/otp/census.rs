//! Who is in the tree, and how often each has been restarted.

use std::collections::BTreeMap;
use std::fmt;

use parking_lot::Mutex;
use ractor::{ActorCell, ActorStatus};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::model::Name;

/// A supervised actor.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Participant {
    /// The journal's one writer.
    Receipts,
    /// The registry of people's connections.
    Peers,
    /// The total order of decisions.
    Coordinator,
    /// The supervisor of the terminals.
    Terminals,
    /// The owner of this worker's link and status.
    Terminal(Name),
    /// The monitor of the brackets.
    Monitor,
    /// It looks at a terminal after a SHAPE whose outcome is unknown.
    Observer,
    /// It records each deadline as it passes.
    Expiry,
    /// It has the hosts hold each latch that stands.
    Latches,
    /// It resolves each start or removal of a worker whose record is in doubt.
    Lifecycle,
    /// It keeps each host reachable at its socket.
    Sockets,
    /// It asks for each host that a confined worker wants to reach.
    Connections,
    /// It freezes a worker whose protected paths have changed.
    Watch,
    /// It follows what each agent's program shows, and ends the calls that a run leaves open.
    Attestations,
    /// It keeps workers' sign-ins level with the person's.
    SignIns,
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
    /// The actor.
    pub participant: Participant,
    /// How often it has been started again.
    pub restarts: u64,
    /// Whether it is running at this moment.
    pub running: bool,
}

/// The supervisors' shared record of their children.
#[derive(Default)]
pub struct Census(Mutex<BTreeMap<Participant, Entry>>);

#[derive(Clone)]
struct Entry {
    cell: ActorCell,
    restarts: u64,
    /// Cancelled once the actor's state has been dropped.
    gone: CancellationToken,
}

impl Census {
    /// Every participant, parents before children.
    pub fn all(&self) -> Vec<ParticipantStatus> {
        let status = |(participant, Entry { cell, restarts, .. }): (&Participant, &Entry)| {
            ParticipantStatus {
                participant: participant.clone(),
                restarts: *restarts,
                running: cell.get_status() <= ActorStatus::Running,
            }
        };
        self.0.lock().iter().map(status).collect()
    }

    /// Kills a participant, and waits until all that it held is gone. Says whether there was one.
    pub async fn kill(&self, participant: &Participant) -> bool {
        let Some(entry) = self.0.lock().get(participant).cloned() else { return false };
        entry.cell.kill();
        entry.gone.cancelled().await;
        true
    }

    /// Ready once the actor that was last started as this participant is gone.
    pub(super) async fn gone(&self, participant: &Participant) {
        let last = self.0.lock().get(participant).cloned();
        if let Some(last) = last {
            last.gone.cancelled().await;
        }
    }

    pub(super) fn started(
        &self,
        participant: &Participant,
        cell: ActorCell,
        gone: CancellationToken,
    ) {
        let mut all = self.0.lock();
        let restarts = all.get(participant).map_or(0, |entry| entry.restarts + 1);
        all.insert(participant.clone(), Entry { cell, restarts, gone });
    }

    pub(super) fn removed(&self, participant: &Participant) {
        self.0.lock().remove(participant);
    }
}
