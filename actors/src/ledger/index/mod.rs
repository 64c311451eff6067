//! The indexes. Each is a list of places in the journal, in order.
//!
//! A list's newest entries are in memory, and go to disk in bulk, off the path of an append. What a
//! crash takes of them is read again from the journal.

mod pages;
pub(super) mod snapshot;

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use self::pages::TAG_BITS;
pub(super) use self::pages::{Pages, Stale};
use crate::model::records::Body;
use crate::model::{Digest, Key, Name, Side};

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
    /// The list that holds the records under `key`, and their tag there.
    pub fn holding(key: &Key) -> (Self, u32) {
        let (list, hash) = match key {
            Key::Ref(reference) => (Self::Refs(reference.place().0), reference.place().1),
            Key::Id(side, actor, id) => {
                let hash = Digest::of(format!("{} {actor} {id}", *side as u8).as_bytes()).prefix();
                (Self::Ids(((hash >> 32) % ID_LISTS) as u32), hash as u32)
            }
        };
        (list, hash % (1 << TAG_BITS))
    }
}

#[derive(Default)]
struct Postings {
    /// How many entries are on disk.
    stored: u64,
    recent: Vec<Entry>,
}

pub(super) struct Index {
    pub pages: Arc<Pages>,
    lists: HashMap<List, Postings>,
    /// How many records are only in memory.
    pub unflushed: u64,
}

/// Every list as it stood at one moment, on its way to disk.
pub(super) struct Flush {
    pages: Arc<Pages>,
    lists: Vec<(List, u64, Vec<Entry>)>,
    records: u64,
}

impl Index {
    pub fn new(pages: Arc<Pages>, lengths: Vec<(List, u64)>) -> Self {
        let lists = lengths
            .into_iter()
            .map(|(list, stored)| (list, Postings { stored, recent: Vec::new() }));
        Self { pages, lists: lists.collect(), unflushed: 0 }
    }

    pub fn add(&mut self, seq: u64, offset: u32, body: &Body) {
        let (subject, kind) = (body.subject(), Facet::kind(body.kind()));
        let mut post =
            |list, tag| self.lists.entry(list).or_default().recent.push(Entry { seq, offset, tag });
        for facet in
            [Facet::All, kind].into_iter().chain((!subject.follows).then_some(Facet::Leads))
        {
            post(List::Of(None, facet), 0);
            if let Some(worker) = subject.worker {
                post(List::Of(Some(worker.clone()), facet), 0);
            }
        }
        if let Some((side, reference)) = subject.story {
            post(List::Of(subject.worker.cloned(), Facet::side(side)), 0);
            for (list, tag) in [Key::Ref(reference)]
                .into_iter()
                .chain(subject.id_key())
                .map(|key| List::holding(&key))
            {
                post(list, tag);
            }
        }
        self.unflushed += 1;
    }

    pub fn len(&self, list: &List) -> u64 {
        self.lists.get(list).map_or(0, |postings| postings.stored + postings.recent.len() as u64)
    }

    pub fn newest_in_memory(&self, list: &List) -> Option<u64> {
        Some(self.lists.get(list)?.recent.last()?.seq)
    }

    /// The entries at these places in a list.
    pub fn slice(
        &self,
        list: &List,
        Range { start, end }: Range<u64>,
    ) -> Result<Vec<Entry>, Stale> {
        let Some(Postings { stored, recent }) = self.lists.get(list) else { return Ok(Vec::new()) };
        let mut entries = self.pages.read(list, start.min(*stored)..end.min(*stored))?;
        entries.extend(
            &recent[start.saturating_sub(*stored) as usize..end.saturating_sub(*stored) as usize],
        );
        Ok(entries)
    }

    /// How many of a list's entries come before the record `seq`.
    pub fn rank(&self, list: &List, seq: u64) -> Result<u64, Stale> {
        let Some(Postings { stored, recent }) = self.lists.get(list) else { return Ok(0) };
        if recent.first().is_some_and(|first| first.seq <= seq) {
            return Ok(stored + recent.partition_point(|entry| entry.seq < seq) as u64);
        }
        let (mut low, mut high) = (0, *stored);
        while low < high {
            let middle = low.midpoint(high);
            if self.slice(list, middle..middle + 1)?[0].seq < seq {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        Ok(low)
    }

    pub fn begin_flush(&self) -> Flush {
        let lists = self
            .lists
            .iter()
            .map(|(list, postings)| (list.clone(), postings.stored, postings.recent.clone()));
        Flush { pages: self.pages.clone(), lists: lists.collect(), records: self.unflushed }
    }

    /// Lets go of what `flush` has written.
    pub fn end_flush(&mut self, flush: &Flush) {
        for (list, _, written) in flush.lists.iter().filter(|(_, _, written)| !written.is_empty()) {
            if let Some(postings) = self.lists.get_mut(list) {
                postings.recent = postings.recent.split_off(written.len());
                postings.stored += written.len() as u64;
            }
        }
        self.unflushed -= flush.records;
    }
}

impl Flush {
    pub fn write(&self) -> Result<(), Stale> {
        for (list, stored, recent) in self.lists.iter().filter(|(_, _, recent)| !recent.is_empty())
        {
            self.pages.extend(list, *stored, recent)?;
        }
        self.pages.flush()
    }

    /// Each list's length on disk, once this is written.
    pub fn lengths(self) -> Vec<(List, u64)> {
        self.lists
            .into_iter()
            .map(|(list, stored, recent)| (list, stored + recent.len() as u64))
            .collect()
    }
}
