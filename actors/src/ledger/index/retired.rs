//! The lengths of the lists of names that no worker has.
//!
//! Every other list's length is in memory, and in each snapshot. These would grow there with each
//! worker that was ever removed, so they go to disk, on a fixed number of shelves.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::{IndexEntry, List, Pages, Stale};
use crate::model::Digest;

const SHELVES: u8 = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Retired(BTreeMap<u8, Shelf>);

/// A list of lengths, each under a hash of its list's name. The latest under one hash counts.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Shelf {
    number: u8,
    length: u64,
    /// A flush that is made again after a crash may shelve other lengths in the same places, so an
    /// entry's own check does not show that it is this shelf's.
    sum: u32,
}

/// What a shelf holds.
pub(super) struct Shelved(HashMap<(u32, u32), u64>);

impl Retired {
    /// The shelf that would hold the length of `list`, unless nothing is on it.
    pub fn shelf_for(&self, list: &List) -> Option<Shelf> {
        list.worker().filter(|_| !self.0.is_empty())?;
        self.0.get(&place_of(list).0).copied()
    }

    pub fn shelve(&mut self, lengths: &[(List, u64)], pages: &Pages) -> Result<(), Stale> {
        let mut entries = BTreeMap::<u8, Vec<IndexEntry>>::new();
        for (list, length) in lengths {
            let (number, key) = place_of(list);
            entries.entry(number).or_default().push(IndexEntry::keyed(*length, key));
        }
        for (number, entries) in entries {
            let shelf = self.0.entry(number).or_insert(Shelf { number, ..Shelf::default() });
            pages.extend(&List::Retired(number), shelf.length, &entries)?;
            shelf.length += entries.len() as u64;
            shelf.sum = sum(shelf.sum, &entries);
        }
        Ok(())
    }
}

impl Shelf {
    pub fn number(self) -> u8 {
        self.number
    }

    pub fn read(self, pages: &Pages) -> Result<Shelved, Stale> {
        let entries = pages.read(&List::Retired(self.number), 0..self.length)?;
        if sum(0, &entries) != self.sum {
            return Err(Stale("a shelf of lengths is not the one that was written".into()));
        }
        Ok(Shelved(entries.iter().map(|entry| (entry.key(), entry.seq)).collect()))
    }
}

impl Shelved {
    pub fn length_of(&self, list: &List) -> u64 {
        self.0.get(&IndexEntry::keyed(0, place_of(list).1).key()).copied().unwrap_or(0)
    }
}

/// The shelf for a list, and its key there.
fn place_of(list: &List) -> (u8, u64) {
    let hash = Digest::of(&serde_json::to_vec(list).expect("a list's name serialises"));
    (hash.0[31] % SHELVES, hash.prefix())
}

fn sum(before: u32, entries: &[IndexEntry]) -> u32 {
    let mut sum = crc32fast::Hasher::new_with_initial(before);
    for IndexEntry { seq, offset, tag } in entries {
        sum.update(
            &(u128::from(*seq) << 64 | u128::from(*offset) << 32 | u128::from(*tag)).to_be_bytes(),
        );
    }
    sum.finalize()
}
