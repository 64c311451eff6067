//! Stepping in from a shell or a script.

use clap::Args;
use serde_json::json;
use stepin::requests::Resize;
use stepin::words::outcome_note;
use stepin::{Aim, Answer, Outcome, Refusal, Size};

use crate::cli::client::session::Session;
use crate::cli::client::waiting::Awaited;
use crate::cli::exit::{Ended, ExitAs};

use crate::cli::print::output::{BOLD, DIM, Output, explain, style_of};

#[derive(Args, Clone)]
pub struct Aimed {
    /// Refuse unless the worker is in this generation
    #[arg(long, value_name = "G")]
    generation: Option<u64>,
    /// Act at most once under this id: a repeat gets the recorded answer
    #[arg(long)]
    id: Option<String>,
}

impl Aimed {
    pub fn at(self, worker: &str) -> Aim {
        let aim = self.generation.map_or_else(|| Aim::current(worker), |it| Aim::new(worker, it));
        self.id.into_iter().fold(aim, Aim::with_id)
    }
}

#[derive(Args)]
pub struct ResizeArgs {
    /// The worker's name
    name: String,
    /// From 1 to 2000
    rows: u32,
    /// From 1 to 2000
    cols: u32,
    #[command(flatten)]
    aimed: Aimed,
}

impl ResizeArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let resize =
            Resize { aim: self.aimed.at(&self.name), size: Size::new(self.rows, self.cols) };
        print_answer(&Session::person()?.awaiting(Awaited::host(&self.name)).call(resize)?, out)
    }
}

pub fn print_answer(answer: &Answer, out: &mut Output) -> Ended {
    print_answer_of(None, answer, out)
}

/// Among several, each answer has its worker's name, and the width that the names take.
pub fn print_answer_of(worker: Option<(&str, usize)>, answer: &Answer, out: &mut Output) -> Ended {
    let measured = answer.measured();
    let outcome = measured.map_or(Outcome::Indeterminate, |measured| measured.outcome);
    if out.json {
        let mut object = answer_object(answer);
        if let Some((name, _)) = worker {
            object["name"] = name.into();
        }
        out.object(&object)?;
    } else {
        let note = measured.map(outcome_note).unwrap_or_default();
        let name = worker.map(|(name, width)| (BOLD, format!("{name:width$}")));
        let reference = answer.reference().to_string();
        let cells = [(style_of(outcome), outcome.to_string()), (DIM, reference), (DIM, note)];
        out.table(&[], &[name.into_iter().chain(cells).collect()])?;
    }
    if let Some(code) = measured.and_then(|measured| measured.refused_as) {
        out.remark(explain(&code.into()));
    } else if outcome == Outcome::Indeterminate {
        out.remark("Whether it took effect is unknown. It will not be sent again.");
    }
    match answer {
        Answer::Repeated(_) => out.remark("This id had been used before, so nothing was sent now."),
        Answer::Unrecorded { cause, .. } => {
            let code = cause.code;
            let message = stepin::escape(&cause.message);
            out.remark(format_args!(
                "This was measured, but not recorded ({code}: {message}). Do not repeat it."
            ));
        }
        Answer::Settled(_) | Answer::Unresolved(_) => {}
    }
    Ok(match answer.outcome() {
        Outcome::Applied => ExitAs::Done,
        Outcome::Refused => ExitAs::Refused,
        Outcome::Indeterminate => ExitAs::Unknown,
    })
}

pub fn answer_object(answer: &Answer) -> serde_json::Value {
    let unresolved =
        || json!({ "intervention_ref": answer.reference(), "outcome": answer.outcome() });
    let mut object = answer.measured().map_or_else(unresolved, |measured| json!(measured));
    object["recorded"] = answer.recorded().is_some().into();
    object["repeated"] = matches!(answer, Answer::Repeated(_)).into();
    if let Some(code) = answer.measured().and_then(|measured| measured.refused_as) {
        object["refusal"] = json!(Refusal::from(code));
    }
    object
}
