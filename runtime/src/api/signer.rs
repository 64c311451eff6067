//! What a seat or a sentinel can do. Both prove themselves by signature, wherever they run.

use std::sync::Arc;

use stepin_actors::model::commands::{Green, Vote};
use stepin_actors::model::state::{SigningContext, Statement};
use stepin_actors::orchestration::Context;

use crate::records::{Signal, Stance};
use crate::{
    Code, Digest, EffectRef, Name, Refusal, RequestInfo, SecretKey, Shown, Signature, Swept,
};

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

    /// Its GREEN, for the RED that [`Council::signing_context`] gave.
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

/// Where a [`Signer`]'s statements are handed in. It can do nothing without one, so anyone may have
/// it.
#[derive(Clone)]
pub struct Council {
    context: Arc<Context>,
    /// The agent that holds this handle, if one does.
    bearer: Option<Name>,
}

impl Council {
    pub(crate) fn new(context: Arc<Context>, bearer: Option<Name>) -> Self {
        Self { context, bearer }
    }

    /// What `signer` must sign against now, and its standing RED if it has one.
    pub fn signing_context(&self, signer: &Name) -> Result<(SigningContext, Option<u64>), Refusal> {
        self.context.seal(signer)
    }

    /// The pending requests, for a seat.
    pub async fn pending(
        &self,
        seat: &Name,
        pass: &Signature,
    ) -> Result<Vec<RequestInfo>, Refusal> {
        self.noted("vote", self.context.docket(seat, pass).await)
    }

    /// One of them, with its text.
    pub async fn show(
        &self,
        seat: &Name,
        pass: &Signature,
        reference: EffectRef,
    ) -> Result<Shown, Refusal> {
        self.noted("vote", self.context.docket_entry(seat, pass, reference).await)
    }

    /// Records a vote. Any but an approval leaves the request to a person.
    pub async fn vote(&self, vote: Vote) -> Result<(), Refusal> {
        self.noted("vote", self.context.commit((vote, self.bearer.clone())).await)
    }

    /// Freezes the world. Gives nothing if this RED has been heard, or one of its sentinel's
    /// stands.
    pub async fn red(&self, red: Signal) -> Result<Option<Vec<Swept>>, Refusal> {
        self.noted("sentinel", self.context.red(red).await)
    }

    /// Withdraws a RED, so that a person can thaw.
    pub async fn green(&self, green: Signal) -> Result<(), Refusal> {
        self.noted("sentinel", self.context.commit(Green(green)).await)
    }

    fn noted<T>(&self, call: &str, result: Result<T, Refusal>) -> Result<T, Refusal> {
        result
            .inspect_err(|refusal| self.context.note_refusal(call, self.bearer.as_ref(), refusal))
            .map_err(Refusal::without_detail)
    }
}
