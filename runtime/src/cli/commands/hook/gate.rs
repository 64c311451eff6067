//! Waiting for the decision on one tool call.

use std::time::{Duration, Instant};
use std::{process, thread};

use stepin::agents::{Block, GateDecision, HookReply};
use stepin::requests::{GiveAccount, ListInbox, Propose};
use stepin::rpc::BlockingClient;
use stepin::words::members_of;
use stepin::{
    Account, AgentRecord, Code, EffectAnswer, Name, Outcome, Page, Proposal, Query, RecordId,
    Refusal,
};

use crate::cli::client::connecting::is_cut_off;

/// How long anything but a decision is waited for.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// Between two looks at whether the program has given its call up.
const LOOK: Duration = Duration::from_millis(100);

/// Ends this process once the call `is_given_up`, as other programs end their hook themselves.
pub fn end_once(mut is_given_up: Box<dyn FnMut() -> bool + Send>) {
    thread::spawn(move || {
        thread::sleep(LOOK);
        while !is_given_up() {
            thread::sleep(LOOK);
        }
        process::exit(HookReply::BLOCKING_STATUS.into());
    });
}

pub fn decide(
    client: &mut BlockingClient,
    id: &Name,
    proposal: Proposal,
    began: Instant,
    deadline: Duration,
) -> Result<GateDecision, Refusal> {
    let asked_at = interventions(client, Query::newest().limit(1))?.as_of;
    let until = client.set_deadline(began + deadline);
    match client.call(&Propose { proposal }) {
        Ok(EffectAnswer::GoAhead) => {}
        Err(refusal) if is_cut_off(&refusal) && until.has_passed() => {
            return Ok(GateDecision::Block(Block::Undecided(deadline)));
        }
        answer => return Ok(answer.into()),
    }

    // This process may have been stopped with the answer on its way, for any length of time.
    client.set_deadline(Instant::now() + PATIENCE);
    let block = match was_frozen_since(client, asked_at) {
        Err(refusal) => Block::Refused(refusal),
        Ok(true) => Block::Refused(Code::ApprovalVoided.into()),
        Ok(false) if until.has_passed() => Block::TooLate,
        Ok(false) => return Ok(GateDecision::Allow),
    };
    let _ = client.call(&GiveAccount { account: Account::new(id, Outcome::Refused) });
    Ok(GateDecision::Block(block))
}

/// Reads the inbox and not the news, which another run of the hook may have taken.
fn was_frozen_since(client: &mut BlockingClient, cursor: RecordId) -> Result<bool, Refusal> {
    // A freeze that could not be recorded shows only as its thaw.
    let shows_it = |record: &AgentRecord| {
        matches!(members_of(record)["intervention"].as_str(), Some("FREEZE" | "THAW"))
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

fn interventions(client: &mut BlockingClient, query: Query) -> Result<Page<AgentRecord>, Refusal> {
    client.call(&ListInbox { query })
}
