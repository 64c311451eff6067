//! What seats and sentinels are shown, so that they can sign.

use std::sync::Arc;

use crate::model::records::Mode;
use crate::model::state::{SigningContext, Statement};
use crate::model::{Code, EffectRef, Name, Refusal, Signature};
use crate::participants::SharedLedger;
use crate::views::{RequestInfo, Requests, Shown};

/// Shows requests to the seats that prove themselves by a signature.
pub struct Seats {
    pub(crate) ledger: SharedLedger,
    pub(crate) requests: Arc<Requests>,
}

impl Seats {
    /// What a seat or sentinel signs against now, and the epoch that this sentinel's RED began.
    pub fn signing_context(&self, signer: &Name) -> Result<(SigningContext, Option<u64>), Refusal> {
        self.ledger.state(|state| {
            let red = state.authority.sentinels.get(signer).and_then(|sentinel| sentinel.red);
            Ok((SigningContext::of(state, state.authority.epoch)?, red))
        })
    }

    /// The pending requests, for a seat that has signed [`Statement::SeePending`].
    pub async fn pending(
        &self,
        seat: &Name,
        pass: &Signature,
    ) -> Result<Vec<RequestInfo>, Refusal> {
        self.check(seat, pass)?;
        self.requests.pending().await
    }

    /// One request that is waiting, for such a seat.
    pub async fn show(
        &self,
        seat: &Name,
        pass: &Signature,
        reference: EffectRef,
    ) -> Result<Shown, Refusal> {
        self.check(seat, pass)?;
        if self.ledger.state(|state| state.effects.waiting_for(reference).is_none()) {
            let message = format!("{reference} is not a request that is waiting");
            return Err(Refusal::new(Code::ReferenceUnknown, message));
        }
        let mut shown = self.requests.show(reference).await?;
        // A seat may be an agent, and is not shown who else has decided.
        shown.story.records.truncate(1);
        Ok(shown)
    }

    fn check(&self, seat: &Name, pass: &Signature) -> Result<(), Refusal> {
        let (member, mode) = self
            .ledger
            .state(|state| (state.authority.seats.get(seat).cloned(), state.authority.mode));
        self.signing_context(seat)?.0.check(seat, member.as_ref(), Statement::SeePending, pass)?;
        if mode != Mode::Quorum {
            let message = format!("the mode is {mode}, in which seats decide nothing");
            return Err(Refusal::new(Code::VoteRefused, message));
        }
        Ok(())
    }
}
