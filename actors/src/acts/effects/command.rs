//! Has a worker's host run an approved command.

use stepin_host::protocol::{Act, Ask, Executed, Exit, Reply};

use super::resolution::Resolved;
use super::sink::{Ending, Sink};
use crate::acts::bracket::Permit;
use crate::acts::host_call::{HostCall, INVALID_REPLY};
use crate::model::Code;
use crate::model::commands::Go;
use crate::model::records::{Attester, Reason, Verdict};
use crate::participants::{Deadlines, SharedLedger, WorkerList};

pub(super) async fn run(
    (workers, ledger): (&WorkerList, &SharedLedger),
    deadlines: &Deadlines,
    permit: &Permit<'_, Go>,
    command: &Resolved,
    sink: &mut Sink<'_>,
) -> Ending {
    let worker = workers.get(&permit.instructions.of.actor);
    let program = match command.program(worker.as_ref(), ledger, deadlines).await {
        Ok(program) => Box::new(program),
        Err(cause) => return not_started(Attester::Runtime, cause),
    };
    let executed = async {
        let timeout_ms =
            command.exec.timeout.map(|it| it.as_millis().try_into().unwrap_or(u64::MAX));
        let act = Act::Execute { program, timeout_ms, outside: command.exec.outside };
        let (mut call, worker) = HostCall::for_effect(workers, deadlines, permit, act).await?;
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
        Ok(Executed::NotStarted(cause)) => not_started(Attester::Host, cause),
        Err(verdict) => verdict.into(),
    }
}

fn not_started(by: Attester, cause: String) -> Ending {
    Ending { cause: Some(cause), ..Verdict::Refused(by, Code::ProgramNotStarted).into() }
}
