//! `restart`: runs ended workers again, as the same agents.

use clap::Args;
use stepin::requests::{GetBoundary, ListWorkers, RestartWorker};
use stepin::words::listed;
use stepin::{Run, WorkerState, escape};

use super::limits::remark_on_limits;
use super::several::{each_once, for_each, names_of};
use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;

#[derive(Args)]
pub struct RestartArgs {
    /// The workers' names
    #[arg(required_unless_present = "all", value_name = "NAME")]
    names: Vec<String>,
    /// Every worker that has ended, but for plain programs that finished by themselves, and after a
    /// crash those that you had stopped
    #[arg(long, conflicts_with = "names")]
    all: bool,
    /// Have an agent begin a new conversation, and not continue its last
    #[arg(long)]
    fresh: bool,
}

impl RestartArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?;
        let names = match &self.names[..] {
            [name] => return self.restart(name, &mut session, out),
            [] => all_due(&mut session, out)?,
            names => each_once(names.into()),
        };
        Ok(for_each(&names, out, |name, out| self.restart(name, &mut session, out)))
    }

    fn restart(&self, name: &str, session: &mut Session, out: &mut Output) -> Ended {
        // Only its environment and size are used.
        let like = Run::new([""]);
        let like = if self.fresh { like.fresh() } else { like };
        let worker = session.call(RestartWorker { worker: name.into(), like })?;
        remark_on_limits(&worker, out);
        if worker.agent_program.is_some()
            && let Ok(boundary) = session.call(GetBoundary { worker: name.into() })
        {
            boundary.remarks.iter().for_each(|remark| out.remark(escape(remark)));
        }
        let generation = worker.generation;
        out.either(&worker, format_args!("{name} is running again, as generation {generation}."))?;
        Ok(ExitAs::Done)
    }
}

fn all_due(session: &mut Session, out: &mut Output) -> anyhow::Result<Vec<String>> {
    let ended =
        Vec::from_iter(session.call(ListWorkers {})?.into_iter().filter(|it| !it.is_live()));
    let is_after_a_crash = ended.iter().any(|worker| worker.state == WorkerState::Lost);
    // To run such a one again is to do its job twice.
    let (finished, due): (Vec<_>, _) = ended.into_iter().partition(|worker| match worker.status {
        _ if worker.stopped => is_after_a_crash,
        Some(..=127) => worker.agent_program.is_none(),
        _ => false,
    });
    if !finished.is_empty() {
        let names = listed(names_of(&finished));
        out.remark(format_args!("Left as finished: {names}. Name one to run it again."));
    } else if due.is_empty() {
        out.remark("No worker has ended.");
    }
    Ok(names_of(&due))
}
