//! The part of the indexes that is in memory: each list's length, and its newest entries.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::retired::Retired;
use super::{Facet, IndexEntry, List, Pages};
use crate::model::records::Body;
use crate::model::{Name, Ref};

/// How much of each list is on disk.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::ledger) struct Lengths {
    pub(super) lists: Vec<(List, u64)>,
    pub(super) retired: Retired,
}

/// What memory holds of one list.
#[derive(Clone, Default)]
pub(super) struct Postings {
    /// How many entries are on disk. Until that is known, it is among the [`Retired`], or none.
    pub stored: Option<u64>,
    pub recent: Vec<IndexEntry>,
}

pub(in crate::ledger) struct Index {
    pub pages: Arc<Pages>,
    pub(super) lists: HashMap<List, Postings>,
    pub(super) retired: Retired,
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
        let entry = |tag| IndexEntry { seq, offset, tag };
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
        if matches!(body, Body::EffectReconciliation(_) | Body::CallAcknowledgement(_))
            && let Some(reference) = subject.reference()
        {
            self.post_twice(subject.worker, Facet::Found, IndexEntry::keyed(seq, reference.bits()));
        }
        self.unflushed += 1;
    }

    /// Lists an act, whose first record is `seq`, among those with an unknown outcome.
    pub fn add_unknown(&mut self, actor: &Name, reference: Ref, seq: u64) {
        self.post_twice(Some(actor), Facet::Unknown, IndexEntry::keyed(seq, reference.bits()));
    }

    pub fn newest_in_memory(&self, list: &List) -> Option<u64> {
        Some(self.lists.get(list)?.recent.last()?.seq)
    }

    /// Posts to the list of all, and to the worker's own.
    fn post_twice(&mut self, worker: Option<&Name>, facet: Facet, entry: IndexEntry) {
        self.post(List::Of(None, facet), entry);
        if let Some(worker) = worker {
            self.post(List::Of(Some(worker.clone()), facet), entry);
        }
    }

    fn post(&mut self, list: List, entry: IndexEntry) {
        self.lists.entry(list).or_default().recent.push(entry);
    }
}
