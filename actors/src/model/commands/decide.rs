//! A person approves or denies a request.

use super::effect_status::waiting;
use crate::model::records::{Body, EffectDecision, Ruling};
use crate::model::state::Stage;
use crate::model::{
    Code, Command, Decision, Digest, EffectRef, Facts, Key, PeerId, Refusal, State,
};

/// The fewest digits of a display hash that an approval may give.
const SHORTEST_HASH: usize = 8;

/// Approves exactly the text with this hash.
#[derive(Debug)]
pub struct Approve {
    /// The connection of the person who asks.
    pub peer: PeerId,
    /// The request.
    pub reference: EffectRef,
    /// Its display hash, or at least the first 8 digits.
    pub hash: String,
}

impl Command for Approve {
    type Answer = ();

    fn recall(&self) -> Vec<Key> {
        vec![Key::Ref(self.reference.into())]
    }

    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<()>, Refusal> {
        let person = facts.person(self.peer)?;
        let effect = waiting(self.reference, state, facts)?;
        let of = effect.request.of.clone();
        let display_hash = effect.request.display_hash;
        if self.hash.len() < SHORTEST_HASH
            || !display_hash.to_string().starts_with(&self.hash.to_ascii_lowercase())
        {
            let message = format!(
                "that is not the display hash of {}, or at least its first {SHORTEST_HASH} digits",
                self.reference
            );
            return Err(Refusal::new(Code::DisplayHashMismatch, message));
        }
        let approval = EffectDecision {
            of,
            decision: Ruling::Approved,
            decided_by: person.into(),
            display_hash,
            reason_hash: None,
        };
        Decision::new(
            (effect.stage == Stage::Pending).then_some(Body::EffectDecision(approval)),
            (),
        )
    }
}

/// Denies a request, also one that is approved and unspent.
#[derive(Debug)]
pub struct Deny {
    /// The connection of the person who asks.
    pub peer: PeerId,
    /// The request.
    pub reference: EffectRef,
    /// The payload that holds the reason.
    pub reason_hash: Option<Digest>,
}

impl Command for Deny {
    type Answer = ();

    fn recall(&self) -> Vec<Key> {
        vec![Key::Ref(self.reference.into())]
    }

    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<()>, Refusal> {
        let person = facts.person(self.peer)?;
        let request = &waiting(self.reference, state, facts)?.request;
        let of = request.of.clone();
        let display_hash = request.display_hash;
        let reason_hash = self.reason_hash;
        let denial = EffectDecision {
            of,
            decision: Ruling::Denied,
            decided_by: person.into(),
            display_hash,
            reason_hash,
        };
        Decision::new([Body::EffectDecision(denial)], ())
    }
}
