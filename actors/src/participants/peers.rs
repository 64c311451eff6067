//! The peer registry, which gives each person's connection the id that its acts are recorded with.
//!
//! The registry owns an epoch, and each id belongs to one. Its successor begins a new epoch, so no
//! older id is accepted again.

use std::sync::{Arc, Weak};
use std::time::Duration;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::Mutex;

use super::faults::{Faults, Point};
use crate::entropy;
use crate::model::records::{Initiator, InitiatorKind};
use crate::model::{Code, Component, Name, PeerId, Refusal};
use crate::otp::{Address, Call, ChildSpec, Participant};

/// The way to the peer registry.
#[derive(Clone)]
pub struct Peers {
    address: Arc<Address<Bind>>,
    deadline: Duration,
}

/// The registry's word for one person. It travels with each of their commands, and is good for as
/// long as both their connection and the registry that gave it live.
#[derive(Clone)]
pub(crate) struct Peer {
    pub id: PeerId,
    label: Option<Name>,
    connection: Weak<()>,
    epoch: Weak<()>,
}

/// A person's connection, which outlives any one epoch. Its peer ends when it is dropped or closed.
pub struct PersonConnection {
    peers: Peers,
    label: Option<Name>,
    binding: Mutex<Binding>,
}

enum Binding {
    Unbound,
    Bound { peer: Peer, _alive: Arc<()> },
    Closed,
}

impl Peers {
    pub(crate) fn new(deadline: Duration) -> Self {
        Self { address: Arc::new(Address::new(Component::Peers)), deadline }
    }

    pub(crate) fn child(&self, faults: Faults) -> ChildSpec {
        ChildSpec::new(Participant::Peers, &self.address, move || Registry(faults.clone()))
    }

    pub(crate) fn close(&self) {
        self.address.close();
    }

    /// A new connection, with an embedder's word for its user.
    pub fn connect(&self, label: Option<Name>) -> PersonConnection {
        PersonConnection { peers: self.clone(), label, binding: Mutex::new(Binding::Unbound) }
    }
}

impl Peer {
    /// Who this is in a record, if they are still connected.
    pub fn initiator(&self) -> Option<Initiator> {
        self.is_live().then(|| Initiator {
            kind: InitiatorKind::HumanControl,
            control_peer_ref: Some(self.id),
            label: self.label.clone(),
        })
    }

    fn is_live(&self) -> bool {
        self.connection.strong_count() > 0 && self.epoch.strong_count() > 0
    }
}

impl PersonConnection {
    /// The id that its acts are recorded with, until the registry restarts.
    pub async fn id(&self) -> Result<PeerId, Refusal> {
        Ok(self.peer().await?.id)
    }

    /// Ends its peer, for good.
    pub async fn close(&self) {
        *self.binding.lock().await = Binding::Closed;
    }

    /// Its peer. After a restart of the registry, that is a new one.
    pub(crate) async fn peer(&self) -> Result<Peer, Refusal> {
        let mut binding = self.binding.lock().await;
        match &*binding {
            Binding::Bound { peer, .. } if peer.is_live() => return Ok(peer.clone()),
            Binding::Closed => {
                return Err(Refusal::new(Code::UnknownPeer, "this connection has been closed"));
            }
            Binding::Bound { .. } | Binding::Unbound => {}
        }
        let (Peers { address, deadline }, alive) = (&self.peers, Arc::new(()));
        let (label, connection) = (self.label.clone(), Arc::downgrade(&alive));
        let bind = address.call(*deadline, |call| Bind { label, connection, call });
        let peer = match Box::pin(bind).await {
            Ok(peer) => peer,
            // No peer outlasts the registry that gave it, so a dead one's work never landed.
            Err(failure) => return Err(failure.of_mutation(async { true }).await),
        };
        *binding = Binding::Bound { peer: peer.clone(), _alive: alive };
        Ok(peer)
    }
}

struct Bind {
    label: Option<Name>,
    connection: Weak<()>,
    call: Call<Peer>,
}

struct Registry(Faults);

struct Epoch {
    number: u64,
    alive: Arc<()>,
}

impl Actor for Registry {
    type Msg = Bind;
    type State = Epoch;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Bind>, (): ()) -> Result<Epoch, ActorProcessingErr> {
        Ok(Epoch { number: entropy() >> 32, alive: Arc::default() })
    }

    async fn handle(
        &self,
        _: ActorRef<Bind>,
        Bind { label, connection, call }: Bind,
        epoch: &mut Epoch,
    ) -> Result<(), ActorProcessingErr> {
        let Some(reply) = call.start() else { return Ok(()) };
        self.0.reach(Point::Binding).await?;
        let id = PeerId { epoch: epoch.number, random: entropy() };
        reply.send(Peer { id, label, connection, epoch: Arc::downgrade(&epoch.alive) });
        Ok(())
    }
}
