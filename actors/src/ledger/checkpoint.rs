//! Signing with the world's key, and moving the root.

use std::io;

use super::Ledger;
use super::key::CheckpointSigner;
use crate::model::records::Checkpoint;
use crate::model::{Code, Refusal, Signature};

impl Ledger {
    /// Signs `message` with the world's key. It must begin with a prefix of its own.
    pub fn sign(&self, message: &[u8]) -> Result<Signature, Refusal> {
        Ok(self.key.lock().as_ref().ok_or(Code::WorldSealed)?.sign(message))
    }

    /// The checkpoint that the root holds.
    pub fn signed(&self) -> Result<Checkpoint, Refusal> {
        Ok(self.signer.lock().as_ref().ok_or(Code::WorldSealed)?.root.clone())
    }

    /// Signs the last record, unless the root holds that already, and moves the root to it.
    pub fn checkpoint(&self) -> io::Result<Checkpoint> {
        let mut signer = self.signer.lock();
        let CheckpointSigner { key, root } =
            signer.as_mut().ok_or_else(|| io::Error::other("the ledger is not open"))?;
        let (head, world) = {
            let view = self.view.read();
            (view.head, view.state.world.clone())
        };
        if let Some(world) = world.filter(|_| head.seq > root.seq) {
            let next = key.checkpoint(&world.world_ref, world.world_generation, head);
            // A swap that failed may read back without being durable, so it is then made again.
            let swap =
                || Ok(self.root.swap(Some(root), &next)? || self.root.swap(Some(&next), &next)?);
            if !self.reserve.spend_on(swap)? {
                return Err(io::Error::other("the root is not as it was left"));
            }
            *root = next;
        }
        Ok(root.clone())
    }
}
