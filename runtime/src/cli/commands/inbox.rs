//! `inbox` and `receipts`: an agent's own records, in the agent's view.

use clap::Args;
use stepin::requests::{FollowInbox, FollowReceipts, ListInbox, ListReceipts};
use stepin::{AgentRecord, Page, Query, Request, Topic};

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
    pub fn inbox(self, out: &mut Output) -> Ended {
        self.run(|query| ListInbox { query }, |query| FollowInbox { query }, out)
    }

    pub fn receipts(self, out: &mut Output) -> Ended {
        self.run(|query| ListReceipts { query }, |query| FollowReceipts { query }, out)
    }

    fn run<R: Request<Reply = Page<AgentRecord>>, T: Topic<Reply = Page<AgentRecord>>>(
        self,
        list: fn(Query) -> R,
        follow: fn(Query) -> T,
        out: &mut Output,
    ) -> Ended {
        let mut session = Session::agent()?;
        let mut query = match self.after {
            Some(cursor) => Query::newest().after(cursor).limit(Query::MAX_PAGE),
            None if self.all => Query::oldest().limit(Query::MAX_PAGE),
            None => Query::newest(),
        };
        let mut print = |page: &Page<AgentRecord>| {
            for record in &page.items {
                out.line(if out.json { record.json.clone() } else { in_words(record) })?;
            }
            out.flush()
        };
        let mut page = session.call(list(query.clone()))?;
        loop {
            print(&page)?;
            let caught_up;
            (query, caught_up) = query.onward(&page);
            if caught_up.is_some() {
                break;
            }
            page = session.persist(list(query.clone()))?;
        }
        if self.follow {
            end_with_reader();
            session.follow(follow(query), |page| Ok(print(&page)?))?;
        }
        Ok(ExitAs::Done)
    }
}
