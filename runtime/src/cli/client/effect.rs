//! Waiting for an effect's answer, across a daemon's restart.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use stepin::{Code, EffectAnswer, Happened, Progress, Refusal, Request};

use super::connecting::{RECONNECT_PAUSE, is_cut_off};
use super::session::{Session, daemon_is_away};

/// How long a request that was waiting looks for a daemon that has gone, as in a restart.
const RECONNECT_TIME: Duration = Duration::from_secs(10);

/// Asks as this worker's agent. `watch` gets the effect's progress and output, and may give it up.
pub fn await_answer<R: Request<Reply = EffectAnswer>>(
    request: &R,
    mut watch: impl FnMut(Progress) -> ControlFlow<()>,
) -> Result<EffectAnswer, Refusal> {
    let mut session = Session::agent()?;
    let mut absence = None;
    let mut doubt = None;
    loop {
        let (mut is_waiting, mut has_left) = (false, false);
        let answer = session.call_watching(request, |progress| {
            // The daemon is back, and knows how the effect stands.
            (absence, doubt) = (None, None);
            is_waiting = progress == Progress::Waiting;
            has_left = watch(progress).is_break();
            if has_left { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let refusal = match answer {
            Err(_) if has_left => {
                let message = "it has begun, and its output is no longer taken";
                return Err(Refusal::new(Code::InvocationInProgress, message));
            }
            // It may have been begun just before the end, which failing to connect cannot undo.
            Err(refusal) if is_cut_off(&refusal) => doubt.take().unwrap_or(refusal),
            Err(refusal) if !is_about_the_id(&refusal) => return Err(doubt.unwrap_or(refusal)),
            answer => return answer,
        };
        if is_waiting {
            absence = Some((Instant::now() + RECONNECT_TIME, daemon_is_away()));
        }
        if absence.as_ref().is_none_or(|(give_up_at, _)| Instant::now() >= *give_up_at) {
            return Err(refusal);
        }
        doubt = (refusal.happened != Happened::Nothing).then_some(refusal);
        // Asking again under the same id joins the same wait, and can run nothing twice.
        std::thread::sleep(RECONNECT_PAUSE);
    }
}

/// Whether it tells how the effect stands, and not only why this call got nowhere.
fn is_about_the_id(refusal: &Refusal) -> bool {
    use Code::{ApprovalDenied, ApprovalExpired, ApprovalVoided, RequestWithdrawn};
    refusal.happened != Happened::Nothing
        || matches!(
            refusal.code,
            ApprovalDenied | ApprovalExpired | ApprovalVoided | RequestWithdrawn
        )
}
