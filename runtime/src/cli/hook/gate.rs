//! Waiting for the decision on one tool call.

use std::time::{Duration, Instant};

use stepin::approval::Payload;
use stepin::server::{AgentCall, Client, Job, Side};
use stepin::{
    Account, AgentRecord, Code, EffectAnswer, Name, Outcome, Page, Proposal, Query, RecordId,
    Refusal, Reported,
};

use super::PATIENCE;
use super::reply::{Block, Verdict};
use crate::cli::inbox::view;
use crate::cli::session::is_cut_off;

pub fn decide(
    client: &mut Client,
    id: &Name,
    payload: &Payload,
    began: Instant,
    deadline: Duration,
) -> Result<Verdict, Refusal> {
    let asked_at = interventions(client, Query::newest().limit(1))?.as_of;
    let proposal = Proposal::new(id, payload.canonical()).or_same_payload();
    let until = client.set_deadline(began + deadline);
    match client.call(AgentCall::Effect(Box::new(Job::Request(proposal)))) {
        Ok(EffectAnswer::GoAhead) => {}
        Ok(_) => return Ok(Verdict::Block(Block::Spent)),
        Err(refusal) if is_cut_off(&refusal) && until.has_passed() => {
            return Ok(Verdict::Block(Block::Undecided(deadline)));
        }
        Err(refusal) => return Err(refusal),
    }

    // This process may have been stopped with the answer on its way, for any length of time.
    client.set_deadline(Instant::now() + PATIENCE);
    let block = match was_frozen_since(client, asked_at) {
        Err(refusal) => Block::Refused(refusal),
        Ok(true) => Block::Refused(Code::ApprovalVoided.into()),
        Ok(false) if until.has_passed() => Block::TooLate,
        Ok(false) => return Ok(Verdict::Allow),
    };
    let _ = client.call::<Reported>(AgentCall::Report(Account::new(id, Outcome::Refused)));
    Ok(Verdict::Block(block))
}

/// It reads the inbox, since another hook may have been given the news.
fn was_frozen_since(client: &mut Client, cursor: RecordId) -> Result<bool, Refusal> {
    // Of a freeze that could not be recorded, there is only the thaw.
    let shows_it = |record: &AgentRecord| {
        matches!(view(record)["intervention"].as_str(), Some("FREEZE" | "THAW"))
    };
    let mut next = Some(Query::newest().after(cursor).limit(Query::MAX_PAGE));
    while let Some(query) = next {
        let page = interventions(client, query.clone())?;
        if page.items.iter().any(shows_it) {
            return Ok(true);
        }
        next = query.next(&page);
    }
    Ok(false)
}

fn interventions(client: &mut Client, query: Query) -> Result<Page<AgentRecord>, Refusal> {
    client.call(AgentCall::Page { side: Side::Intervention, query, wait: false })
}
