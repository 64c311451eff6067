//! Three of exactly four seats, from at least three failure domains.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Authority, Seal, Statement};
use crate::model::effects::{Effect, waiting};
use crate::model::records::{Body, Decider, EffectVote, Mode, Stance};
use crate::model::{Code, Command, Decision, Facts, Key, Name, Ref, Refusal, Signature, State};

const SEATS: usize = 4;
const NEEDED: usize = 3;

impl Authority {
    /// The quorum that approves an uncontested request, if there is one.
    pub(super) fn quorum_for(&self, effect: &Effect) -> Option<Decider> {
        let approves = |name: &Name| effect.approvals.get(name) == Some(&self.epoch);
        let approving = || self.seats.iter().filter(|(name, _)| approves(name));
        let domains: BTreeSet<_> = approving().map(|(_, seat)| &seat.domain).collect();
        let sits = self.mode == Mode::Quorum
            && self.seats.len() == SEATS
            && !self.is_seated(&effect.request.of.actor);
        (sits && domains.len() >= NEEDED)
            .then(|| Decider::Quorum { seats: approving().map(|(name, _)| name.clone()).collect() })
    }

    fn is_seated(&self, actor: &Name) -> bool {
        self.seats.iter().any(|(name, seat)| name == actor || seat.holder.as_ref() == Some(actor))
    }
}

/// A seat's signed vote.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vote {
    /// The request.
    pub reference: Ref,
    /// The seat.
    pub seat: Name,
    /// What it says.
    pub verdict: Stance,
    /// Over [`Statement::Vote`], in the current epoch.
    pub signature: Signature,
}

/// A vote, and the agent that handed it in, if one did.
impl Command for (Vote, Option<Name>) {
    type Answer = ();

    fn recall(&self) -> Vec<Key> {
        vec![Key::Ref(self.0.reference)]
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
        Seal::of(state, state.authority.epoch)?.check(
            &self.seat,
            state.authority.seats.get(&self.seat),
            statement,
            &self.signature,
        )
    }
}
