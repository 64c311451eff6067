//! Has a worker's host run an approved command.

use std::time::Duration;

use stepin_host::protocol::{Act, Ask, Executed, Exit, Program, Reply, Stream};
use tokio::time::Instant;

use super::carry::{Ending, Sink};
use crate::model::commands::Go;
use crate::model::records::{Attester, Reason, Verdict};
use crate::model::{Code, Name};
use crate::orchestration::Context;
use crate::orchestration::bracket::Permit;

/// The first version of a host that takes [`Ask::CloseOutput`].
const CLOSES_OUTPUT: u32 = 2;

impl Context {
    /// Closes one output of the agent's running command, since nobody reads it any more. Says
    /// whether its host was asked to.
    pub async fn close_output(&self, actor: &Name, id: &Name, stream: Stream) -> bool {
        let seq = self.ledger.state(|state| {
            let mut attempts = state.effects.open().filter_map(|effect| effect.attempt.as_ref());
            let its = attempts.find(|(_, it)| it.of.actor == *actor && it.of.invocation_id == *id);
            its.map(|(seq, _)| *seq)
        });
        let Some((seq, desk)) = seq.zip(self.desks.get(actor)) else { return false };
        let version = desk.sight.borrow().host.as_ref().map(|host| host.version);
        let ask = Ask::CloseOutput(seq, stream);
        version >= Some(CLOSES_OUTPUT)
            && matches!(desk.send(self.deadlines.participant, ask, None).await, Ok(Some(_)))
    }
}

pub(super) async fn run(
    context: &Context,
    permit: &Permit<'_, Go>,
    program: &Program,
    timeout: Option<Duration>,
    sink: &mut Sink<'_>,
) -> Ending {
    let (actor, host) = (&permit.ticket.of.actor, context.deadlines.host);
    let executed = async {
        let unattached = Verdict::Refused(Attester::Runtime, Code::TerminalNotAttached);
        let (basis, desk) =
            permit.ticket.attachment.clone().zip(context.desks.get(actor)).ok_or(unattached)?;
        let timeout_ms = timeout.map(|timeout| timeout.as_millis().try_into().unwrap_or(u64::MAX));
        let act = Act::Execute { program: Box::new(program.clone()), timeout_ms };
        let mut replies = context
            .send_act(actor, Ask::Act { seq: permit.seq, basis, act }, None, Instant::now() + host)
            .await?;
        loop {
            match context.hear(&mut replies, Instant::now() + host, Some(permit.clock)).await? {
                Reply::Output(stream, bytes) => {
                    sink.take(stream, bytes).await;
                    let _ = desk.send(host, Ask::More(replies.id()), None).await;
                }
                Reply::Executed(executed) => return Ok(executed),
                _ => {
                    return Err(Verdict::Indeterminate(
                        Attester::Runtime,
                        Reason::HostReplyInvalid,
                    ));
                }
            }
        }
    };
    match executed.await {
        Ok(Executed::Ended(Exit::Code(code))) => {
            Ending { status: Some(code.into()), ..Verdict::Applied(Attester::Host).into() }
        }
        Ok(Executed::Ended(Exit::Signal(signal))) => Ending {
            cause: Some(format!("signal {signal}")),
            ..Verdict::Indeterminate(Attester::Host, Reason::Signalled).into()
        },
        Ok(Executed::TimedOut) => Verdict::Indeterminate(Attester::Host, Reason::TimedOut).into(),
        Ok(Executed::NotStarted(cause)) => Ending {
            cause: Some(cause),
            ..Verdict::Refused(Attester::Host, Code::ProgramNotStarted).into()
        },
        Err(verdict) => verdict.into(),
    }
}
