//! The indexes. Each is a list of places in the journal, in order.
//!
//! A list's newest entries are in memory, and go to disk in bulk, off the path of an append. What a
//! crash takes of them is read again from the journal.

mod flush;
mod listing;
mod pages;
mod retired;
pub(super) mod snapshot;

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub(super) use self::flush::Lengths;
pub(super) use self::listing::{Glimpse, Listing};
use self::pages::{OFFSET_BITS, TAG_BITS};
pub(super) use self::pages::{Pages, Stale};
use self::retired::Retired;
use crate::model::records::{Body, Invocation};
use crate::model::state::Effect;
use crate::model::{Digest, Name, Ref, Side};

/// Callers' ids are hashed into this many lists.
const ID_LISTS: u64 = 16_384;

/// Where a record is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub seq: u64,
    /// Within its file.
    pub offset: u32,
    /// In a list that many keys share, a hash of this record's.
    pub tag: u32,
}

impl Entry {
    /// An entry that points nowhere: it holds a number, under 56 bits of a key.
    fn keyed(number: u64, key: u64) -> Self {
        let bits = |shift: u32, width: u32| (key >> shift) as u32 & ((1 << width) - 1);
        Self { seq: number, offset: bits(TAG_BITS, OFFSET_BITS), tag: bits(0, TAG_BITS) }
    }

    pub fn key(&self) -> (u32, u32) {
        (self.offset, self.tag)
    }
}

/// The name of a list.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum List {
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Facet {
    All,
    /// Those that begin a story, or stand alone.
    Leads,
    /// Those of the kind with this checksum.
    Kind(u32),
    Interventions,
    Effects,
    /// The request of each effect whose outcome has become unknown, keyed by its reference.
    Unknown,
    /// Each finding, likewise.
    Found,
}

impl Facet {
    pub fn kind(kind: &str) -> Self {
        Self::Kind(crc32fast::hash(kind.as_bytes()))
    }

    pub fn side(side: Side) -> Self {
        if side == Side::Intervention { Self::Interventions } else { Self::Effects }
    }
}

impl List {
    /// The list that holds the records of one story, and their tag there.
    pub fn of_story(reference: Ref) -> (Self, u32) {
        (Self::Refs(reference.block()), reference.bits() as u32 % (1 << TAG_BITS))
    }

    /// The list that holds the records which bind a caller's id, and their tag there.
    pub fn of_id(side: Side, actor: &Name, id: &Name) -> (Self, u32) {
        let hash = Digest::of(format!("{} {actor} {id}", side as u8).as_bytes()).prefix();
        (Self::Ids(((hash >> 32) % ID_LISTS) as u32), hash as u32 % (1 << TAG_BITS))
    }

    /// The name whose records it lists.
    fn worker(&self) -> Option<&Name> {
        if let Self::Of(worker, _) = self { worker.as_ref() } else { None }
    }
}

#[derive(Clone, Default)]
struct Postings {
    /// How many entries are on disk. Until that is known, it is among the [`Retired`], or none.
    stored: Option<u64>,
    recent: Vec<Entry>,
}

pub(super) struct Index {
    pub pages: Arc<Pages>,
    lists: HashMap<List, Postings>,
    retired: Retired,
    /// How many records are only in memory.
    pub unflushed: u64,
}

impl Index {
    pub fn new(pages: Arc<Pages>, Lengths { lists, retired }: Lengths) -> Self {
        let lists = lists
            .into_iter()
            .map(|(list, stored)| (list, Postings { stored: Some(stored), recent: Vec::new() }));
        Self { pages, lists: lists.collect(), retired, unflushed: 0 }
    }

    pub fn add(&mut self, seq: u64, offset: u32, body: &Body) {
        let (subject, kind) = (body.subject(), Facet::kind(body.kind()));
        let entry = |tag| Entry { seq, offset, tag };
        for facet in
            [Facet::All, kind].into_iter().chain((!subject.follows).then_some(Facet::Leads))
        {
            self.post_twice(subject.worker, facet, entry(0));
        }
        if let Some(((side, reference), worker)) = subject.story.zip(subject.worker) {
            self.post(List::Of(Some(worker.clone()), Facet::side(side)), entry(0));
            let by_id = subject.id.map(|id| List::of_id(side, worker, id));
            for (list, tag) in [List::of_story(reference)].into_iter().chain(by_id) {
                self.post(list, entry(tag));
            }
        }
        if let Body::EffectReconciliation(finding) = body {
            self.post_effect(&finding.of, Facet::Found, seq);
        }
        self.unflushed += 1;
    }

    pub fn add_unknown(&mut self, effect: &Effect) {
        self.post_effect(&effect.request.of, Facet::Unknown, effect.seq);
    }

    pub fn newest_in_memory(&self, list: &List) -> Option<u64> {
        Some(self.lists.get(list)?.recent.last()?.seq)
    }

    fn post_effect(&mut self, of: &Invocation, facet: Facet, seq: u64) {
        self.post_twice(Some(&of.actor), facet, Entry::keyed(seq, Ref::from(of.effect_ref).bits()));
    }

    /// Posts to the list of all, and to the worker's own.
    fn post_twice(&mut self, worker: Option<&Name>, facet: Facet, entry: Entry) {
        self.post(List::Of(None, facet), entry);
        if let Some(worker) = worker {
            self.post(List::Of(Some(worker.clone()), facet), entry);
        }
    }

    fn post(&mut self, list: List, entry: Entry) {
        self.lists.entry(list).or_default().recent.push(entry);
    }
}
