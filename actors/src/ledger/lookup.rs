//! One query's way through the indexes and the journal.
//!
//! It holds the view only to copy what it needs of memory, never while it reads the disk. So a
//! reader that stalls keeps no append waiting.

use std::collections::{HashMap, HashSet};

use super::Ledger;
use super::index::{Facet, IndexEntry, List, ListInMemory, Listing, Stale};
use super::line::{Line, MAX_LINE};
use super::query::{Checked, Direction, Page, Story};
use super::storage::{Access, StoredFile};
use super::view::View;
use crate::model::records::Record;
use crate::model::{Key, Name, RecordId, Ref, RefPrefix, State};

/// Most lines are read in one go with this.
const USUAL_LINE: usize = 1024;

pub(super) struct Lookup<'a> {
    ledger: &'a Ledger,
    /// The build of the indexes that it began with.
    build: u32,
    /// The last record when it first looked. It passes over later ones.
    head: Option<u64>,
    /// The file last read from: the `seq` that it begins with, its length and itself.
    file: Option<(u64, u64, Box<dyn StoredFile>)>,
    /// The lists that many keys share, as far as this query has needed them.
    lists: HashMap<List, Vec<IndexEntry>>,
}

impl<'a> Lookup<'a> {
    pub fn new(ledger: &'a Ledger, build: u32) -> Self {
        Self { ledger, build, head: None, file: None, lists: HashMap::new() }
    }

    /// The record that its answers hold for.
    pub fn head(&self) -> u64 {
        self.head.unwrap_or(0)
    }

    /// Copies something out of the view.
    pub fn look<T>(&mut self, look: impl FnOnce(&View) -> T) -> Result<T, Stale> {
        let view = self.ledger.view.read();
        if view.index.pages.build != self.build {
            return Err(Stale("the indexes were made anew meanwhile".into()));
        }
        self.head.get_or_insert(view.head.seq);
        Ok(look(&view))
    }

    pub fn listing(&mut self, list: List) -> Result<Listing, Stale> {
        self.look(|view| view.index.in_memory(list))?.open()
    }

    /// A page of a list, without the entries before the record `since`.
    pub fn page(
        &mut self,
        list: &Listing,
        since: u64,
        query: &Checked,
    ) -> Result<Page<Record>, Stale> {
        let first = if since == 0 { 0 } else { list.rank(since)? };
        let rank = if query.pivot() > self.head() { list.len() } else { list.rank(query.pivot())? };
        let total = list.len() - first;
        let (span, more) = query.span(rank.saturating_sub(first), total);
        self.fetch(&list.slice(first + span.start..first + span.end)?, total, more, query.direction)
    }

    /// Takes out the later records of stories that began before the record `since`.
    pub fn drop_older_stories(&mut self, page: &mut Page<Record>, since: u64) -> Result<(), Stale> {
        for record in std::mem::take(&mut page.items) {
            let subject = record.body.subject();
            match subject.reference().filter(|it| subject.follows && it.may_predate(since)) {
                Some(reference) if self.began_before(reference, since)? => page.total -= 1,
                _ => page.items.push(record),
            }
        }
        Ok(())
    }

    /// A page of the records with these `seq`s, which are in order.
    pub fn page_of(&mut self, seqs: &[u64], query: &Checked) -> Result<Page<Record>, Stale> {
        let rank = seqs.partition_point(|seq| *seq < query.pivot());
        let (span, more) = query.span(rank as u64, seqs.len() as u64);
        let (all, mut entries) = (self.listing(List::Of(None, Facet::All))?, Vec::new());
        for seq in &seqs[span.start as usize..span.end as usize] {
            entries.extend(all.slice(seq - 1..*seq)?);
        }
        self.fetch(&entries, seqs.len() as u64, more, query.direction)
    }

    /// The first record of each act that is unresolved, in order: the effects whose outcome is
    /// unknown, and what `open` picks from the state.
    pub fn unresolved(
        &mut self,
        worker: Option<&Name>,
        open: impl Fn(&State) -> Vec<(u64, Name)>,
    ) -> Result<Vec<u64>, Stale> {
        let lists = [Facet::Unknown, Facet::Found].map(|facet| List::Of(worker.cloned(), facet));
        let (open, in_memory) =
            self.look(|view| (open(&view.state), lists.map(|list| view.index.in_memory(list))))?;
        let [unknown, found] = in_memory.map(|list: ListInMemory| list.open()?.all());
        let found: HashSet<_> = found?.iter().map(IndexEntry::key).collect();
        let unknown = unknown?.into_iter().filter(|entry| !found.contains(&entry.key()));
        let open = open.into_iter().filter(|(_, name)| worker.is_none_or(|only| only == name));
        let mut seqs: Vec<_> =
            open.map(|(seq, _)| seq).chain(unknown.map(|entry| entry.seq)).collect();
        seqs.sort_unstable();
        Ok(seqs)
    }

    /// Up to `most` of the references that begin with `prefix`, newest first.
    pub fn references(&mut self, prefix: &RefPrefix, most: usize) -> Result<Vec<Ref>, Stale> {
        let (tags, mut found) = (List::tags_of(prefix), Vec::new());
        for block in Ref::blocks(self.look(|view| view.head.seq)?).rev() {
            let entries = self.listing(List::Refs(block))?.all()?;
            for entry in entries.iter().rev().filter(|entry| tags.contains(&entry.tag)) {
                let reference = self.record(entry)?.body.subject().reference();
                found.extend(reference.filter(|it| prefix.begins(*it) && !found.contains(it)));
                if found.len() == most {
                    return Ok(found);
                }
            }
        }
        Ok(found)
    }

