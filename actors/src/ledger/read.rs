//! Reading records by way of the indexes, and noticing when those are wrong.

use std::collections::hash_map::{Entry as Slot, HashMap};

use super::Ledger;
use super::index::{Entry, Facet, List, Stale};
use super::line::{Line, MAX_LINE};
use super::query::{Checked, Direction, Page, Query, Story};
use super::recover::Indexes;
use super::storage::{Access, StoredFile};
use super::view::View;
use crate::model::records::Record;
use crate::model::{Code, Component, Key, Name, RecordId, Ref, Refusal, Side, State};

/// Most lines are read in one go with this.
const USUAL_LINE: usize = 1024;

impl Ledger {
    /// A page of records.
    pub fn records(&self, query: &Query) -> Result<Page<Record>, Refusal> {
        let query = query.check(self.head())?;
        let list = List::Of(query.worker.clone(), query.kind.map_or(Facet::All, Facet::kind));
        self.read(|reader| reader.page(&list, &query))
    }

    /// A page of the records that `actor` may read on one side.
    pub fn records_for(
        &self,
        actor: &Name,
        side: Side,
        query: &Query,
    ) -> Result<Page<Record>, Refusal> {
        let query = query.check(self.head())?;
        let list = List::Of(Some(actor.clone()), Facet::side(side));
        self.read(|reader| reader.page(&list, &query))
    }

    /// A `seq` that no record about `worker` is past, if that can be said without the disk.
    pub fn latest_for(&self, worker: &Name) -> Option<u64> {
        let view = self.view.read();
        let latest = view.index.newest_in_memory(&List::Of(Some(worker.clone()), Facet::All));
        (!self.is_retired()).then(|| latest.unwrap_or(view.head.seq - view.index.unflushed))
    }

    /// A page of stories. With a kind, each record of that kind gives its whole story.
    pub fn stories(&self, query: &Query) -> Result<Page<Story>, Refusal> {
        let query = query.check(self.head())?;
        let list = List::Of(query.worker.clone(), query.kind.map_or(Facet::Leads, Facet::kind));
        self.read(|reader| {
            let page = reader.page(&list, &query)?;
            reader.complete(page)
        })
    }

    /// A page of the stories that `chosen` picks from the state, by first record and worker.
    pub fn chosen_stories(
        &self,
        query: &Query,
        chosen: impl Fn(&State) -> Vec<(u64, Name)>,
    ) -> Result<Page<Story>, Refusal> {
        let query = query.check(self.head())?;
        self.read(|reader| {
            let mut leads = chosen(&reader.view.state);
            leads.retain(|(_, worker)| query.worker.as_ref().is_none_or(|wanted| wanted == worker));
            leads.sort();
            let rank = leads.partition_point(|(seq, _)| *seq < query.pivot());
            let (span, more) = query.span(rank as u64, leads.len() as u64);
            let mut entries = Vec::new();
            for (seq, _) in &leads[span.start as usize..span.end as usize] {
                entries
                    .extend(reader.view.index.slice(&List::Of(None, Facet::All), seq - 1..*seq)?);
            }
            let page = reader.fetch(&entries, leads.len() as u64, more, query.direction)?;
            reader.complete(page)
        })
    }

    /// The records of one story, or none.
    pub fn story(&self, key: &Key) -> Result<Vec<Record>, Refusal> {
        self.read(|reader| match key {
            Key::Ref(reference) => reader.story(*reference, None),
            Key::Id(..) => {
                let mut leads = reader.tagged(key, None)?;
                leads.retain(|lead| lead.body.subject().id_key().as_ref() == Some(key));
                match leads.last().and_then(|lead| lead.body.subject().reference()) {
                    Some(reference) => reader.story(reference, leads.pop()),
                    None => Ok(Vec::new()),
                }
            }
        })
    }

