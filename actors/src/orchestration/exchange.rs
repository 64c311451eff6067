//! Sends an act to its host once, and hears the reply. Each way to fail is a verdict.

use std::time::Duration;

use stepin_host::protocol::{self as wire, Ask, Reply};
use tokio::time::{Instant, timeout_at};

use super::Context;
use super::bracket::Clock;
use crate::model::records::{Attester, Reason, Verdict};
use crate::model::{Code, Name};
use crate::otp::Failure;
use crate::participants::desk::{Replies, Silence};
use crate::participants::lane::Turn;

impl Context {
    /// Has a worker's terminal write `ask` once it is this act's turn, all by `due`.
    pub(super) async fn send_act(
        &self,
        worker: &Name,
        ask: Ask,
        mut turn: Option<Turn>,
        due: Instant,
    ) -> Result<Replies, Verdict> {
        let unsent = |code| Verdict::Refused(Attester::Runtime, code);
        if let Some(turn) = &mut turn {
            timeout_at(due, turn.come()).await.map_err(|_| unsent(Code::ParticipantNotApplied))?;
        }
        let desk = self.desks.get(worker).ok_or(unsent(Code::TerminalNotAttached))?;
        match desk.send(self.deadlines.participant.min(due - Instant::now()), ask, turn).await {
            Ok(sent) => sent.ok_or(unsent(Code::TerminalNotAttached)),
            Err(Failure::Overloaded(_)) => Err(unsent(Code::Overloaded)),
            Err(Failure::NeverStarted(_)) => Err(unsent(Code::ParticipantNotApplied)),
            // Looking at the terminal could not tell whether it was written, so there is no
            // witness.
            Err(Failure::Died(_) | Failure::TimedOut(_)) => {
                Err(Verdict::Indeterminate(Attester::Runtime, Reason::ParticipantIndeterminate))
            }
        }
    }

    /// The host's next reply of substance. Each sign of progress moves `due` and the bracket's
    /// clock.
    pub(super) async fn hear(
        &self,
        replies: &mut Replies,
        mut due: Instant,
        clock: Option<&Clock>,
    ) -> Result<Reply, Verdict> {
        loop {
            let reply = replies.next(due - Instant::now()).await.map_err(|silence| {
                let reason = match silence {
                    Silence::WriteFailed => Reason::HostWriteFailed,
                    Silence::LinkLost => Reason::HostLinkLost,
                    Silence::TimedOut => Reason::HostTimeout,
                };
                Verdict::Indeterminate(Attester::Runtime, reason)
            })?;
            if let Some(clock) = clock {
                clock.extend(Duration::ZERO);
            }
            match reply {
                Reply::Working => due = Instant::now() + self.deadlines.host,
                Reply::Refused(refused) => {
                    return Err(Verdict::Refused(Attester::Host, code_of(refused)));
                }
                reply => return Ok(reply),
            }
        }
    }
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
