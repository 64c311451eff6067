//! `inbox` and `receipts`: an agent's own records, in the agent's view.

use clap::Args;
use serde_json::Value;
use stepin::server::{AgentCall, Side};
use stepin::{AgentRecord, Page, Query};

use super::output::{Output, end_with_reader};
use super::session::Session;
use super::{Ended, Exit};

#[derive(Args)]
pub struct Inbox {
    /// Everything, and not just the newest 50
    #[arg(long)]
    all: bool,
    /// Everything after this record
    #[arg(long, value_name = "ID")]
    after: Option<String>,
    /// Go on with each new record
    #[arg(long, short)]
    follow: bool,
}

impl Inbox {
    pub fn run(self, side: Side, out: &mut Output) -> Ended {
        let mut session = Session::agent()?;
        let mut query = match self.after {
            Some(cursor) => Query::newest().after(cursor).limit(Query::MAX_PAGE),
            None if self.all => Query::oldest().limit(Query::MAX_PAGE),
            None => Query::newest(),
        };
        let mut page: Page<AgentRecord> =
            session.call(AgentCall::Page { side, query: query.clone(), wait: false })?;
        if self.follow {
            end_with_reader();
        }
        loop {
            for record in &page.items {
                out.line(if out.json { record.json.clone() } else { in_words(record) })?;
            }
            out.flush()?;
            let caught_up;
            (query, caught_up) = query.onward(&page);
            if caught_up.is_some() && !self.follow {
                return Ok(Exit::Done);
            }
            page = session.persist(|| AgentCall::Page {
                side,
                query: query.clone(),
                wait: self.follow,
            })?;
        }
    }
}

/// A record in a few words, for where there is little room.
pub fn gist(record: &AgentRecord) -> String {
    let (_, kind, words) = members(record, &["intervention", "outcome"]);
    format!("{:2} {kind} {}", record.id.0, words.join(" "))
}

/// A record's members, by name.
pub fn view(record: &AgentRecord) -> Value {
    serde_json::from_str(&record.json).unwrap_or_default()
}

/// One line for a record. Its members are names, numbers and codes, so none needs escaping.
fn in_words(record: &AgentRecord) -> String {
    const TELLING: [&str; 14] = [
        "intervention_ref",
        "invocation_id",
        "intervention",
        "class",
        "decision",
        "outcome",
        "observation",
        "finding",
        "why",
        "refused_as",
        "reason",
        "status",
        "bytes_at_most",
        "foreground",
    ];
    let (at, kind, words) = members(record, &TELLING);
    format!("{}  {at:.19}Z  {kind:11}  {}", record.id, words.join("  "))
}

/// A record's time, the last word of its kind, and those of `keys` that it has, with any size.
fn members(record: &AgentRecord, keys: &[&str]) -> (String, String, Vec<String>) {
    let view = view(record);
    let text = |key: &str| view[key].as_str().unwrap_or_default();
    let word = |key: &&str| {
        view.get(key)
            .map(|value| value.as_str().map_or_else(|| format!("{key}={value}"), String::from))
    };
    let sized = [&view["request"], &view].into_iter().find(|object| object.get("rows").is_some());
    let size = sized.map(|size| format!("{}x{}", size["rows"], size["cols"]));
    let kind = text("kind").rsplit(['-', '@']).nth(1).unwrap_or_default();
    (text("at").into(), kind.into(), keys.iter().filter_map(word).chain(size).collect())
}