    /// Runs `read`. If the indexes fail it, makes them again, and runs it once more.
    fn read<T>(&self, read: impl Fn(&mut Reader<'_>) -> Result<T, Stale>) -> Result<T, Refusal> {
        let unavailable =
            |why: &str| Refusal::new(Code::ParticipantUnavailable, why).by(Component::Receipts);
        let mut rebuilt = false;
        loop {
            let view = self.view.read();
            if self.is_retired() {
                return Err(unavailable("the world has stopped"));
            }
            let build = view.index.pages.build;
            let stale = match read(&mut Reader {
                ledger: self,
                view: &view,
                file: None,
                lists: HashMap::new(),
            }) {
                Ok(answer) => return Ok(answer),
                Err(stale) if rebuilt => {
                    return Err(unavailable("the ledger cannot be read").with_detail(stale));
                }
                Err(stale) => stale,
            };
            drop(view);
            let mut writer = self.writer.lock();
            if writer.lock.is_some() && self.view.read().index.pages.build == build {
                tracing::warn!(%stale, "rebuilding the indexes");
                self.recover(&mut writer, Indexes::Rebuild).map_err(|fault| {
                    unavailable("the indexes cannot be rebuilt").with_detail(fault)
                })?;
            }
            rebuilt = true;
        }
    }
}

struct Reader<'a> {
    ledger: &'a Ledger,
    view: &'a View,
    /// The file last read from: its place among the segments, its length and itself.
    file: Option<(usize, u64, Box<dyn StoredFile>)>,
    /// The lists that many keys share, as far as this query has needed them.
    lists: HashMap<List, Vec<Entry>>,
}

impl Reader<'_> {
    fn page(&mut self, list: &List, query: &Checked) -> Result<Page<Record>, Stale> {
        let index = &self.view.index;
        let total = self.view.index.len(list);
        let rank = if query.pivot() > self.view.head.seq {
            total
        } else {
            index.rank(list, query.pivot())?
        };
        let (span, more) = query.span(rank, total);
        self.fetch(&index.slice(list, span)?, total, more, query.direction)
    }

    fn fetch(
        &mut self,
        entries: &[Entry],
        total: u64,
        more: bool,
        direction: Direction,
    ) -> Result<Page<Record>, Stale> {
        let edge = if direction == Direction::Before { entries.first() } else { entries.last() };
        let next_cursor = edge.filter(|_| more).map(|entry| RecordId(entry.seq));
        let items = entries.iter().map(|entry| self.record(entry)).collect::<Result<_, _>>()?;
        Ok(Page { items, total, more, next_cursor, as_of: RecordId(self.view.head.seq) })
    }

    fn complete(&mut self, page: Page<Record>) -> Result<Page<Story>, Stale> {
        let mut page = page.map(|record| Story { records: vec![record], in_flight: false });
        for story in &mut page.items {
            if let Some(reference) = story.lead().body.subject().reference() {
                story.records = self.story(reference, story.records.pop())?;
            }
        }
        Ok(page)
    }

    fn story(&mut self, reference: Ref, known: Option<Record>) -> Result<Vec<Record>, Stale> {
        let mut records = self.tagged(&Key::Ref(reference), known)?;
        records.retain(|record| record.body.subject().reference() == Some(reference));
        Ok(records)
    }

    /// The records under `key`, and any others whose key has the same hash. One that is `known`
    /// is not read again.
    fn tagged(&mut self, key: &Key, mut known: Option<Record>) -> Result<Vec<Record>, Stale> {
        let ((list, tag), index) = (List::holding(key), &self.view.index);
        let entries = match self.lists.entry(list) {
            Slot::Occupied(read) => read.into_mut(),
            Slot::Vacant(unread) => {
                let entries = index.slice(unread.key(), 0..index.len(unread.key()))?;
                unread.insert(entries)
            }
        };
        let entries: Vec<Entry> =
            entries.iter().copied().filter(|entry| entry.tag == tag).collect();
        let record = |entry: &Entry| match known.take_if(|known| known.seq == entry.seq) {
            Some(known) => Ok(known),
            None => self.record(entry),
        };
        entries.iter().map(record).collect()
    }

    fn record(&mut self, entry: &Entry) -> Result<Record, Stale> {
        let stale = |why: &dyn std::fmt::Display| Stale(format!("{}: {why}", RecordId(entry.seq)));
        let bytes = self.line(entry).map_err(|error| stale(&error))?;
        let record =
            Line::parse(&bytes).and_then(|line| line.record()).map_err(|error| stale(&error))?;
        if record.seq == entry.seq { Ok(record) } else { Err(stale(&"another record is there")) }
    }

    fn line(&mut self, entry: &Entry) -> std::io::Result<Vec<u8>> {
        let nth = self
            .view
            .segments
            .partition_point(|segment| segment.first <= entry.seq)
            .saturating_sub(1);
        let (_, length, file) = match self.file.take().filter(|(open, ..)| *open == nth) {
            Some(open) => self.file.insert(open),
            None => {
                let path = self.view.segments[nth].path(&self.ledger.home.ledger());
                let file = self.ledger.storage.open(&path, Access::Read)?;
                self.file.insert((nth, file.stamp()?.length, file))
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