    /// Gives each record its whole story.
    pub fn complete(&mut self, page: Page<Record>) -> Result<Page<Story>, Stale> {
        let mut page = page.map(|record| Story { records: vec![record], in_flight: false });
        for story in &mut page.items {
            if let Some(reference) = story.lead().body.subject().reference() {
                story.records = self.story_of(reference, story.records.pop())?;
            }
        }
        Ok(page)
    }

    /// The records of one story, or none.
    pub fn story(&mut self, key: &Key) -> Result<Vec<Record>, Stale> {
        match key {
            Key::Ref(reference) => self.story_of(*reference, None),
            Key::Id(side, actor, id) => {
                let mut bindings = self.tagged(List::of_id(*side, actor, id), None)?;
                bindings.retain(|record| record.body.subject().id_key().as_ref() == Some(key));
                // An attempt has spent the id for good, whatever was asked under it afterwards.
                let binding = bindings
                    .into_iter()
                    .max_by_key(|record| (record.body.attempt().is_some(), record.seq));
                match binding.as_ref().and_then(|record| record.body.subject().reference()) {
                    Some(reference) => self.story_of(reference, binding),
                    None => Ok(Vec::new()),
                }
            }
            Key::Run(name) => {
                let mut latest = Vec::new();
                for kind in ["worker-start-attempt@1", "worker-started@1"] {
                    let list = self.listing(List::Of(Some(name.clone()), Facet::kind(kind)))?;
                    latest.extend(list.slice(list.len().saturating_sub(1)..list.len())?);
                }
                latest.iter().map(|entry| self.record(entry)).collect()
            }
        }
    }

    fn fetch(
        &mut self,
        entries: &[IndexEntry],
        total: u64,
        more: bool,
        direction: Direction,
    ) -> Result<Page<Record>, Stale> {
        let edge = if direction == Direction::Before { entries.first() } else { entries.last() };
        let next_cursor = edge.filter(|_| more).map(|entry| RecordId(entry.seq));
        let items = entries.iter().map(|entry| self.record(entry)).collect::<Result<_, _>>()?;
        Ok(Page { items, total, more, next_cursor, as_of: RecordId(self.head()) })
    }

    fn began_before(&mut self, reference: Ref, seq: u64) -> Result<bool, Stale> {
        let mut entries = self.entries(List::of_story(reference))?;
        entries.retain(|entry| entry.seq < seq);
        let records: Vec<_> = entries.iter().map(|it| self.record(it)).collect::<Result<_, _>>()?;
        Ok(records.iter().any(|record| record.body.subject().reference() == Some(reference)))
    }

    fn story_of(&mut self, reference: Ref, known: Option<Record>) -> Result<Vec<Record>, Stale> {
        let mut records = self.tagged(List::of_story(reference), known)?;
        records.retain(|record| record.body.subject().reference() == Some(reference));
        Ok(records)
    }

    /// The entries with one tag in a list, which several keys may share.
    fn entries(&mut self, (list, tag): (List, u32)) -> Result<Vec<IndexEntry>, Stale> {
        if !self.lists.contains_key(&list) {
            let entries = self.listing(list.clone())?.all()?;
            self.lists.insert(list.clone(), entries);
        }
        let is_its = |entry: &IndexEntry| entry.tag == tag && entry.seq <= self.head();
        Ok(self.lists[&list].iter().copied().filter(is_its).collect())
    }

    /// The records of those entries. One that is `known` is not read again.
    fn tagged(
        &mut self,
        place: (List, u32),
        mut known: Option<Record>,
    ) -> Result<Vec<Record>, Stale> {
        let entries = self.entries(place)?;
        let record = |entry: &IndexEntry| match known.take_if(|known| known.seq == entry.seq) {
            Some(known) => Ok(known),
            None => self.record(entry),
        };
        entries.iter().map(record).collect()
    }

    fn record(&mut self, entry: &IndexEntry) -> Result<Record, Stale> {
        let stale = |why: &dyn std::fmt::Display| Stale(format!("{}: {why}", RecordId(entry.seq)));
        let bytes = self.line(entry).map_err(|error| stale(&error))?;
        let record =
            Line::parse(&bytes).and_then(|line| line.record()).map_err(|error| stale(&error))?;
        if record.seq == entry.seq { Ok(record) } else { Err(stale(&"another record is there")) }
    }

    fn line(&mut self, entry: &IndexEntry) -> std::io::Result<Vec<u8>> {
        let segment = {
            let segments = &self.ledger.view.read().segments;
            let after = segments.partition_point(|segment| segment.first <= entry.seq);
            segments.get(after.wrapping_sub(1)).cloned().ok_or(std::io::ErrorKind::NotFound)?
        };
        let (_, length, file) = match self.file.take().filter(|(first, ..)| *first == segment.first)
        {
            Some(open) => self.file.insert(open),
            None => {
                let path = segment.path(&self.ledger.home().ledger());
                let file = self.ledger.storage.open(&path, Access::Read)?;
                self.file.insert((segment.first, file.stamp()?.length, file))
            }
        };
        let mut bytes = Vec::new();
        for wanted in [USUAL_LINE, MAX_LINE + 1] {
            bytes.resize(wanted.min(length.saturating_sub(entry.offset.into()) as usize), 0);
            match file.read_at(entry.offset.into(), &mut bytes) {
                // The spaces at its end have just been trimmed.
                Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
                    *length = file.stamp()?.length;
                    continue;
                }
                read => read?,
            }
            if let Some(end) = memchr::memchr(b'\n', &bytes) {
                bytes.truncate(end);
                break;
            }
        }
        Ok(bytes)
    }
}
