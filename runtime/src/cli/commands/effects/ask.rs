//! Asking for an effect, passing its output on, and saying what came of it.

use std::io;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use clap::Args;
use serde_json::{Value, json};
use stepin::requests::CloseOutput;
use stepin::{Claim, EffectAnswer, Name, Outcome, Performed, Progress, Refusal, Request, Stream};

use crate::cli::client::effect::await_answer;
use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::effect::{doubt_about, finding_in_words, refusal_of, repetition_of};
use crate::cli::print::output::Output;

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
    match await_passing_on(id, request, out)? {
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
            out.remark(format_args!("stepin: {}", finding_in_words(finding, reason.as_deref())));
            Ok(ExitAs::Unknown.despite(printed, out))
        }
        EffectAnswer::Done(done) => {
            let printed = print_done::<R>(&done, out);
            Ok(exit_of::<R>(&done).despite(printed, out))
        }
    }
}

fn await_passing_on<R: AsksForEffect>(
    id: &str,
    request: &R,
    out: &mut Output,
) -> Result<EffectAnswer, Refusal> {
    let mut has_told = false;
    let (mut unread_since, mut closed) = (None, Vec::new());
    await_answer(request, |progress| {
        match progress {
            Progress::Waiting if !has_told => {
                has_told = true;
                out.remark("stepin: waiting for a decision");
            }
            Progress::Output(stream, bytes)
                if !out.json
                    && out.pass_on(stream, &bytes.0).is_err()
                    && unread_since.get_or_insert_with(Instant::now).elapsed() > UNREAD_TIME
                    && !closed.contains(&stream) =>
            {
                closed.push(stream);
                if !(R::HAS_PIPES && close_output(id, stream)) {
                    return ControlFlow::Break(());
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    })
}

/// Has a command find its reader gone, as it would in a shell. Says whether it will.
fn close_output(id: &str, stream: Stream) -> bool {
    let ask = || Session::agent()?.call(CloseOutput { id: Name::new(id)?, stream });
    ask() == Ok(true)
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
    let refusal = refusal_of(done);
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
        out.remark(format_args!("stepin: {doubt}"));
    }
    Ok(())
}

fn print_saved(done: &Performed, out: &mut Output) {
    // The output remembers a failure, and the rest is still worth saying.
    let _ = out.pass_on(Stream::Stdout, &done.stdout.0);
    let _ = out.pass_on(Stream::Stderr, &done.stderr.0);
    out.remark(format_args!("stepin: {}", repetition_of(done)));
}
