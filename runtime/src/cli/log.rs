//! The ledger, as a timeline or as it is stored.

use clap::Args;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::de::DeserializeOwned;
use stepin::server::Reading;
use stepin::{Page, Query, Record, RecordId, Story};

use super::output::{BOLD, Cell, DIM, Output, PLAIN, end_with_reader, widen};
use super::session::Session;
use super::timeline::describe;
use super::{Ended, Exit};

#[derive(Args)]
pub struct Log {
    /// Only what concerns this worker
    #[arg(long, short, value_name = "N")]
    worker: Option<String>,
    /// Only records of this kind, such as terminal-intervention-outcome@1
    #[arg(long, value_name = "K")]
    kind: Option<String>,
    /// Only acts whose outcome is unknown, and that nobody has dealt with
    #[arg(long, conflicts_with_all = ["kind", "follow"])]
    unresolved: bool,
    /// Everything, and not just the newest 50
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// The newest K
    #[arg(long, short = 'n', value_name = "K")]
    limit: Option<usize>,
    /// Only what came before this record
    #[arg(long, value_name = "ID", conflicts_with = "follow")]
    before: Option<String>,
    /// Go on with each new record
    #[arg(long, short)]
    follow: bool,
}

impl Log {
    pub fn run(self, out: &mut Output) -> Ended {
        let query = self.worker.iter().fold(Query::newest(), Query::worker);
        let query = self.kind.iter().fold(query, Query::kind);
        let mut printer =
            Printer { session: Session::person()?, timeline: Timeline::default(), out };
        let as_of = match (self.unresolved, printer.out.json) {
            (true, _) => self.print(&query, &mut printer, Reading::Unresolved, Printer::stories)?,
            (false, false) => {
                self.print(&query, &mut printer, Reading::Stories, Printer::stories)?
            }
            (false, true) => self.print(
                &query,
                &mut printer,
                |query| Reading::Records { query, wait: false },
                Printer::records,
            )?,
        };
        if !self.follow {
            return Ok(Exit::Done);
        }
        end_with_reader();
        let mut query = query.after(as_of).limit(Query::MAX_PAGE);
        loop {
            printer.out.flush()?;
            let page: Page<Record> = printer
                .session
                .persist(|| Reading::Records { query: query.clone(), wait: true })?;
            (query, _) = query.onward(&page);
            printer.news(page.items, self.kind.is_some())?;
        }
    }

    /// Prints what is there now, and gives the record that it reaches to.
    fn print<'a, T: Item>(
        &self,
        query: &Query,
        printer: &mut Printer<'a>,
        call: impl Fn(Query) -> Reading,
        print: impl Fn(&mut Printer<'a>, Vec<T>) -> anyhow::Result<()>,
    ) -> anyhow::Result<RecordId> {
        let mut query = self.before.iter().fold(query.clone(), Query::before);
        let mut wanted = self.limit.unwrap_or(Query::WINDOW);
        let first: Page<T> = printer.session.call(call(query.clone().limit(wanted)))?;
        let (as_of, total) = (first.as_of, first.total);
        if self.all {
            // It is read from the oldest on, so that memory does not grow with the ledger.
            let end = first.items.last().map_or(RecordId(0), Item::id);
            let mut next = Some(query.after(RecordId(0)).limit(Query::MAX_PAGE));
            while let Some(query) = next {
                let mut page: Page<T> = printer.session.call(call(query.clone()))?;
                next = query.next(&page).filter(|_| page.next_cursor < Some(end));
                page.items.retain(|item| item.id() <= end);
                print(printer, page.items)?;
            }
            return Ok(as_of);
        }
        let (mut page, mut items) = (first, Vec::new());
        let more = loop {
            let (next, taken) = (query.next(&page), page.items.len().min(wanted));
            items.extend(page.items.into_iter().rev().take(taken));
            wanted -= taken;
            let Some(next) = next.filter(|_| wanted > 0) else { break page.more };
            query = next.limit(wanted);
            page = printer.session.call(call(query.clone()))?;
        };
        items.reverse();
        match items.first().map(Item::id) {
            Some(oldest) if more => {
                printer.out.remark(format_args!(
                    "{} of {total}. For earlier ones, add --all or --before {oldest}.",
                    items.len()
                ));
            }
            None if self.unresolved => printer.out.remark("Nothing is unresolved."),
            None if !self.follow => printer.out.remark("No record matches."),
            _ => {}
        }
        print(printer, items)?;
        Ok(as_of)
    }
}

/// What a page holds.
trait Item: DeserializeOwned {
    fn id(&self) -> RecordId;
}

impl Item for Record {
    fn id(&self) -> RecordId {
        Self::id(self)
    }
}

impl Item for Story {
    fn id(&self) -> RecordId {
        self.lead().id()
    }
}

struct Printer<'a> {
    session: Session,
    timeline: Timeline,
    out: &'a mut Output,
}

impl Printer<'_> {
    fn records(&mut self, records: Vec<Record>) -> anyhow::Result<()> {
        Ok(records.iter().try_for_each(|record| self.out.line(&record.line))?)
    }

    fn stories(&mut self, stories: Vec<Story>) -> anyhow::Result<()> {
        if !self.out.json {
            return Ok(self.timeline.print(&stories, self.out)?);
        }
        let mut records: Vec<_> = stories.into_iter().flat_map(|story| story.records).collect();
        records.sort_by_key(|record| record.seq);
        self.records(records)
    }

    /// Prints new records. For a person, each gives its story so far, unless a later one will.
    fn news(&mut self, records: Vec<Record>, each_counts: bool) -> anyhow::Result<()> {
        if self.out.json {
            return self.records(records);
        }
        for record in records {
            let story = match record.body.subject().reference() {
                Some(reference) => self.session.persist(|| Reading::Story(reference))?,
                None => Story { records: vec![record.clone()], in_flight: false },
            };
            if each_counts || story.records.last() == Some(&record) {
                self.stories(vec![story])?;
            }
        }
        Ok(())
    }
}

/// Lines under their dates, in columns that only ever widen.
#[derive(Default)]
struct Timeline {
    date: Option<Date>,
    widths: Vec<usize>,
}

impl Timeline {
    fn print(&mut self, stories: &[Story], out: &mut Output) -> std::io::Result<()> {
        let zone = TimeZone::system();
        let row = |story| {
            let line = describe(story);
            let at = line.at.to_zoned_datetime(zone.clone());
            let time = at.strftime("%H:%M:%S").to_string();
            (
                at,
                vec![
                    (DIM, time),
                    (BOLD, line.worker),
                    (PLAIN, line.what),
                    line.verdict,
                    (DIM, line.note),
                ],
            )
        };
        let rows: Vec<(_, Vec<Cell>)> = stories.iter().map(row).collect();
        rows.iter().for_each(|(_, row)| widen(&mut self.widths, row));
        for (at, row) in rows {
            if self.date.replace(at.date()) != Some(at.date()) {
                out.line(out.paint(BOLD, at.strftime("%A %Y-%m-%d, %Z")))?;
            }
            out.row(&row, &self.widths)?;
        }
        Ok(())
    }
}
