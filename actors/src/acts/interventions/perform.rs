//! An intervention in the bracket: how it is performed, and what the host's reply proves.

use std::sync::Arc;

use stepin_host::protocol::{self as wire, Ask, Attachment, Reply, Shortfall, Size};

use super::observer::Observer;
use crate::acts::bracket::{Act, BracketClock, Permit};
use crate::acts::host_call::{HostCall, INVALID_REPLY, NOT_ATTACHED};
use crate::model::commands::{Admit, Answer, SettleIntervention};
use crate::model::records::{Attester, InterventionOutcome, Outcome, Reason, Verdict};
use crate::model::{Command, InterventionRef, Name, Refusal};
use crate::participants::workers::Turn;
use crate::participants::{Deadlines, WorkerList};

pub(super) struct Intervene {
    pub reference: InterventionRef,
    pub worker: Name,
    pub act: wire::Act,
    pub parts: Arc<InterventionParts>,
}

/// What each intervention calls from inside its bracket.
pub(crate) struct InterventionParts {
    pub workers: WorkerList,
    pub observer: Observer,
    pub deadlines: Deadlines,
}

impl Act for Intervene {
    type Admit = Admit;
    type Instructions = Attachment;
    type Standing = Answer;
    type Measured = (InterventionOutcome, Arc<InterventionParts>);
    type Answer = Answer;

    fn label(&self) -> (&Name, &'static str) {
        let word = match self.act {
            wire::Act::Resize(_) => "resize",
            wire::Act::Send(_) | wire::Act::Submit { .. } => "send",
            wire::Act::Span(_) => "typing",
            wire::Act::Stop { .. } => "stop",
            wire::Act::Freeze => "freeze",
            wire::Act::Thaw => "thaw",
            wire::Act::Execute { .. } => "exec",
            wire::Act::Open(..) => "connect",
        };
        (&self.worker, word)
    }

    fn is_urgent(&self) -> bool {
        matches!(self.act, wire::Act::Stop { .. } | wire::Act::Freeze)
    }

    fn perform(
        self,
        permit: Permit<'_, Attachment>,
    ) -> impl Future<Output = Self::Measured> + Send {
        self.measure(permit.seq, permit.instructions, permit.turn, Some(permit.clock))
    }

    fn settle((measured, _): &Self::Measured) -> Option<impl Command<Answer = ()> + use<>> {
        Some(SettleIntervention(measured.clone()))
    }

    fn answer((measured, parts): Self::Measured, recorded: Result<(), Refusal>) -> Answer {
        if let Err(cause) = recorded {
            return Answer::Unrecorded { measured, cause };
        }
        if measured.outcome == Outcome::Indeterminate {
            parts.observer.look_soon(measured.intervention_ref);
        }
        Answer::Settled(measured)
    }
}

/// The reply that would prove an act.
#[derive(Clone, Copy, PartialEq)]
enum Expected {
    Resized(Size),
    Typed,
    Signalled,
}

impl Intervene {
    /// Sends the act once.
    pub async fn measure(
        self,
        seq: u64,
        basis: Attachment,
        turn: Option<Turn>,
        clock: Option<&BracketClock>,
    ) -> (InterventionOutcome, Arc<InterventionParts>) {
        let Self { reference, worker, act, parts } = self;
        let expected = match act {
            wire::Act::Resize(size) => Expected::Resized(size),
            wire::Act::Send(_) | wire::Act::Submit { .. } | wire::Act::Span(_) => Expected::Typed,
            _ => Expected::Signalled,
        };
        let reply = match parts.workers.get(&worker) {
            Some(worker) => {
                let ask = Ask::Act { seq, basis, act };
                match HostCall::send(&worker, ask, turn, &parts.deadlines, clock).await {
                    Ok(mut call) => call.reply().await,
                    Err(verdict) => Err(verdict),
                }
            }
            None => Err(NOT_ATTACHED),
        };
        (judge(reference, worker, expected, reply), parts)
    }
}

/// Only the reply that proves an act makes it APPLIED.
fn judge(
    reference: InterventionRef,
    worker: Name,
    expected: Expected,
    reply: Result<Reply, Verdict>,
) -> InterventionOutcome {
    let outcome = |verdict| InterventionOutcome::new(reference, worker, verdict);
    let by_host = |doubt: Option<Reason>| {
        doubt.map_or(Verdict::Applied(Attester::Host), |reason| {
            Verdict::Indeterminate(Attester::Host, reason)
        })
    };
    match reply {
        Ok(Reply::Resized(size)) if expected == Expected::Resized(size) => outcome(by_host(None)),
        Ok(Reply::Typed(typed)) if expected == Expected::Typed => {
            let doubt = typed.shortfall.map(|shortfall| match shortfall {
                Shortfall::Partial => Reason::InputPartial,
                Shortfall::LineTooLong => Reason::LineTooLong,
            });
            // The host rounds the count and trims the names too, but the ledger does not rely
            // on it.
            let names = typed.foreground.iter().filter_map(|name| Name::cut_down(name));
            InterventionOutcome {
                bytes_at_most: typed.bytes_at_most.checked_next_multiple_of(64),
                foreground: Some(names.take(8).collect()),
                ..outcome(by_host(doubt))
            }
        }
        Ok(Reply::Signalled { confirmed, reach }) if expected == Expected::Signalled => {
            InterventionOutcome {
                reach: Some(reach),
                ..outcome(by_host((!confirmed).then_some(Reason::NotConfirmed)))
            }
        }
        Ok(_) => outcome(INVALID_REPLY),
        Err(verdict) => outcome(verdict),
    }
}
