//! Sends an act to its host once, and hears the reply. Each way to fail is a verdict.

use std::sync::Arc;
use std::time::Duration;

use stepin_host::protocol::{self as wire, Ask, Reply};
use tokio::time::{Instant, timeout_at};

use super::bracket::{BracketClock, Permit};
use crate::model::Code;
use crate::model::commands::Go;
use crate::model::records::{Attester, Reason, Verdict};
use crate::otp::Failure;
use crate::participants::workers::{Replies, Silence, Turn, WorkerHandle};
use crate::participants::{Deadlines, WorkerList};

pub(super) const NOT_ATTACHED: Verdict =
    Verdict::Refused(Attester::Runtime, Code::TerminalNotAttached);
pub(super) const INVALID_REPLY: Verdict =
    Verdict::Indeterminate(Attester::Runtime, Reason::HostReplyInvalid);

/// An act that its host has begun to answer.
pub(super) struct HostCall<'a> {
    replies: Replies,
    /// For each reply after the first.
    deadline: Duration,
    clock: Option<&'a BracketClock>,
}

impl<'a> HostCall<'a> {
    /// Has the terminal write `ask` once it is this act's turn, and waits until the host is heard
    /// from.
    pub async fn send(
        worker: &WorkerHandle,
        ask: Ask,
        mut turn: Option<Turn>,
        deadlines: &Deadlines,
        clock: Option<&'a BracketClock>,
    ) -> Result<Self, Verdict> {
        let unsent = |code| Verdict::Refused(Attester::Runtime, code);
        let due = Instant::now() + deadlines.host;
        if let Some(turn) = &mut turn {
            timeout_at(due, turn.come()).await.map_err(|_| unsent(Code::ParticipantNotApplied))?;
        }
        let sent = worker.send(due - Instant::now(), ask, turn).await;
        let replies = sent.map_err(|failure| match failure {
            Failure::Overloaded(_) => unsent(Code::Overloaded),
            Failure::NeverStarted(_) => unsent(Code::ParticipantNotApplied),
            // Looking at the terminal could not tell whether it was written, so there is no
            // witness.
            Failure::Died(_) | Failure::TimedOut(_) => {
                Verdict::Indeterminate(Attester::Runtime, Reason::ParticipantIndeterminate)
            }
        })?;
        let replies = replies.map_err(verdict_of)?;
        Ok(Self { replies, deadline: deadlines.host, clock })
    }

    /// [`Self::send`], for an agent's effect. It gives the worker too.
    pub async fn for_effect(
        workers: &WorkerList,
        deadlines: &Deadlines,
        permit: &Permit<'a, Go>,
        act: wire::Act,
    ) -> Result<(Self, Arc<WorkerHandle>), Verdict> {
        let Go { of, attachment } = &permit.instructions;
        let (basis, worker) = attachment.clone().zip(workers.get(&of.actor)).ok_or(NOT_ATTACHED)?;
        let ask = Ask::Act { seq: permit.seq, basis, act };
        Ok((Self::send(&worker, ask, None, deadlines, Some(permit.clock)).await?, worker))
    }

    /// The request's id on its link.
    pub fn id(&self) -> u64 {
        self.replies.id()
    }

    /// The host's next reply of substance. Each sign of progress starts the deadlines anew.
    pub async fn reply(&mut self) -> Result<Reply, Verdict> {
        loop {
            let reply = self.replies.next(self.deadline).await.map_err(verdict_of)?;
            if let Some(clock) = self.clock {
                clock.extend(Duration::ZERO);
            }
            match reply {
                Reply::Working => {}
                Reply::Refused(why) => return Err(Verdict::Refused(Attester::Host, code_of(why))),
                reply => return Ok(reply),
            }
        }
    }
}

fn verdict_of(silence: Silence) -> Verdict {
    let reason = match silence {
        Silence::Unlinked => return NOT_ATTACHED,
        Silence::WriteFailed => Reason::HostWriteFailed,
        Silence::LinkLost => Reason::HostLinkLost,
        Silence::TimedOut => Reason::HostTimeout,
    };
    Verdict::Indeterminate(Attester::Runtime, reason)
}

fn code_of(refused: wire::Refused) -> Code {
    match refused {
        wire::Refused::AttachmentStale => Code::TerminalAttachmentStale,
        wire::Refused::Superseded => Code::Superseded,
        wire::Refused::Exited => Code::WorkerExited,
        wire::Refused::Frozen => Code::WorkerFrozen,
        wire::Refused::Degenerate => Code::TerminalResizeDegenerate,
        wire::Refused::ViewerGone => Code::ViewerUnknown,
        wire::Refused::InputBlocked => Code::TerminalInputBlocked,
        wire::Refused::Kernel => Code::TerminalRefused,
    }
}
