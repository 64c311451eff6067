//! Which lists there are, and what one of their entries holds.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::model::{Digest, Name, Ref, RefPrefix, Side};

/// How wide an entry's offset and tag may be, so that it fits its 16 bytes on disk.
pub(super) const OFFSET_BITS: u32 = 26;
pub(super) const TAG_BITS: u32 = 30;
/// Callers' ids are hashed into this many lists.
const ID_LISTS: u64 = 16_384;

/// Where a record is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::ledger) struct IndexEntry {
    pub seq: u64,
    /// Where its line begins in its journal file.
    pub offset: u32,
    /// In a list that many keys share, a hash of this record's.
    pub tag: u32,
}

impl IndexEntry {
    /// An entry that points nowhere: it holds a number, under 56 bits of a key.
    pub(super) fn keyed(number: u64, key: u64) -> Self {
        let bits = |shift: u32, width: u32| (key >> shift) as u32 & ((1 << width) - 1);
        Self { seq: number, offset: bits(TAG_BITS, OFFSET_BITS), tag: bits(0, TAG_BITS) }
    }

    pub fn key(&self) -> (u32, u32) {
        (self.offset, self.tag)
    }
}

/// The name of a list.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(in crate::ledger) enum List {
    /// Some of the records of one worker, or of all.
    #[serde(rename = "o")]
    Of(Option<Name>, Facet),
    /// The records whose references were minted in one block.
    #[serde(rename = "r")]
    Refs(u32),
    /// The records that bind the callers' ids of one bucket.
    #[serde(rename = "i")]
    Ids(u32),
    /// The lengths of some lists of names that no worker has.
    #[serde(rename = "x")]
    Retired(u8),
}

/// Which records a [`List::Of`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(in crate::ledger) enum Facet {
    All,
    /// Those that begin a story, or stand alone.
    Leads,
    /// Those of the kind with this checksum.
    Kind(u32),
    Interventions,
    Effects,
    Calls,
    /// The first record of each effect or call whose outcome is unknown, keyed by its reference.
    Unknown,
    /// Each finding, and each call's acknowledgement, likewise.
    Found,
}

impl Facet {
    pub fn kind(kind: &str) -> Self {
        Self::Kind(crc32fast::hash(kind.as_bytes()))
    }

    pub fn side(side: Side) -> Self {
        match side {
            Side::Intervention => Self::Interventions,
            Side::Effect => Self::Effects,
            Side::Call => Self::Calls,
        }
    }
}

impl List {
    /// The list that holds the records of one story, and their tag there.
    pub fn of_story(reference: Ref) -> (Self, u32) {
        (Self::Refs(reference.block()), reference.leading_bits(TAG_BITS))
    }

    /// The tags that the stories whose references begin so can have there.
    pub fn tags_of(prefix: &RefPrefix) -> RangeInclusive<u32> {
        prefix.leading_bits(TAG_BITS)
    }

    /// The list that holds the records which bind a caller's id, and their tag there.
    pub fn of_id(side: Side, actor: &Name, id: &Name) -> (Self, u32) {
        let hash = Digest::of(format!("{} {actor} {id}", side as u8).as_bytes()).prefix();
        (Self::Ids(((hash >> 32) % ID_LISTS) as u32), hash as u32 % (1 << TAG_BITS))
    }

    /// The name whose records it lists.
    pub(super) fn worker(&self) -> Option<&Name> {
        if let Self::Of(worker, _) = self { worker.as_ref() } else { None }
    }
}
