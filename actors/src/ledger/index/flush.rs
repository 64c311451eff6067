//! Moving the lists' newest entries from memory to disk.

use std::collections::hash_map::{Entry as Slot, HashMap};
use std::sync::Arc;

use super::memory::Postings;
use super::retired::Retired;
use super::{Index, Lengths, List, Pages, Stale};
use crate::model::state::Workers;

/// Every list as it stood at one moment, on its way to disk.
pub(in crate::ledger) struct Flush {
    pages: Arc<Pages>,
    /// Each with whether it is of a name that no worker has.
    lists: Vec<(List, Postings, bool)>,
    retired: Retired,
    records: u64,
}

impl Index {
    pub fn begin_flush(&self, workers: &Workers) -> Flush {
        let lists = self.lists.iter().map(|(list, postings)| {
            let retires = list.worker().is_some_and(|name| workers.get(name).is_none());
            (list.clone(), postings.clone(), retires)
        });
        let (pages, retired) = (self.pages.clone(), self.retired.clone());
        Flush { pages, lists: lists.collect(), retired, records: self.unflushed }
    }

    /// Lets go of what `flush` has written.
    pub fn end_flush(&mut self, flush: &Flush, lengths: &Lengths) {
        let mut kept = lengths.lists.iter().map(|(_, length)| *length);
        for (list, written, retires) in &flush.lists {
            let stored = if *retires { None } else { kept.next() };
            let Some(postings) = self.lists.get_mut(list) else { continue };
            *postings =
                Postings { stored, recent: postings.recent.split_off(written.recent.len()) };
            if *retires && postings.recent.is_empty() {
                self.lists.remove(list);
            }
        }
        self.retired = lengths.retired.clone();
        self.unflushed -= flush.records;
    }
}

impl Flush {
    pub fn write(&self) -> Result<Lengths, Stale> {
        let (mut lists, mut retiring, mut shelves) = (Vec::new(), Vec::new(), HashMap::new());
        for (list, Postings { stored, recent }, retires) in &self.lists {
            let stored = match stored.is_none().then(|| self.retired.shelf_for(list)).flatten() {
                Some(shelf) => match shelves.entry(shelf.number()) {
                    Slot::Occupied(read) => read.into_mut(),
                    Slot::Vacant(unread) => unread.insert(shelf.read(&self.pages)?),
                }
                .length_of(list),
                None => stored.unwrap_or(0),
            };
            if !recent.is_empty() {
                self.pages.extend(list, stored, recent)?;
            }
            if *retires { &mut retiring } else { &mut lists }
                .push((list.clone(), stored + recent.len() as u64));
        }
        let mut retired = self.retired.clone();
        retired.shelve(&retiring, &self.pages)?;
        self.pages.flush()?;
        Ok(Lengths { lists, retired })
    }
}
