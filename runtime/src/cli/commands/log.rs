//! `log`: the ledger, as a timeline or as it is stored.

use std::io;

use clap::Args;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::de::DeserializeOwned;
use stepin::requests::{FollowRecords, GetStory, ListRecords, ListStories, ListUnresolved};
use stepin::words::{StoryLine, describe};
use stepin::{Page, Query, Record, RecordId, Refusal, Story};

use crate::cli::client::connecting::AutoStart;
use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::{BOLD, DIM, Output, PLAIN, end_with_reader, style_of, widen};
use stepin::Request;

#[derive(Args)]
pub struct LogArgs {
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

impl LogArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let query = self.worker.iter().fold(Query::newest(), Query::worker);
        let query = self.kind.iter().fold(query, Query::kind);
        let mut printer =
            Printer { session: Session::person()?, timeline: Timeline::default(), out };
        let as_of = if self.unresolved {
            self.print(&query, |query| ListUnresolved { query }, &mut printer)?
        } else if printer.out.json {
            self.print(&query, |query| ListRecords { query }, &mut printer)?
        } else {
            self.print(&query, |query| ListStories { query }, &mut printer)?
        };
        if self.follow {
            return printer.follow(query.after(as_of), self.kind.is_some());
        }
        Ok(ExitAs::Done)
    }

    /// Prints what is there now, and gives the record that it reaches to.
    fn print<T: Item, R: Request<Reply = Page<T>>>(
        &self,
        query: &Query,
        read: fn(Query) -> R,
        printer: &mut Printer,
    ) -> anyhow::Result<RecordId> {
        let query = self.before.iter().fold(query.clone(), Query::before);
        if self.all {
            return printer.all(query, read);
        }
        let wanted = self.limit.unwrap_or(Query::WINDOW);
        let page: Page<T> = newest(&mut printer.session, query, read, wanted)?;
        match page.items.first().map(Item::id) {
            Some(oldest) if page.more => printer.out.remark(format_args!(
                "{} of {}. For earlier ones, add --all or --before {oldest}.",
                page.items.len(),
                page.total
            )),
            None if wanted == 0 => {}
            None if self.unresolved => printer.out.remark("Nothing is unresolved."),
            None if !self.follow => printer.out.remark("No record matches."),
            _ => {}
        }
        T::print(page.items, printer)?;
        Ok(page.as_of)
    }
}

/// The newest `wanted` items as one page, however many the daemon gives them in.
fn newest<T: Item, R: Request<Reply = Page<T>>>(
    session: &mut Session,
    query: Query,
    read: fn(Query) -> R,
    wanted: usize,
) -> Result<Page<T>, Refusal> {
    let mut all = session.call(read(query.clone().limit(wanted)))?;
    all.items.reverse();
    while all.items.len() < wanted
        && let Some(next) = query.next(&all)
    {
        let page = session.call(read(next.limit(wanted - all.items.len())))?;
        all.items.extend(page.items.into_iter().rev());
        (all.more, all.next_cursor) = (page.more, page.next_cursor);
    }
    // The daemon gives at least one item, even for a limit of 0.
    all.items.truncate(wanted);
    all.items.reverse();
    Ok(all)
}

/// What the log lists: records, or stories.
trait Item: DeserializeOwned {
    fn id(&self) -> RecordId;
    fn print(items: Vec<Self>, printer: &mut Printer) -> io::Result<()>;
}

impl Item for Record {
    fn id(&self) -> RecordId {
        Self::id(self)
    }

    fn print(records: Vec<Self>, printer: &mut Printer) -> io::Result<()> {
        records.iter().try_for_each(|record| printer.out.line(&record.line))
    }
}

impl Item for Story {
    fn id(&self) -> RecordId {
        self.lead().id()
    }

    fn print(stories: Vec<Self>, printer: &mut Printer) -> io::Result<()> {
        if !printer.out.json {
            return printer.timeline.print(&stories, printer.out);
        }
        let mut records: Vec<_> = stories.into_iter().flat_map(|story| story.records).collect();
        records.sort_by_key(|record| record.seq);
        Record::print(records, printer)
    }
}

struct Printer<'a> {
    session: Session,
    timeline: Timeline,
    out: &'a mut Output,
}

impl Printer<'_> {
    /// Reads from the oldest on, so that memory does not grow with the ledger.
    fn all<T: Item, R: Request<Reply = Page<T>>>(
        &mut self,
        query: Query,
        read: fn(Query) -> R,
    ) -> anyhow::Result<RecordId> {
        let last = self.session.call(read(query.clone().limit(1)))?;
        let end = last.items.last().map_or(RecordId(0), Item::id);
        let mut next = Some(query.after(RecordId(0)).limit(Query::MAX_PAGE));
        while let Some(query) = next {
            let mut page = self.session.call(read(query.clone()))?;
            next = query.next(&page).filter(|_| page.next_cursor < Some(end));
            page.items.retain(|item| item.id() <= end);
            T::print(page.items, self)?;
        }
        Ok(last.as_of)
    }

    /// Prints each new record, until something fails.
    fn follow(&mut self, query: Query, each_counts: bool) -> Ended {
        end_with_reader();
        self.out.flush()?;
        // Stories are read over the session that is there, while this one waits.
        let mut following = Session::new(self.session.home.clone(), AutoStart::IfCrashed);
        following.follow(FollowRecords { query: query.limit(Query::MAX_PAGE) }, |page| {
            if self.out.json {
                Record::print(page.items, self)?;
            } else {
                self.stories_of(page.items, each_counts)?;
            }
            Ok(self.out.flush()?)
        })?;
        Ok(ExitAs::Done)
    }

    /// Prints each record's story so far, unless a later record will and not `each_counts`.
    fn stories_of(&mut self, records: Vec<Record>, each_counts: bool) -> anyhow::Result<()> {
        for record in records {
            let story = match record.body.subject().reference() {
                Some(reference) => self.session.persist(GetStory { reference })?,
                None => Story { records: vec![record.clone()], in_flight: false },
            };
            if each_counts || story.records.last() == Some(&record) {
                self.timeline.print(&[story], self.out)?;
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
    fn print(&mut self, stories: &[Story], out: &mut Output) -> io::Result<()> {
        let zone = TimeZone::system();
        let mut rows = Vec::new();
        for StoryLine { at, worker, what, verdict, tone, note } in stories.iter().map(describe) {
            let at = at.to_zoned_datetime(zone.clone());
            let time = at.strftime("%H:%M:%S").to_string();
            let row = [
                (DIM, time),
                (BOLD, worker),
                (PLAIN, what),
                (style_of(tone), verdict),
                (DIM, note),
            ];
            widen(&mut self.widths, &row);
            rows.push((at, row));
        }
        for (at, row) in rows {
            if self.date.replace(at.date()) != Some(at.date()) {
                out.line(out.paint(BOLD, at.strftime("%A %Y-%m-%d, %Z")))?;
            }
            out.row(&row, &self.widths)?;
        }
        Ok(())
    }
}
