//! What a terminal publishes of its worker.

use std::sync::Arc;

use jiff::Timestamp;
use stepin_host::protocol::{
    Attached, Bytes, Confinement, CuesShown, Destination, HostPattern, Size,
};

use crate::model::TerminalFacts;
use crate::model::activity::{Doing, Need};
use crate::model::records::{End, Launch};

/// One run of a worker, as its terminal last saw it.
#[derive(Clone)]
pub(crate) struct HostStatus {
    pub launch: Arc<Launch>,
    /// Where it was started, so that no list needs the payload that says.
    pub directory: Arc<Bytes>,
    /// What the host last said of itself. It stays when the link ends.
    pub host: Option<Attached>,
    pub linked: bool,
    /// Whether the host is known to have ended. One outlives its program.
    pub gone: bool,
    /// How the run ended, as soon as that is seen.
    pub end: Option<End>,
    /// The same, once the ledger has been offered it. Whoever hears of this can restart the worker.
    pub offered_end: Option<End>,
    /// Whether the ledger has been offered all that the terminal has seen.
    pub offered: bool,
    /// How often the program has been heard to ring, and its title the last time.
    pub bells: (u64, String),
    /// What its agent's program has said, once that has been looked up.
    pub agent: Option<AgentStatus>,
}

/// What is known of a run's agent program.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct AgentStatus {
    /// What it is doing, and since when.
    pub reading: Option<(Doing, Timestamp)>,
    /// How many prompts it has had.
    pub turns: u64,
    /// Whether it waits for a tool.
    pub is_in_call: bool,
    /// The hosts that are kept from it until its gate has checked in.
    pub held: Vec<HostPattern>,
}

impl HostStatus {
    /// Of a run that no terminal has seen yet. The ledger may have its `end`.
    pub(super) fn new(launch: Arc<Launch>, directory: Bytes, end: Option<End>) -> Self {
        Self {
            launch,
            directory: Arc::new(directory),
            host: None,
            linked: false,
            gone: false,
            end,
            offered_end: end,
            offered: false,
            bells: Default::default(),
            agent: None,
        }
    }

    /// What a decision may rest on, which is nothing while there is no link.
    pub fn facts(&self) -> Option<TerminalFacts> {
        let host = self.host.as_ref().filter(|_| self.linked)?;
        Some(TerminalFacts {
            generation: self.launch.worker_generation,
            attachment: host.attachment.clone(),
            exited: self.end.is_some(),
            frozen: host.status.frozen,
            commands: host.status.commands.clone(),
            at_prompt: self.doing().is_some_and(|doing| {
                doing != Doing::Working || self.agent.as_ref().is_some_and(|it| !it.is_in_call)
            }),
        })
    }

    /// What its agent's program is doing, if that says.
    pub fn doing(&self) -> Option<Doing> {
        match self.agent.as_ref()?.reading.map(|(doing, _)| doing) {
            // Programs greet their model service as they start, and go on if it is silent.
            None | Some(Doing::Working) if self.is_held_back() => Some(Doing::Waiting(Need::Hook)),
            doing => doing,
        }
    }

    /// Whether any connection waits for its gate to check in.
    pub fn is_held_back(&self) -> bool {
        self.wanted().iter().any(|destination| self.holds_back(destination))
    }

    /// Whether a connection must wait because the run is gated, and no gate has checked in.
    pub fn holds_back(&self, destination: &Destination) -> bool {
        let is_held = |agent: &AgentStatus| agent.held.iter().any(|host| host.allows(destination));
        self.launch.is_gated() && self.agent.as_ref().is_none_or(is_held)
    }

    /// Whether the host holds the processes still.
    pub fn is_held(&self) -> bool {
        self.host.as_ref().is_some_and(|host| host.status.frozen)
    }

    /// The places that the worker's connections wait to reach.
    pub fn wanted(&self) -> &[Destination] {
        self.host.as_ref().map_or(&[], |host| &host.wanted)
    }

    /// Whether a confined process of this run may still be running.
    pub fn may_be_enclosed(&self) -> bool {
        let is_unheard = !self.gone && self.launch.confinement != Confinement::None;
        self.host.as_ref().map_or(is_unheard, |host| host.status.enclosed)
    }

    pub fn cues(&self) -> Option<CuesShown> {
        self.host.as_ref().map(|host| host.status.cues)
    }

    pub fn size(&self) -> Option<Size> {
        self.host.as_ref().map(|host| host.status.size)
    }

    /// The version of the protocol that the host speaks.
    pub fn version(&self) -> Option<u32> {
        self.host.as_ref().map(|host| host.version)
    }
}
