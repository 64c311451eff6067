//! Asking for an effect, waiting for it across a daemon's restart, and saying what came of it.

use std::io;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use clap::Args;
use serde_json::{Value, json};
use stepin::requests::CloseOutput;
use stepin::words::reason_in_words;
use stepin::{
    Claim, Code, EffectAnswer, Happened, Name, Outcome, Performed, Progress, Refusal, Request,
    Stream, escape,
};

use crate::cli::client::connecting::{RECONNECT_PAUSE, is_cut_off};
use crate::cli::client::session::{Session, daemon_is_away};
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;

/// How long a request that was waiting looks for a daemon that has gone, as in a restart.
const RECONNECT_TIME: Duration = Duration::from_secs(10);

/// How long output that cannot be written is dropped. An effect that ends by then keeps its
/// outcome.
const UNREAD_TIME: Duration = Duration::from_secs(1);

#[derive(Args)]
pub struct Asking {
    /// Your id for this one effect. Under one id, it runs at most once
    #[arg(long)]
    id: String,
    /// What it does, for the person who decides
    #[arg(long)]
    summary: Option<String>,
    /// Why, for the person who decides
    #[arg(long)]
    reason: Option<String>,
}

impl Asking {
    pub fn into_parts(self) -> (String, Claim) {
        (self.id, Claim { summary: self.summary, reason: self.reason })
    }
}

/// A request for an effect, as far as the kinds differ in what the command does.
pub trait AsksForEffect: Request<Reply = EffectAnswer> {
    /// Whether its output can be closed, as a command's can.
    const HAS_PIPES: bool = false;

    /// How the command ends once the effect is APPLIED, with this exit status or status code.
    fn exit(status: Option<u16>) -> ExitAs;

    /// What to remark on that status, if anything.
    fn remark(_status: Option<u16>) -> Option<String> {
        None
    }
}

/// Asks for an effect, passes its output on, and says what came of it.
pub fn ask<R: AsksForEffect>(id: &str, request: &R, out: &mut Output) -> Ended {
    match await_answer(id, request, out)? {
        EffectAnswer::GoAhead => {
            let text = "Go ahead, once. Then say what became of it, with `stepin report`.";
            out.either(&json!({ "go_ahead": true }), text)?;
            Ok(ExitAs::Done)
        }
        EffectAnswer::Reconciled { finding, reason, record } => {
            let record: Value = serde_json::from_str(&record.json)?;
            let id = &record["invocation_id"];
            let object =
                json!({ "id": id, "finding": finding, "reason": reason, "reconciliation": record });
            let printed = if out.json { out.object(&object) } else { Ok(()) };
            let reason = reason.map(|reason| format!(": {}", escape(&reason))).unwrap_or_default();
            out.remark(format_args!(
                "stepin: nothing ran now. This id's outcome is unknown, \
                 and a person's signed finding is {finding}{reason}"
            ));
            Ok(ExitAs::Unknown.despite(printed, out))
        }
        EffectAnswer::Done(done) => {
            let printed = print_done::<R>(&done, out);
            Ok(exit_of::<R>(&done).despite(printed, out))
        }
    }
}

fn await_answer<R: AsksForEffect>(
    id: &str,
    request: &R,
    out: &mut Output,
) -> Result<EffectAnswer, Refusal> {
    let mut session = Session::agent()?;
    let mut has_told = false;
    let (mut unread_since, mut closed) = (None, Vec::new());
    let mut absence = None;
    let mut doubt = None;
    loop {
        let (mut is_waiting, mut has_left) = (false, false);
        let answer = session.call_watching(request, |progress| {
            // The daemon is back, and knows how the effect stands.
            (absence, doubt) = (None, None);
            is_waiting = progress == Progress::Waiting;
            match progress {
                Progress::Waiting if !has_told => {
                    has_told = true;
                    out.remark("stepin: waiting for a decision");
                }
                Progress::Output(stream, bytes)
                    if !out.json
                        && out.pass_on(stream, &bytes.0).is_err()
                        && unread_since.get_or_insert_with(Instant::now).elapsed()
                            > UNREAD_TIME
                        && !closed.contains(&stream) =>
                {
                    closed.push(stream);
                    has_left = !(R::HAS_PIPES && close_output(id, stream));
                }
                _ => {}
            }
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

/// Has a command find its reader gone, as it would in a shell. Says whether it will.
fn close_output(id: &str, stream: Stream) -> bool {
    let ask = || Session::agent()?.call(CloseOutput { id: Name::new(id)?, stream });
    ask() == Ok(true)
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

fn exit_of<R: AsksForEffect>(done: &Performed) -> ExitAs {
    match done.outcome {
        _ if !done.recorded => ExitAs::Unknown,
        Outcome::Indeterminate => ExitAs::Unknown,
        Outcome::Refused => ExitAs::Refused,
        Outcome::Applied => R::exit(done.status),
    }
}

fn print_done<R: AsksForEffect>(done: &Performed, out: &mut Output) -> io::Result<()> {
    let refusal = done.refused_as.map(|code| match &done.cause {
        Some(cause) => Refusal::from(code).with_detail(cause),
        None => Refusal::from(code),
    });
    if out.json {
        let mut object = json!(done);
        if let Some(refusal) = refusal {
            object["refusal"] = json!(refusal);
        }
        return out.object(&object);
    }
    if done.repeated {
        print_saved(done, out);
    }
    if let Some(refusal) = refusal {
        out.refusal(&refusal);
    }
    if let Some(remark) = R::remark(done.status) {
        out.remark(format_args!("stepin: {remark}"));
    }
    if let Some(doubt) = doubt_about(done) {
        let advice = Code::InvocationRequiresReconciliation.advice();
        out.remark(format_args!("stepin: {doubt}. It will not run again under this id. {advice}"));
    }
    Ok(())
}

fn print_saved(done: &Performed, out: &mut Output) {
    // The output remembers a failure, and the rest is still worth saying.
    let _ = out.pass_on(Stream::Stdout, &done.stdout.0);
    let _ = out.pass_on(Stream::Stderr, &done.stderr.0);
    let cut = if done.cut { ", whose output is cut or deleted" } else { "" };
    let status = done.status.map(|status| format!(" with status {status}")).unwrap_or_default();
    out.remark(format_args!(
        "stepin: nothing ran now. This is the saved result of this id{cut}: {}{status}.",
        done.outcome
    ));
}

/// Why the ledger cannot say what became of it, if it cannot.
fn doubt_about(done: &Performed) -> Option<String> {
    let Some(reason) = done.reason else {
        return (!done.recorded).then(|| "its outcome could not be recorded".into());
    };
    let cause = done.cause.as_ref().map(|cause| format!(" ({})", escape(cause)));
    Some(format!("INDETERMINATE: {}{}", reason_in_words(reason), cause.unwrap_or_default()))
}
