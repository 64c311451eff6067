//! Records about the world and its storage, and the checkpoints that sign them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Initiator;
use crate::model::{BootId, Digest, Incarnation, PublicKey, Signature, WorldRef};

/// The version of the stored format that is written. Every earlier one is read.
pub const FORMAT: u32 = 2;

/// The `format` that a JSON object gives, if this version cannot read that.
pub(crate) fn foreign_format(json: &[u8]) -> Option<u32> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let Versioned { format } = serde_json::from_slice(json).ok()?;
    (!(1..=FORMAT).contains(&format)).then_some(format)
}

/// The first record of every ledger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorldCreated {
    /// The version of the stored format.
    pub format: u32,
    /// Names this world for good.
    pub world_ref: WorldRef,
    /// Always 1.
    pub world_generation: u64,
    /// Names this generation.
    pub world_incarnation: Incarnation,
    /// The key that signs its checkpoints.
    pub public_key: PublicKey,
    /// The hard `RLIMIT_LOCKS` below which a process is not a person's.
    pub mark_threshold: u64,
}

/// From here on, the records of an older ledger follow a later format's rules.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorldUpgraded {
    /// The format that applies from here on.
    pub format: u32,
}

/// When the machine started, by its wall clock. That moves only if someone sets the clock.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Boot {
    /// An opaque name for this start of the machine.
    pub id: BootId,
    /// The wall clock's time, less the time since that start.
    pub at: Timestamp,
}

/// The clock was set, or the machine started anew, while something had a deadline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClockChanged {
    /// How the clock stands now.
    pub boot: Boot,
    /// How far it went back. Each deadline that has not passed moves back as far.
    pub set_back_ms: u64,
}

impl ClockChanged {
    /// Where a deadline from before the change lies after it.
    pub(in crate::model) fn moved(&self, deadline: Timestamp) -> Timestamp {
        let by = std::time::Duration::from_millis(self.set_back_ms);
        deadline.checked_sub(by).unwrap_or(Timestamp::MIN)
    }
}

/// The first record of a generation that follows a sealed one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorldRepaired {
    /// The new generation.
    pub world_generation: u64,
    /// Names the new generation.
    pub world_incarnation: Incarnation,
    /// The key that signs from here on. It is new only if the old one was lost.
    pub public_key: PublicKey,
    /// The last good record.
    pub follows: Head,
    /// Why the world was sealed.
    pub cause: DamageKind,
    /// The root as it was found, if it could be read.
    pub former_root: Option<Checkpoint>,
    /// How many files were set aside.
    pub files_set_aside: u64,
    /// The hash of their inventory, which is kept beside them.
    pub inventory_hash: Digest,
}

/// A place in the chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// A record's `seq`, or 0 before the first.
    pub seq: u64,
    /// That record's `hash`.
    pub hash: Digest,
}

impl Default for Head {
    fn default() -> Self {
        Self { seq: 0, hash: Digest::ZERO }
    }
}

/// What seals a world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DamageKind {
    /// A record that had been acknowledged is changed, misplaced or gone.
    RecordDamaged,
    /// The journal ends before the root, or differs from it.
    JournalBehindRoot,
    /// The root is gone, unreadable or not this world's.
    RootInvalid,
    /// The private key is gone, or not this world's.
    KeyInvalid,
}

/// The torn end of a batch that was never acknowledged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetAside {
    /// Its length.
    pub bytes: u64,
    /// Its hash, which names its file.
    pub sha256: Digest,
}

/// A person deleted payloads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PayloadsForgotten {
    /// The hashes of the payloads that are deleted.
    pub payload_hashes: Vec<Digest>,
    /// Who asked.
    pub initiator: Initiator,
}

/// A signature that covers every record up to one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checkpoint {
    /// The world.
    pub world_ref: WorldRef,
    /// Its generation at that record.
    pub world_generation: u64,
    /// The record's `seq`.
    pub seq: u64,
    /// The record's `hash`.
    pub hash: Digest,
    /// Over [`Self::message`].
    pub signature: Signature,
}

impl Checkpoint {
    /// The bytes that a checkpoint signs.
    pub fn message(world_ref: &WorldRef, world_generation: u64, head: Head) -> String {
        format!(
            "stepin-checkpoint-v1\n{world_ref}\n{world_generation}\n{}\n{}\n",
            head.seq, head.hash
        )
    }

    /// The record that it signs.
    pub fn head(&self) -> Head {
        Head { seq: self.seq, hash: self.hash }
    }

    /// Whether `key` signed it.
    pub fn is_signed_by(&self, key: &PublicKey) -> bool {
        let message = Self::message(&self.world_ref, self.world_generation, self.head());
        key.has_signed(message.as_bytes(), &self.signature)
    }
}
