//! `freeze` and `thaw`, and what each worker's host answered.

use std::io;

use clap::Args;
use serde_json::{Value, json};
use stepin::requests::{FreezeUnrecorded, FreezeWorkers, ThawWorkers};
use stepin::words::{listed, outcome_note};
use stepin::{Answer, Code, Happened, Outcome, Swept, escape};

use super::intervene::answer_object;
use crate::cli::client::direct;
use crate::cli::client::session::Session;
use crate::cli::client::waiting::Awaited;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::{BAD, BOLD, Cell, DIM, Output, style_of};

#[derive(Args)]
pub struct FreezeArgs {
    /// One worker, or else everything
    name: Option<String>,
    /// Act with no record. Allowed only while the ledger takes none, or the daemon does not answer
    #[arg(long)]
    unrecorded: bool,
}

impl FreezeArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let what = self.name.as_deref().map_or("Everything".into(), escape);
        let awaited = Awaited::Hosts(self.name.clone(), "hold its processes");
        let mut session = Session::person()?.awaiting(awaited);
        let swept: Vec<Swept> = if self.unrecorded && direct::must_go_direct(&session.home) {
            direct::freeze(&session.home, self.name.as_deref())?
        } else if self.unrecorded {
            session.call(FreezeUnrecorded { worker: self.name })?
        } else {
            session.call(FreezeWorkers { worker: self.name })?
        };
        let exit = print_swept(&swept, out);
        if self.unrecorded {
            out.remark(
                "None of this is recorded. The hosts hold the processes until `stepin thaw`.",
            );
        } else {
            out.remark(format_args!(
                "{what} is frozen, with its grants, requests and approvals void, \
                 until `stepin thaw`."
            ));
        }
        warn_of_the_rest(&swept, "Not seen stopped, and may still be running", out);
        Ok(exit)
    }
}

#[derive(Args)]
pub struct ThawArgs {
    /// One worker, or else everything
    name: Option<String>,
}

impl ThawArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let what = match &self.name {
            Some(name) => format!("{} is not frozen", escape(name)),
            None => "Nothing is frozen".into(),
        };
        let awaited = Awaited::Hosts(self.name.clone(), "let it go on");
        let swept = Session::person()?.awaiting(awaited).call(ThawWorkers { worker: self.name })?;
        let exit = print_swept(&swept, out);
        if swept.iter().all(has_followed) {
            out.remark(format_args!("{what} now."));
        }
        warn_of_the_rest(&swept, "Not seen to go on, and may need another thaw", out);
        Ok(exit)
    }
}

/// Prints each worker's answer, and gives the worst.
pub fn print_swept(swept: &[Swept], out: &mut Output) -> ExitAs {
    let printed = print(swept, out);
    worst(swept).despite(printed, out)
}

fn print(swept: &[Swept], out: &mut Output) -> io::Result<()> {
    if out.json {
        return swept.iter().try_for_each(|one| out.object(&object(one)));
    }
    let rows: Vec<_> = swept.iter().filter(|one| !has_ended(one)).map(row).collect();
    out.table(&[], &rows)
}

fn object(Swept { worker, answer }: &Swept) -> Value {
    let mut object = match answer {
        Ok(answer) => answer_object(answer),
        Err(refusal) => json!({ "refusal": refusal }),
    };
    object["name"] = json!(worker);
    object
}

fn row(Swept { worker, answer }: &Swept) -> Vec<Cell> {
    let (verdict, note) = match answer.as_ref().map(Answer::measured) {
        Ok(measured) => {
            let outcome = measured.map_or(Outcome::Indeterminate, |measured| measured.outcome);
            let note = measured.map(outcome_note).unwrap_or_default();
            ((style_of(outcome), outcome.to_string()), note)
        }
        Err(refusal) => ((BAD, refusal.code.to_string()), escape(&refusal.message)),
    };
    vec![(BOLD, worker.to_string()), verdict, (DIM, note)]
}

fn worst(swept: &[Swept]) -> ExitAs {
    let mut worst = ExitAs::Done;
    for one in swept {
        match one.answer.as_ref().map(Answer::outcome) {
            Ok(Outcome::Applied) => {}
            Ok(Outcome::Indeterminate) => return ExitAs::Unknown,
            Err(refusal) if refusal.happened == Happened::Unknown => return ExitAs::Unknown,
            _ if has_ended(one) => {}
            _ => worst = ExitAs::Refused,
        }
    }
    worst
}

/// Names the workers whose processes were not seen to follow the latch.
fn warn_of_the_rest(swept: &[Swept], warning: &str, out: &mut Output) {
    let rest: Vec<_> =
        swept.iter().filter(|one| !has_followed(one)).map(|one| &one.worker).collect();
    if !rest.is_empty() {
        out.remark(format_args!("{warning}: {}.", listed(rest)));
    }
}

fn has_followed(one: &Swept) -> bool {
    let measured = one.answer.as_ref().ok().and_then(Answer::measured);
    measured.is_some_and(|measured| measured.committed) || has_ended(one)
}

/// An ended worker has nothing left to hold.
fn has_ended(Swept { answer, .. }: &Swept) -> bool {
    let code = answer
        .as_ref()
        .map_or_else(|refusal| Some(refusal.code), |answer| answer.recorded()?.refused_as);
    code == Some(Code::WorkerExited)
}
