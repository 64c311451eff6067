//! What a reader can ask, and the pages that it gets.

use serde::{Deserialize, Serialize};

use crate::model::records::{Body, Record};
use crate::model::state::Effect;
use crate::model::{Code, Name, RecordId, Refusal};

/// Which records to read. By default, the newest 50 of all.
///
/// Nothing here selects by who asked for an act: that is history, and never a key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[must_use]
pub struct Query {
    worker: Option<String>,
    kind: Option<String>,
    cursor: Option<(Direction, String)>,
    limit: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Direction {
    Before,
    After,
}

impl Query {
    /// The size of a page that names none.
    pub const WINDOW: usize = 50;
    /// The size of the largest page.
    pub const MAX_PAGE: usize = 200;

    /// The newest records.
    pub fn newest() -> Self {
        Self::default()
    }

    /// The oldest records.
    pub fn oldest() -> Self {
        Self::default().after(RecordId(0))
    }

    /// Only those about this worker.
    pub fn worker(self, name: impl ToString) -> Self {
        Self { worker: Some(name.to_string()), ..self }
    }

    /// Only those of this kind. The `@1` may be left out.
    pub fn kind(self, kind: impl ToString) -> Self {
        Self { kind: Some(kind.to_string()), ..self }
    }

    /// Those just before this record, paging towards the oldest.
    pub fn before(self, cursor: impl ToString) -> Self {
        Self { cursor: Some((Direction::Before, cursor.to_string())), ..self }
    }

    /// Those just after this record, paging towards the newest.
    pub fn after(self, cursor: impl ToString) -> Self {
        Self { cursor: Some((Direction::After, cursor.to_string())), ..self }
    }

    /// At most this many, and never more than [`Self::MAX_PAGE`].
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// The query for the page that follows `page`, if there is one.
    pub fn next<T>(&self, page: &Page<T>) -> Option<Self> {
        let direction = self.cursor.as_ref().map_or(Direction::Before, |(direction, _)| *direction);
        Some(Self { cursor: Some((direction, page.next_cursor?.to_string())), ..self.clone() })
    }

    /// The query for what is newer than `page`, and the record to wait past if nothing is yet.
    pub fn onward<T>(&self, page: &Page<T>) -> (Self, Option<RecordId>) {
        let forward = matches!(self.cursor, Some((Direction::After, _)));
        let unread = page.next_cursor.filter(|_| forward);
        let query = self.clone().after(unread.unwrap_or(page.as_of)).limit(Self::MAX_PAGE);
        (query, unread.is_none().then_some(page.as_of))
    }

    /// The query that gives what this one did while the ledger ended at `head`, once it has grown.
    /// One
    /// that pages towards the newest needs none, since it comes to every record.
    pub(crate) fn as_of(&self, head: u64) -> Option<Self> {
        match self.cursor {
            None => Some(self.clone().before(RecordId(head + 1))),
            Some((Direction::Before, _)) => Some(self.clone()),
            Some((Direction::After, _)) => None,
        }
    }

    /// Checks it against a ledger that ends at `head`.
    pub(super) fn check(&self, head: u64) -> Result<Checked, Refusal> {
        let (direction, seq) = match &self.cursor {
            None => (Direction::Before, head + 1),
            Some((direction, cursor)) => match cursor.parse()? {
                RecordId(seq) if seq <= head => (*direction, seq),
                id => {
                    return Err(Refusal::new(
                        Code::CursorInvalid,
                        format!("the ledger has no record {id}"),
                    ));
                }
            },
        };
        let kind = self.kind.as_deref().map(|wanted| {
            let is_it = |kind: &&str| *kind == wanted || kind.split('@').next() == Some(wanted);
            Body::KINDS.iter().copied().find(is_it).ok_or_else(|| {
                Refusal::new(
                    Code::RequestInvalid,
                    format!("no record has that kind; the kinds are {}", Body::KINDS.join(", ")),
                )
            })
        });
        Ok(Checked {
            worker: self.worker.as_deref().map(Name::new).transpose()?,
            kind: kind.transpose()?,
            direction,
            seq,
            limit: self.limit.unwrap_or(Self::WINDOW).clamp(1, Self::MAX_PAGE) as u64,
        })
    }
}

/// A [`Query`] whose names and cursor have been found valid.
pub(super) struct Checked {
    pub worker: Option<Name>,
    pub kind: Option<&'static str>,
    pub direction: Direction,
    seq: u64,
    limit: u64,
}

impl Checked {
    /// The record whose rank in a list is where the page begins or ends.
    pub fn pivot(&self) -> u64 {
        self.seq + u64::from(self.direction == Direction::After)
    }

    /// The page's places in a list of `total`, and whether more lie beyond them.
    pub fn span(&self, rank: u64, total: u64) -> (std::ops::Range<u64>, bool) {
        match self.direction {
            Direction::Before => (rank.saturating_sub(self.limit)..rank, rank > self.limit),
            Direction::After => (rank..total.min(rank + self.limit), rank + self.limit < total),
        }
    }
}

/// CheckedFile of an answer, oldest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Page<T> {
    /// What is on this page.
    pub items: Vec<T>,
    /// How many there are on all pages.
    pub total: u64,
    /// Whether paging on in the same direction gives more.
    pub more: bool,
    /// The cursor for that, if it does.
    pub next_cursor: Option<RecordId>,
    /// The ledger's last record when the page was read. A tail from here misses nothing.
    pub as_of: RecordId,
}

impl<T> Page<T> {
    /// The same page, with each item changed.
    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Page<U> {
        let Self { items, total, more, next_cursor, as_of } = self;
        Page { items: items.into_iter().map(change).collect(), total, more, next_cursor, as_of }
    }
}

/// A record that begins something or stands alone, and the later ones that share its reference.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Story {
    /// The records, in order. There is at least one.
    pub records: Vec<Record>,
    /// Whether a bracket is still at work on it, so that a missing outcome may yet come.
    pub in_flight: bool,
}

impl Story {
    /// The first record.
    pub fn lead(&self) -> &Record {
        &self.records[0]
    }

    /// The effect that it tells of, if it is one's.
    pub(crate) fn effect(&self) -> Option<Effect> {
        let records = self.records.iter().map(|record| (record.seq, record.body.clone()));
        Effect::of(&records.collect::<Vec<_>>())
    }
}
