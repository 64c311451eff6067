//! `restart`: runs ended workers again, as the same agents.

use clap::Args;
use stepin::requests::{GetBoundary, ListWorkers, RestartWorker};
use stepin::words::listed;
use stepin::{Happened, Run, WorkerInfo, WorkerState, escape};

use super::limits::remark_on_limits;
use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;

#[derive(Args)]
pub struct RestartArgs {
    /// The worker's name
    #[arg(required_unless_present = "all")]
    name: Option<String>,
    /// Every worker that has ended, but for plain programs that finished with status 0
    #[arg(long, conflicts_with = "name")]
    all: bool,
    /// Have an agent begin a new conversation, and not continue its last
    #[arg(long)]
    fresh: bool,
}

impl RestartArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?;
        if let Some(name) = &self.name {
            return self.restart(name, &mut session, out).map(|()| ExitAs::Done);
        }
        let has_ended =
            |it: &WorkerInfo| matches!(it.state, WorkerState::Exited | WorkerState::Lost);
        // To run such a one again is to do its job twice.
        let (finished, due): (Vec<_>, _) =
            (session.call(ListWorkers {})?.into_iter().filter(has_ended))
                .partition(|worker| worker.status == Some(0) && worker.agent_program.is_none());
        if !finished.is_empty() {
            let names = listed(finished.iter().map(|worker| &worker.name));
            out.remark(format_args!("Left as finished: {names}. Name one to run it again."));
        } else if due.is_empty() {
            out.remark("No worker has ended.");
        }
        let mut exit = ExitAs::Done;
        for WorkerInfo { name, .. } in due {
            let Err(error) = self.restart(name.as_str(), &mut session, out) else { continue };
            let mut refusal: stepin::Refusal = error.downcast()?;
            refusal.message = format!("{name}: {}", refusal.message);
            out.refusal(&refusal);
            let is_known =
                refusal.happened == Happened::Nothing && !matches!(exit, ExitAs::Unknown);
            exit = if is_known { ExitAs::Refused } else { ExitAs::Unknown };
        }
        Ok(exit)
    }

    fn restart(&self, name: &str, session: &mut Session, out: &mut Output) -> anyhow::Result<()> {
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
        Ok(out.either(
            &worker,
            format_args!("{name} is running again, as generation {generation}."),
        )?)
    }
}
