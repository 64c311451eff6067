//! `inbox` and `receipts`: an agent's own records, in the agent's view.

use clap::Args;
use stepin::server::{AgentCall, Side};
use stepin::{AgentRecord, Page, Query};

use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::agent_record::in_words;
use crate::cli::print::output::{Output, end_with_reader};

#[derive(Args)]
pub struct InboxArgs {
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

impl InboxArgs {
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
                return Ok(ExitAs::Done);
            }
            page = session.persist(|| AgentCall::Page {
                side,
                query: query.clone(),
                wait: self.follow,
            })?;
        }
    }
}
