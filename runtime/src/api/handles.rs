//! The four handles. Their types keep a person, an agent and a reader apart.

use std::ops::Deref;
use std::sync::Arc;

use stepin_actors::model::AgentId;
use stepin_actors::participants::PersonConnection;
use stepin_actors::world::Services;
use tokio::sync::mpsc;

use crate::{Name, Progress, WorkerRef};

/// Reads a world, and can write an export of it. It adds no record, and sees only what is durable.
#[derive(Clone)]
pub struct Reader {
    pub(crate) world: Arc<Services>,
}

/// One person's connection. Clones share it, and it is also a [`Reader`].
///
/// An act gives an [`Answer`](crate::Answer) if it reached the ledger, and otherwise a
/// [`Refusal`](crate::Refusal), with nothing sent. Dropping its future does not cancel it. The
/// handle stays usable whatever crashes.
#[derive(Clone)]
pub struct Person {
    reader: Reader,
    pub(super) connection: Arc<PersonConnection>,
}

/// One agent's handle. It reaches nothing of any other agent's, and nothing that is a person's.
///
/// Each effect has an id of the agent's choosing, and runs at most once under it. Asking again is
/// always safe: it joins the wait, or gets the saved result, or is told why not.
///
/// Each call is that of the agent which has the handle's name when the call begins.
#[derive(Clone)]
pub struct Agent {
    pub(super) world: Arc<Services>,
    pub(super) name: Name,
    /// The one worker that it stands for, if it is not whichever has the name.
    pub(super) worker_ref: Option<WorkerRef>,
    pub(super) progress: Option<mpsc::Sender<Progress>>,
}

/// Where a [`Signer`](crate::Signer)'s statements are handed in. It can do nothing without one, so
/// anyone may have it.
#[derive(Clone)]
pub struct Council {
    pub(super) world: Arc<Services>,
    /// The agent that holds this handle, if one does.
    pub(super) bearer: Option<Name>,
}

impl Person {
    pub(crate) fn new(world: Arc<Services>, label: Option<Name>) -> Self {
        Self { connection: Arc::new(world.peers.connect(label)), reader: Reader { world } }
    }
}

impl Deref for Person {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

impl Agent {
    /// The agent's name.
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// A handle whose effects tell `progress` how they go, and send it all their output. An effect
    /// waits for room there, as it would for a pipe.
    #[must_use]
    pub fn watched(&self, progress: mpsc::Sender<Progress>) -> Self {
        Self { progress: Some(progress), ..self.clone() }
    }

    /// The handle for a seat or sentinel that this agent holds the key of.
    pub fn council(&self) -> Council {
        Council { world: self.world.clone(), bearer: Some(self.name.clone()) }
    }

    pub(super) fn id(&self) -> AgentId {
        match &self.worker_ref {
            None => self.world.workers.agent_named(&self.name),
            worker_ref => AgentId { name: self.name.clone(), worker_ref: worker_ref.clone() },
        }
    }
}
