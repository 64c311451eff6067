//! A seat votes on a request.

use serde::{Deserialize, Serialize};

use super::effect_status::waiting;
use crate::model::records::{Body, EffectVote, Mode, Stance};
use crate::model::state::{Effect, SigningContext, Statement};
use crate::model::{
    Code, Command, Decision, EffectRef, Facts, Key, Name, Refusal, Signature, State,
};

/// A seat's signed vote.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vote {
    /// The request.
    pub reference: EffectRef,
    /// The seat.
    pub seat: Name,
    /// Whether the seat approves, dissents or abstains.
    pub verdict: Stance,
    /// Over [`Statement::Vote`], in the current epoch.
    pub signature: Signature,
}

/// A vote, and the agent that handed it in, if one did.
impl Command for (Vote, Option<Name>) {
    type Answer = ();

    fn recall(&self) -> Vec<Key> {
        vec![Key::Ref(self.0.reference.into())]
    }

    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<()>, Refusal> {
        let ((vote, bearer), authority_epoch) = (self, state.authority.epoch);
        let effect = waiting(vote.reference, state, facts)?;
        vote.check(effect, state)?;
        let of = effect.request.of.clone();
        let Vote { seat, verdict, signature, .. } = vote;
        if state.authority.mode != Mode::Quorum {
            return Err(Refusal::new(
                Code::VoteRefused,
                format!("the mode is {}, in which seats decide nothing", state.authority.mode),
            ));
        } else if verdict == Stance::Approve && bearer.as_ref() == Some(&of.actor) {
            return Err(Refusal::new(Code::VoteRefused, "the requester may hold no seat"));
        }
        let adds_nothing = match verdict {
            Stance::Approve => effect.approvals.get(&seat) == Some(&authority_epoch),
            Stance::Dissent | Stance::Abstain => {
                effect.objections.contains(&(seat.clone(), verdict))
            }
        };
        Decision::new(
            (!adds_nothing).then_some(Body::EffectVote(EffectVote {
                of,
                seat,
                verdict,
                authority_epoch,
                signature,
            })),
            (),
        )
    }
}

impl Vote {
    pub(in crate::model) fn check(&self, effect: &Effect, state: &State) -> Result<(), Refusal> {
        let statement = Statement::Vote(self.reference, effect.request.display_hash, self.verdict);
        SigningContext::of(state, state.authority.epoch)?.check(
            &self.seat,
            state.authority.seats.get(&self.seat),
            statement,
            &self.signature,
        )
    }
}
