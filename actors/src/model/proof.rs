//! What an HTTP request carries, so that its receiver can check that it was recorded first.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use super::records::Checkpoint;
use super::{Code, Digest, Name, PublicKey, Refusal, Signature};

/// The header that holds the agent's id for the request.
pub const ID_HEADER: &str = "stepin-id";
/// The header that holds the [`Proof`], as JSON in unpadded URL-safe base64.
pub const PROOF_HEADER: &str = "stepin-proof";

/// An HTTP request, as far as a proof binds it.
#[derive(Clone, Copy, Debug)]
pub struct Received<'a> {
    /// Its method.
    pub method: &'a str,
    /// Its whole URL: the receiver's own scheme and host, and then the request's path and query.
    pub url: &'a str,
    /// Its headers, in order.
    pub headers: &'a [(String, String)],
    /// Its body.
    pub body: &'a [u8],
}

/// A world's word that one request has a durable attempt in its ledger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    /// A checkpoint that covers the attempt.
    pub checkpoint: Checkpoint,
    /// The attempt's place in the ledger.
    pub attempt: u64,
    /// The agent.
    pub actor: Name,
    /// Its id for the request.
    pub id: Name,
    /// The names of the headers that are bound with their values.
    pub headers: Vec<String>,
    /// The names of those that are only bound to be there, because their values are secrets.
    pub secret_headers: Vec<String>,
    /// By the world's key, over [`Self::message`].
    pub signature: Signature,
}

impl Proof {
    /// Checks that the world with `key` recorded exactly this request before it was sent.
    ///
    /// It does not show that the request is new. To refuse a copy, remember each actor and id.
    pub fn check(key: &PublicKey, request: Received<'_>) -> Result<Self, Refusal> {
        let invalid = |what: &str| Refusal::new(Code::SignatureInvalid, what);
        let header = request
            .values(PROOF_HEADER)
            .next()
            .ok_or_else(|| invalid("the request carries no proof"))?;
        let json = BASE64_URL_SAFE_NO_PAD
            .decode(header)
            .map_err(|_| invalid("the proof is not base64"))?;
        let proof: Self =
            serde_json::from_slice(&json).map_err(|_| invalid("the proof is not well formed"))?;
        if !proof.checkpoint.is_signed_by(key) || proof.attempt > proof.checkpoint.seq {
            return Err(invalid("no checkpoint of that key covers the attempt"));
        }
        let is_whole = request.values(ID_HEADER).eq([proof.id.as_str()])
            && proof.secret_headers.iter().all(|name| request.values(name).next().is_some())
            && key.has_signed(proof.message(request).as_bytes(), &proof.signature);
        if is_whole {
            Ok(proof)
        } else {
            Err(invalid("the request is not the one that was recorded"))
        }
    }

    /// The bytes that it signs. No part can hold a newline, and the two counts fix where each ends.
    pub fn message(&self, request: Received<'_>) -> String {
        let Self {
            checkpoint: Checkpoint { world_ref, seq, hash, .. },
            attempt,
            actor,
            id,
            secret_headers,
            ..
        } = self;
        let bound = self
            .headers
            .iter()
            .flat_map(|name| request.values(name).map(move |value| format!("{name}:{value}\n")));
        let lines: Vec<_> = bound.collect();
        let secrets: String = secret_headers.iter().map(|name| format!("{name}\n")).collect();
        format!(
            "stepin-request-v1\n{world_ref}\n{seq}\n{hash}\n{attempt}\n{actor}\n{id}\n{}\n{}\n{}\n{}\n{}{}\n{secrets}",
            request.method,
            request.url,
            Digest::of(request.body),
            lines.len(),
            lines.concat(),
            secret_headers.len(),
        )
    }

    /// The value of [`PROOF_HEADER`].
    pub fn to_header(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(self).expect("a proof serialises"))
    }
}

impl<'a> Received<'a> {
    fn values(self, name: &str) -> impl Iterator<Item = &'a str> {
        self.headers
            .iter()
            .filter(move |(other, _)| other.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.trim())
    }
}
