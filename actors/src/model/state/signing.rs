//! What seats and sentinels sign.

use serde::{Deserialize, Serialize};

use super::State;
use crate::model::records::{Member, Stance};
use crate::model::{Code, Digest, EffectRef, Incarnation, Name, Refusal, Signature, WorldRef};

/// The world and the moment that a signature is bound to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SigningContext {
    /// The world.
    pub world_ref: WorldRef,
    /// Its incarnation, since epochs may be counted again after a repair.
    pub world_incarnation: Incarnation,
    /// The authority epoch.
    pub authority_epoch: u64,
}

/// Something that a seat or a sentinel can sign.
#[derive(Clone, Copy, Debug)]
pub enum Statement {
    /// A seat's vote on the request with this reference and display hash.
    Vote(EffectRef, Digest, Stance),
    /// A seat asks to see the requests that it may vote on.
    SeePending,
    /// A sentinel freezes the world.
    Red,
    /// A sentinel withdraws the RED that began the epoch which it signs.
    Green,
}

impl SigningContext {
    /// The context of `state`, at `authority_epoch`.
    pub fn of(state: &State, authority_epoch: u64) -> Result<Self, Refusal> {
        let world = state.world()?;
        Ok(Self {
            world_ref: world.world_ref.clone(),
            world_incarnation: world.world_incarnation.clone(),
            authority_epoch,
        })
    }

    /// The bytes that `signer` signs to make `statement`.
    pub fn message(&self, signer: &Name, statement: Statement) -> String {
        let (word, rest) = match statement {
            Statement::Vote(request, display_hash, verdict) => {
                ("vote", format!("{request}\n{display_hash}\n{verdict}\n"))
            }
            // Signatures that exist were made over this word.
            Statement::SeePending => ("docket", String::new()),
            Statement::Red => ("red", String::new()),
            Statement::Green => ("green", String::new()),
        };
        let Self { world_ref, world_incarnation, authority_epoch } = self;
        format!(
            "stepin-{word}-v1\n{world_ref}\n{world_incarnation}\n{authority_epoch}\n{signer}\n{rest}"
        )
    }

    /// Refuses unless `member` is enrolled and has signed `statement`.
    pub fn check(
        &self,
        signer: &Name,
        member: Option<&Member>,
        statement: Statement,
        signature: &Signature,
    ) -> Result<(), Refusal> {
        let member = member.ok_or_else(|| {
            Refusal::new(Code::NotEnrolled, format!("{signer} is not enrolled for that"))
        })?;
        if member.public_key.has_signed(self.message(signer, statement).as_bytes(), signature) {
            Ok(())
        } else {
            Err(Refusal::new(
                Code::SignatureInvalid,
                format!(
                    "that is not the signature of {signer} for this world, epoch and statement"
                ),
            ))
        }
    }
}
