//! One effect, from its request to its answer, for a client that may time out or cancel.

use std::ops::ControlFlow;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{CallToolResult, ProgressNotificationParam};
use rmcp::service::RequestContext;
use stepin::requests::Withdraw;
use stepin::{Code, EffectAnswer, Name, Progress, Refusal, Request};
use tokio::sync::watch;
use tokio::task::spawn_blocking;

use super::reply::{self, Labels, Outputs};
use crate::cli::client::effect::await_answer;
use crate::cli::client::session::Session;

/// How often a client hears that its call goes on. Most give up after a minute of silence.
const PROGRESS_TIME: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Asking,
    Waiting,
    Running,
}

/// Asks for an effect. A cancelled call withdraws its request, but what has begun runs on, so that
/// its outcome is known and saved.
pub async fn ask<R: Request<Reply = EffectAnswer>>(
    id: &str,
    request: R,
    labels: Labels,
    call: &RequestContext<RoleServer>,
) -> anyhow::Result<CallToolResult> {
    let id = Name::new(id)?;
    let (tell, mut phase) = watch::channel(Phase::Asking);
    let mut answer = spawn_blocking(move || see_through(&request, &tell, labels));
    let (mut notices, mut is_cancelled) = (0, false);
    loop {
        tokio::select! {
            reply = &mut answer => return Ok(reply.map_err(lost)?),
            () = call.ct.cancelled(), if !is_cancelled => is_cancelled = true,
            Ok(()) = phase.changed() => {}
            () = tokio::time::sleep(PROGRESS_TIME) => {}
        }
        let now = *phase.borrow_and_update();
        if !is_cancelled {
            notices += 1;
            notify(call, notices, now).await;
        } else if now == Phase::Waiting {
            // That ends the wait. If the daemon is away, this is tried again when it is back.
            let withdraw = Withdraw { id: id.clone() };
            let _ = spawn_blocking(|| Session::agent()?.call(withdraw)).await;
        } else if now == Phase::Running {
            return Err(Refusal::from(Code::InvocationInProgress).into());
        }
    }
}

/// It blocks.
fn see_through<R: Request<Reply = EffectAnswer>>(
    request: &R,
    phase: &watch::Sender<Phase>,
    labels: Labels,
) -> CallToolResult {
    let mut outputs = Outputs::default();
    let answer = await_answer(request, |progress| {
        match progress {
            Progress::Waiting => drop(phase.send(Phase::Waiting)),
            Progress::Started => drop(phase.send(Phase::Running)),
            Progress::Output(stream, bytes) => outputs.push(stream, &bytes.0),
        }
        ControlFlow::Continue(())
    });
    reply::of_effect(answer, outputs, labels)
}

async fn notify(call: &RequestContext<RoleServer>, nth: u32, phase: Phase) {
    let Some(token) = call.meta.get_progress_token() else { return };
    let notice = ProgressNotificationParam::new(token, nth.into()).with_message(match phase {
        Phase::Asking => "Waiting for the stepin daemon",
        Phase::Waiting => "Waiting for a person to decide, in `stepin review`",
        Phase::Running => "Running",
    });
    // A client that has stopped reading can still cancel.
    call.ct.run_until_cancelled(call.peer.notify_progress(notice)).await;
}

/// A thread that failed may have asked already.
fn lost(_: tokio::task::JoinError) -> Refusal {
    Code::ParticipantIndeterminate.into()
}
