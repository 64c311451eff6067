//! The handlers of the [`Council`]'s requests.

use stepin_actors::model::commands::Green;

use crate::Refusal;
use crate::api::handles::Council;
use crate::api::request::Request;
use crate::api::requests::{
    CastVote, GetSigningContext, ListForSeat, ShowToSeat, SignalGreen, SignalRed,
};

impl Request for GetSigningContext {
    async fn handle(self, council: &Council) -> Result<Self::Reply, Refusal> {
        council.world.seats.signing_context(&self.signer)
    }
}

impl Request for ListForSeat {
    async fn handle(self, council: &Council) -> Result<Self::Reply, Refusal> {
        council.world.seats.pending(&self.seat, &self.pass).await
    }
}

impl Request for ShowToSeat {
    async fn handle(self, council: &Council) -> Result<Self::Reply, Refusal> {
        council.world.seats.show(&self.seat, &self.pass, self.reference).await
    }
}

impl Request for CastVote {
    async fn handle(self, council: &Council) -> Result<Self::Reply, Refusal> {
        council.world.coordinator.commit((self.vote, council.bearer.clone())).await
    }
}

impl Request for SignalRed {
    async fn handle(self, council: &Council) -> Result<Self::Reply, Refusal> {
        council.world.latches.red(self.red).await
    }
}

impl Request for SignalGreen {
    async fn handle(self, council: &Council) -> Result<Self::Reply, Refusal> {
        council.world.coordinator.commit(Green(self.green)).await
    }
}
