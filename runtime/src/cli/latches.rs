//! Freezing, thawing, and the mode.

use clap::{Args, ValueEnum};
use serde_json::json;
use stepin::records::Mode;
use stepin::server::{PersonCall, Reading};
use stepin::{Answer, Authority, Code, Happened, Outcome, Swept, escape};

use super::intervene::answer_object;
use super::output::{BAD, BOLD, DIM, Output};
use super::session::Session;
use super::timeline::{outcome_note, style_of};
use super::{Ended, Exit};

#[derive(Args)]
pub struct Freeze {
    /// One worker, or else everything
    name: Option<String>,
    /// Act with no record. Allowed only while the ledger is sealed or cannot be written
    #[arg(long)]
    unrecorded: bool,
}

impl Freeze {
    pub fn run(self, out: &mut Output) -> Ended {
        let what = self.name.as_deref().map_or("Everything".into(), escape);
        let swept: Vec<Swept> = Session::person()?
            .call(PersonCall::Freeze { worker: self.name, unrecorded: self.unrecorded })?;
        let exit = print_swept(&swept, out)?;
        out.remark(match self.unrecorded {
            true => "None of this is recorded. The hosts hold the processes until `stepin thaw`.".into(),
            false => format!("{what} is frozen, with its grants, requests and approvals void, until `stepin thaw`."),
        });
        warn_of_the_rest(&swept, "Not seen stopped, and may still be running", out);
        Ok(exit)
    }
}

#[derive(Args)]
pub struct Thaw {
    /// One worker, or else everything
    name: Option<String>,
}

impl Thaw {
    pub fn run(self, out: &mut Output) -> Ended {
        let what = self
            .name
            .as_deref()
            .map_or("Nothing is frozen".into(), |name| format!("{} is not frozen", escape(name)));
        let swept: Vec<Swept> = Session::person()?.call(PersonCall::Thaw(self.name))?;
        let exit = print_swept(&swept, out)?;
        out.remark(format_args!("{what} now."));
        warn_of_the_rest(&swept, "Not seen to go on, and may need another thaw", out);
        Ok(exit)
    }
}

/// Names the workers whose processes were not seen to follow the latch.
fn warn_of_the_rest(swept: &[Swept], warning: &str, out: &mut Output) {
    let followed = |one: &&Swept| {
        let measured = one.answer.as_ref().ok().and_then(Answer::measured);
        measured.is_some_and(|measured| measured.committed) || has_ended(one)
    };
    let rest: Vec<_> =
        swept.iter().filter(|one| !followed(one)).map(|one| one.worker.as_str()).collect();
    if !rest.is_empty() {
        out.remark(format_args!("{warning}: {}.", rest.join(", ")));
    }
}

/// An ended worker has nothing left to hold.
fn has_ended(Swept { answer, .. }: &Swept) -> bool {
    let code = answer
        .as_ref()
        .map_or_else(|refusal| Some(refusal.code), |answer| answer.recorded()?.refused_as);
    code == Some(Code::WorkerExited)
}

/// Prints each worker's answer, and gives the worst.
pub fn print_swept(swept: &[Swept], out: &mut Output) -> Ended {
    let (mut rows, mut exit) = (Vec::new(), Exit::Done);
    for one @ Swept { worker, answer } in swept {
        exit = match answer.as_ref().map(Answer::outcome) {
            Ok(Outcome::Indeterminate) => Exit::Unknown,
            Err(refusal) if refusal.happened == Happened::Unknown => Exit::Unknown,
            Ok(Outcome::Applied) => exit,
            _ if exit == Exit::Unknown || has_ended(one) => exit,
            _ => Exit::Refused,
        };
        let (mut object, verdict, note) = match answer {
            Ok(answer) => {
                let outcome =
                    answer.measured().map_or(Outcome::Indeterminate, |measured| measured.outcome);
                (
                    answer_object(answer),
                    (style_of(outcome), outcome.to_string()),
                    answer.measured().map(outcome_note).unwrap_or_default(),
                )
            }
            Err(refusal) => (
                json!({ "refusal": refusal }),
                (BAD, refusal.code.to_string()),
                escape(&refusal.message),
            ),
        };
        object["name"] = json!(worker);
        if out.json {
            out.object(&object)?
        } else if !has_ended(one) {
            rows.push(vec![(BOLD, worker.to_string()), verdict, (DIM, note)])
        }
    }
    out.table(&[], &rows)?;
    Ok(exit)
}

#[derive(Args)]
pub struct SetMode {
    /// The mode to set. Without one, the mode is shown
    #[arg(value_enum)]
    mode: Option<Wanted>,
    /// Refuse unless the authority epoch is this one
    #[arg(long, value_name = "E", requires = "mode")]
    epoch: Option<u64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Wanted {
    /// Only a person allows an effect
    HumanGated,
    /// A grant does too
    Policy,
    /// So do three of four seats
    Quorum,
}

impl SetMode {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?;
        let mut now: Authority = session.call(Reading::Authority)?;
        if let Some(wanted) = self.mode {
            let mode = [Mode::HumanGated, Mode::Policy, Mode::Quorum][wanted as usize];
            session
                .call::<()>(PersonCall::SetMode { mode, epoch: self.epoch.unwrap_or(now.epoch) })?;
            now = session.call(Reading::Authority)?;
        }
        out.either(
            &json!({ "mode": now.mode, "authority_epoch": now.epoch, "frozen": now.frozen }),
            now.mode,
        )?;
        if now.mode == Mode::Quorum && now.seats.len() != 4 {
            out.remark(format_args!(
                "A quorum needs exactly four seats, and {} are enrolled.",
                now.seats.len()
            ));
        }
        Ok(Exit::Done)
    }
}
