//! Parses the arguments, runs the command, and turns how it ended into an exit status.

use std::process::ExitCode;

use stepin::{Code, Happened, Refusal};

use super::commands::{help, hook};
use super::done;
use super::exit::ExitAs;
use super::print::output::Output;

pub fn main() -> ExitCode {
    if let Some(status) = hook::run_if_plain() {
        return status.into();
    }
    let (json, command) = match help::parse() {
        Ok(parsed) => parsed,
        Err(status) => return status.into(),
    };
    let mut out = Output::new(json);
    let passes_status = command.passes_status();
    let only_prints = command.only_prints();
    let exit = match command.run(&mut out) {
        Ok(exit) => exit,
        // It was cut short, and what it had yet to do is not known.
        Err(error) if out.failed_with(&error) && !only_prints => ExitAs::Unknown,
        Err(error) if out.failed_with(&error) => ExitAs::Done,
        Err(error) => report(error, &mut out),
    };
    ExitCode::from(match (exit.despite(out.finish(), &mut out), passes_status) {
        (ExitAs::Done, _) => 0,
        (ExitAs::Program(status), _) => status,
        (ExitAs::Refused, false) => 1,
        (ExitAs::Unknown, false) => 3,
        (ExitAs::Unknown, true) => 124,
        (ExitAs::Refused, true) => 125,
    })
}

fn report(error: anyhow::Error, out: &mut Output) -> ExitAs {
    let invalid = |error| Refusal::new(Code::RequestInvalid, format!("{error:#}"));
    let refusal = done::qualify(error.downcast().unwrap_or_else(invalid));
    out.refusal(&refusal);
    if refusal.happened == Happened::Nothing { ExitAs::Refused } else { ExitAs::Unknown }
}
