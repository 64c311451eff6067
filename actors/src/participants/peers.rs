//! The peer registry: which people are connected.
//!
//! The actor owns a table that others may read, and that dies with it. Its successor begins a new
//! epoch, so no older id resolves again.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;
use ractor::{Actor, ActorProcessingErr, ActorRef};

use crate::entropy;
use crate::model::records::{Initiator, InitiatorKind};
use crate::model::{Code, Name, PeerId, Refusal};
use crate::orchestration::{Context, Point};
use crate::otp::Call;

/// The live peers, each with its embedder's label.
#[derive(Default)]
pub(crate) struct PeerTable(RwLock<HashMap<PeerId, Option<Name>>>);

impl PeerTable {
    pub fn resolve(&self, peer: PeerId) -> Result<Initiator, Refusal> {
        let label = self.0.read().get(&peer).cloned().ok_or(Code::UnknownPeer)?;
        Ok(Initiator { kind: InitiatorKind::HumanControl, control_peer_ref: Some(peer), label })
    }
}

/// One binding. Dropping it ends the peer.
pub(crate) struct Binding {
    pub peer: PeerId,
    table: Arc<PeerTable>,
}

impl Binding {
    pub fn is_live(&self) -> bool {
        self.table.0.read().contains_key(&self.peer)
    }
}

impl Drop for Binding {
    fn drop(&mut self) {
        self.table.0.write().remove(&self.peer);
    }
}

pub(crate) struct Bind(pub Option<Name>, pub Call<Binding>);

pub(crate) struct Peers(pub Arc<Context>);

pub(crate) struct Epoch(u64, Arc<PeerTable>);

impl Drop for Epoch {
    fn drop(&mut self) {
        self.1.0.write().clear();
    }
}

impl Actor for Peers {
    type Msg = Bind;
    type State = Epoch;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Bind>, (): ()) -> Result<Epoch, ActorProcessingErr> {
        Ok(Epoch(entropy() >> 32, self.0.peer_table.clone()))
    }

    async fn handle(
        &self,
        _: ActorRef<Bind>,
        Bind(label, call): Bind,
        Epoch(epoch, table): &mut Epoch,
    ) -> Result<(), ActorProcessingErr> {
        let Some(reply) = call.start() else { return Ok(()) };
        self.0.reach(Point::Binding).await?;
        let peer = PeerId { epoch: *epoch, random: entropy() };
        table.0.write().insert(peer, label);
        reply.send(Binding { peer, table: table.clone() });
        Ok(())
    }
}
