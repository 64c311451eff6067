//! Private keys.

use std::io;

use ed25519_dalek::{Signer, SigningKey};

use crate::model::records::{Checkpoint, Head};
use crate::model::{PublicKey, Signature, WorldRef, from_hex};
use crate::text::without_bom;

/// An Ed25519 private key. Its file holds the seed in hex.
#[derive(Clone)]
pub struct SecretKey(SigningKey);

impl SecretKey {
    /// A new key, from the kernel's randomness.
    pub fn generate() -> io::Result<Self> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(io::Error::other)?;
        Ok(Self(SigningKey::from_bytes(&seed)))
    }

    /// The key in a file's contents, if they are one.
    pub fn parse(contents: &[u8]) -> Option<Self> {
        let contents = without_bom(contents);
        Some(Self(SigningKey::from_bytes(&from_hex(contents.trim_ascii())?)))
    }

    /// What the key's file holds.
    pub fn file_contents(&self) -> String {
        format!("{}\n", const_hex::encode(self.0.to_bytes()))
    }

    /// Its public half.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    /// Signs `message`.
    pub fn sign(&self, message: &[u8]) -> Signature {
        Signature(self.0.sign(message).to_bytes())
    }

    pub(super) fn checkpoint(
        &self,
        world_ref: &WorldRef,
        world_generation: u64,
        head: Head,
    ) -> Checkpoint {
        let signature =
            self.sign(Checkpoint::message(world_ref, world_generation, head).as_bytes());
        Checkpoint {
            world_ref: world_ref.clone(),
            world_generation,
            seq: head.seq,
            hash: head.hash,
            signature,
        }
    }
}

impl std::fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "SecretKey({})", self.public())
    }
}

/// What signs checkpoints: the world's key, and what the root was last seen to hold.
pub(super) struct CheckpointSigner {
    pub key: SecretKey,
    pub root: Checkpoint,
}
