//! `attach` and `overview`: sitting at one worker's terminal, or at all.

use clap::Args;
use stepin::requests::ListWorkers;
use stepin::{Code, Refusal};

use super::worker_list;
use crate::cli::client::session::Session;
use crate::cli::config::Config;
use crate::cli::exit::Ended;
use crate::cli::input::is_at_a_terminal;
use crate::cli::print::output::Output;
use crate::cli::screens::attach::{AttachAs, Attaching};

#[derive(Args)]
pub struct AttachArgs {
    /// The worker's name, which may be left out if there is only one
    name: Option<String>,
    /// Watch, without typing or resizing
    #[arg(long, short)]
    read_only: bool,
}

impl AttachArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?;
        let config = Config::load(&session.home)?;
        let name = self.name.map_or_else(|| only_worker(&mut session, out), Ok)?;
        let role = if self.read_only { AttachAs::Reader } else { AttachAs::Writer };
        Attaching { session, config, role }.attach(&name, out)
    }
}

pub fn overview(out: &mut Output) -> Ended {
    if out.json || !is_at_a_terminal() {
        let message = "the overview needs a terminal. From a script, use `stepin ls`";
        return Err(Refusal::new(Code::RequestInvalid, message).into());
    }
    let mut session = Session::person()?;
    session.call(ListWorkers {})?;
    let config = Config::load(&session.home)?;
    Attaching { session, config, role: AttachAs::Writer }.overview(out)
}

fn only_worker(session: &mut Session, out: &mut Output) -> anyhow::Result<String> {
    let all = session.call(ListWorkers {})?;
    let live: Vec<_> = all.iter().filter(|worker| worker.is_live()).collect();
    if let ([only], _) | (_, &[only]) = (&all[..], &live[..]) {
        return Ok(only.name.to_string());
    } else if all.is_empty() {
        return Err(Refusal::new(
            Code::WorkerUnknown,
            "there are no workers yet; `stepin run -- CMD` starts one",
        )
        .into());
    }
    worker_list::print_list(&all, out)?;
    Err(Refusal::new(
        Code::RequestInvalid,
        "there are several workers, so name one: stepin attach NAME",
    )
    .into())
}
