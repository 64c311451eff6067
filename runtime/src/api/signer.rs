//! What seats and sentinels prove themselves with, wherever they run.

use stepin_actors::model::commands::Vote;
use stepin_actors::model::state::{SigningContext, Statement};

use crate::records::{Signal, Stance};
use crate::{Code, Digest, EffectRef, Name, Refusal, SecretKey, Signature};

/// An enrolled name and its key. It only signs, so it can live far from the world.
#[derive(Clone, Debug)]
pub struct Signer {
    /// The name that it is enrolled under.
    pub name: Name,
    /// Its key.
    pub key: SecretKey,
}

impl Signer {
    /// Its proof that it may see the pending requests.
    pub fn pass(&self, signing: &SigningContext) -> Signature {
        self.sign(signing, Statement::SeePending)
    }

    /// Its vote on the request with this reference and this text.
    pub fn vote(
        &self,
        signing: &SigningContext,
        reference: EffectRef,
        display_hash: Digest,
        verdict: Stance,
    ) -> Vote {
        Vote {
            reference,
            seat: self.name.clone(),
            verdict,
            signature: self.sign(signing, Statement::Vote(reference, display_hash, verdict)),
        }
    }

    /// Its RED.
    pub fn red(&self, signing: &SigningContext) -> Signal {
        Signal {
            sentinel: self.name.clone(),
            epoch: signing.authority_epoch,
            signature: self.sign(signing, Statement::Red),
        }
    }

    /// Its GREEN, for the RED that [`Council::signing_context`](crate::Council::signing_context)
    /// gave.
    pub fn green(&self, signing: &SigningContext, red: Option<u64>) -> Result<Signal, Refusal> {
        let epoch = red.ok_or_else(|| {
            Refusal::new(Code::AuthorityEpochStale, format!("{} has no standing RED", self.name))
        })?;
        let signature = self
            .sign(&SigningContext { authority_epoch: epoch, ..signing.clone() }, Statement::Green);
        Ok(Signal { sentinel: self.name.clone(), epoch, signature })
    }

    fn sign(&self, signing: &SigningContext, statement: Statement) -> Signature {
        self.key.sign(signing.message(&self.name, statement).as_bytes())
    }
}
