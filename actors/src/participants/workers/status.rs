//! What a terminal publishes of its worker.

use std::sync::Arc;

use stepin_host::protocol::{Attached, Confinement, Destination, Size};

use crate::model::TerminalFacts;
use crate::model::records::{End, Launch};

/// One run of a worker, as its terminal last saw it.
#[derive(Clone)]
pub(crate) struct HostStatus {
    pub launch: Arc<Launch>,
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
}

impl HostStatus {
    /// Of a run that no terminal has seen yet. The ledger may have its `end`.
    pub(super) fn new(launch: Arc<Launch>, end: Option<End>) -> Self {
        Self {
            launch,
            host: None,
            linked: false,
            gone: false,
            end,
            offered_end: end,
            offered: false,
            bells: Default::default(),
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
        })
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

    pub fn size(&self) -> Option<Size> {
        self.host.as_ref().map(|host| host.status.size)
    }

    /// The version of the protocol that the host speaks.
    pub fn version(&self) -> Option<u32> {
        self.host.as_ref().map(|host| host.version)
    }
}
