//! A person's connection, which outlives any one epoch of the peer registry.

use std::sync::Arc;

use tokio::sync::Mutex;

use super::Context;
use crate::model::{Code, Name, PeerId, Refusal};
use crate::participants::peers::{Bind, Binding};

/// A person's connection. Its peer ends when it is dropped or closed.
pub struct Connection {
    context: Arc<Context>,
    label: Option<Name>,
    link: Mutex<Link>,
}

enum Link {
    Unbound,
    Bound(Binding),
    Closed,
}

impl Connection {
    /// A connection, with an embedder's word for its user.
    pub fn new(context: Arc<Context>, label: Option<Name>) -> Self {
        Self { context, label, link: Mutex::new(Link::Unbound) }
    }

    /// Its peer. After a restart of the registry, that is a new one.
    pub async fn peer(&self) -> Result<PeerId, Refusal> {
        let mut link = self.link.lock().await;
        match &*link {
            Link::Bound(binding) if binding.is_live() => return Ok(binding.peer),
            Link::Closed => {
                return Err(Refusal::new(Code::UnknownPeer, "this connection has been closed"));
            }
            Link::Bound(_) | Link::Unbound => {}
        }
        let Context { peers, deadlines, .. } = &*self.context;
        let binding =
            match peers.call(deadlines.participant, |call| Bind(self.label.clone(), call)).await {
                Ok(binding) => binding,
                // A binding lives in the registry's memory, so none outlasts its death.
                Err(failure) => return Err(failure.of_mutation(async { true }).await),
            };
        let peer = binding.peer;
        *link = Link::Bound(binding);
        Ok(peer)
    }

    /// Ends its peer, for good.
    pub async fn close(&self) {
        *self.link.lock().await = Link::Closed;
    }
}
