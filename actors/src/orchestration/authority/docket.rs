//! What seats and sentinels are shown, so that they can sign.

use crate::model::records::Mode;
use crate::model::state::{SigningContext, Statement};
use crate::model::{Code, EffectRef, Name, Refusal, Signature};
use crate::orchestration::{Context, RequestInfo, Shown};

impl Context {
    /// What a seat or sentinel signs against now, and the epoch that this sentinel's RED began.
    pub fn seal(&self, signer: &Name) -> Result<(SigningContext, Option<u64>), Refusal> {
        self.ledger.state(|state| {
            let red = state.authority.sentinels.get(signer).and_then(|sentinel| sentinel.red);
            Ok((SigningContext::of(state, state.authority.epoch)?, red))
        })
    }

    /// The pending requests, for a seat that has signed [`Statement::SeePending`].
    pub async fn docket(
        &self,
        seat: &Name,
        signature: &Signature,
    ) -> Result<Vec<RequestInfo>, Refusal> {
        self.check_seat(seat, signature)?;
        self.pending().await
    }

    /// One request that is waiting, for such a seat.
    pub async fn docket_entry(
        &self,
        seat: &Name,
        signature: &Signature,
        reference: EffectRef,
    ) -> Result<Shown, Refusal> {
        self.check_seat(seat, signature)?;
        if self.ledger.state(|state| state.effects.waiting_for(reference).is_none()) {
            return Err(Refusal::new(
                Code::ReferenceUnknown,
                format!("{reference} is not a request that is waiting"),
            ));
        }
        let mut shown = self.show(reference).await?;
        // A seat may be an agent, and is not shown who else has decided.
        shown.story.records.truncate(1);
        Ok(shown)
    }

    fn check_seat(&self, seat: &Name, signature: &Signature) -> Result<(), Refusal> {
        let (member, mode) = self
            .ledger
            .state(|state| (state.authority.seats.get(seat).cloned(), state.authority.mode));
        self.seal(seat)?.0.check(seat, member.as_ref(), Statement::SeePending, signature)?;
        let idle = || {
            Refusal::new(
                Code::VoteRefused,
                format!("the mode is {mode}, in which seats decide nothing"),
            )
        };
        (mode == Mode::Quorum).then_some(()).ok_or_else(idle)
    }
}
