//! A person approves or denies a request.

use super::{Effect, Stage};
use crate::model::records::{Body, EffectDecision, Lapse, Ruling};
use crate::model::{Code, Command, Decision, Digest, Facts, Key, PeerId, Ref, Refusal, State};

/// The fewest digits of a display hash that an approval may give.
const SHORTEST_HASH: usize = 8;

/// Approves exactly the text with this hash.
#[derive(Debug)]
pub struct Approve {
    /// Who asks.
    pub peer: PeerId,
    /// The request.
    pub reference: Ref,
    /// Its display hash, or at least the first 8 digits.
    pub hash: String,
}

impl Command for Approve {
    type Answer = ();

    fn recall(&self) -> Vec<Key> {
        vec![Key::Ref(self.reference)]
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
    /// Who asks.
    pub peer: PeerId,
    /// The request.
    pub reference: Ref,
    /// The payload that holds the reason.
    pub reason_hash: Option<Digest>,
}

impl Command for Deny {
    type Answer = ();

    fn recall(&self) -> Vec<Key> {
        vec![Key::Ref(self.reference)]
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

/// The request that can still be decided, or what became of it, by its recalled story.
pub(in crate::model) fn waiting<'a>(
    reference: Ref,
    state: &'a State,
    facts: &dyn Facts,
) -> Result<&'a Effect, Refusal> {
    let (code, what) = match (
        state.effects.waiting_for(reference),
        Effect::of(facts.recalled(&Key::Ref(reference))).map(|effect| effect.stage),
    ) {
        (Some(effect), _) if !effect.has_expired(facts.now()) => return Ok(effect),
        (Some(_), _) | (_, Some(Stage::Lapsed(Lapse::Expired))) => {
            (Code::ApprovalExpired, "has expired")
        }
        (_, Some(Stage::Lapsed(Lapse::Withdrawn))) => {
            (Code::RequestWithdrawn, "was withdrawn: its worker has been removed or replaced")
        }
        (_, Some(Stage::Pending | Stage::Approved(_) | Stage::Lapsed(_))) => {
            (Code::ApprovalVoided, "was voided")
        }
        (_, Some(Stage::Denied(_))) => (Code::RequestDecided, "has been denied"),
        (_, Some(_)) => (Code::RequestDecided, "has been approved and spent"),
        (_, None) => (Code::ReferenceUnknown, "is no request in this ledger"),
    };
    Err(Refusal::new(code, format!("{reference} {what}")))
}
