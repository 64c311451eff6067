//! Has a worker's host run an approved command.

use std::time::Duration;

use stepin_host::protocol::{Act, Ask, Executed, Exit, Program, Reply};

use super::sink::{Ending, Sink};
use crate::acts::bracket::Permit;
use crate::acts::host_call::{HostCall, INVALID_REPLY, NOT_ATTACHED};
use crate::model::Code;
use crate::model::commands::Go;
use crate::model::records::{Attester, Reason, Verdict};
use crate::participants::{Deadlines, WorkerList};

pub(super) async fn run(
    workers: &WorkerList,
    deadlines: &Deadlines,
    permit: &Permit<'_, Go>,
    program: &Program,
    timeout: Option<Duration>,
    sink: &mut Sink<'_>,
) -> Ending {
    let executed = async {
        let worker = workers.get(&permit.instructions.of.actor);
        let (basis, worker) =
            permit.instructions.attachment.clone().zip(worker).ok_or(NOT_ATTACHED)?;
        let timeout_ms = timeout.map(|timeout| timeout.as_millis().try_into().unwrap_or(u64::MAX));
        let act = Act::Execute { program: Box::new(program.clone()), timeout_ms };
        let ask = Ask::Act { seq: permit.seq, basis, act };
        let mut call = HostCall::send(&worker, ask, None, deadlines, Some(permit.clock)).await?;
        loop {
            match call.reply().await? {
                Reply::Output(stream, bytes) => {
                    sink.take(stream, bytes).await;
                    let _ = worker.send(deadlines.host, Ask::More(call.id()), None).await;
                }
                Reply::Executed(executed) => return Ok(executed),
                _ => return Err(INVALID_REPLY),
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
