//! One list as it stood at one moment, to be read while appends go on.

use std::ops::Range;
use std::sync::Arc;

use super::memory::Postings;
use super::retired::Shelf;
use super::{Index, IndexEntry, List, Pages, Stale};

/// What memory holds of a list. Taking it touches no disk.
pub(in crate::ledger) struct ListInMemory {
    pages: Arc<Pages>,
    list: List,
    postings: Postings,
    shelf: Option<Shelf>,
}

/// A whole list: its length on disk, and then its entries in memory.
pub(in crate::ledger) struct Listing {
    pages: Arc<Pages>,
    list: List,
    stored: u64,
    recent: Vec<IndexEntry>,
}

impl Index {
    pub fn in_memory(&self, list: List) -> ListInMemory {
        let postings = self.lists.get(&list).cloned().unwrap_or_default();
        ListInMemory {
            pages: self.pages.clone(),
            postings,
            shelf: self.retired.shelf_for(&list),
            list,
        }
    }
}

impl ListInMemory {
    pub fn open(self) -> Result<Listing, Stale> {
        let Self { pages, list, postings: Postings { stored, recent }, shelf } = self;
        let stored = match (stored, shelf) {
            (None, Some(shelf)) => shelf.read(&pages)?.length_of(&list),
            _ => stored.unwrap_or(0),
        };
        Ok(Listing { pages, list, stored, recent })
    }
}

impl Listing {
    pub fn len(&self) -> u64 {
        self.stored + self.recent.len() as u64
    }

    pub fn all(&self) -> Result<Vec<IndexEntry>, Stale> {
        self.slice(0..self.len())
    }

    /// The entries at these places.
    pub fn slice(&self, Range { start, end }: Range<u64>) -> Result<Vec<IndexEntry>, Stale> {
        let mut entries =
            self.pages.read(&self.list, start.min(self.stored)..end.min(self.stored))?;
        let [start, end] = [start, end].map(|place| place.saturating_sub(self.stored) as usize);
        entries.extend(&self.recent[start..end]);
        Ok(entries)
    }

    /// How many entries come before the record `seq`.
    pub fn rank(&self, seq: u64) -> Result<u64, Stale> {
        if self.recent.first().is_some_and(|first| first.seq <= seq) {
            return Ok(self.stored + self.recent.partition_point(|entry| entry.seq < seq) as u64);
        }
        let (mut low, mut high) = (0, self.stored);
        while low < high {
            // Most often none does, which one look shows.
            let middle = if low == 0 { 0 } else { low.midpoint(high) };
            if self.slice(middle..middle + 1)?[0].seq < seq {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        Ok(low)
    }
}
