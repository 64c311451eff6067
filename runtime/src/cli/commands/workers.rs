//! Looking at one worker, waiting for it, running it again, and removing it.

use clap::Args;
use serde_json::json;
use stepin::requests::{FollowRun, GetChanges, GetScreen, RemoveWorker, RestartWorker};
use stepin::{ProtectedItem, WorkerState};

use crate::cli::client::session::Session;
use crate::cli::client::waiting::Awaited;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::changes::warn_of_changes;
use crate::cli::print::output::Output;

#[derive(Args)]
pub struct WorkerArgs {
    /// The worker's name
    name: String,
}

impl WorkerArgs {
    pub fn screen(self, out: &mut Output) -> Ended {
        let text = Session::person()?
            .awaiting(Awaited::host(&self.name))
            .call(GetScreen { worker: self.name.clone() })?;
        out.either(&json!({ "name": self.name, "text": text }), &text)?;
        Ok(ExitAs::Done)
    }

    pub fn wait(self, out: &mut Output) -> Ended {
        let (mut status, mut is_frozen) = (None, false);
        let mut asking = Session::person()?;
        Session::person()?.follow(FollowRun { run: self.name.as_str().into() }, |run| {
            let worker = run.worker;
            let may_be_news =
                worker.protected_path_changed || worker.confined && worker.status.is_some();
            if may_be_news && !is_frozen {
                warn_of_changes(&self.name, self.changes(&mut asking), out);
            }
            (status, is_frozen) = (worker.status, may_be_news);
            Ok(())
        })?;
        if out.json {
            let state = if status.is_some() { WorkerState::Exited } else { WorkerState::Lost };
            out.object(&json!({ "name": self.name, "state": state, "status": status }))?;
        } else if status.is_none() {
            out.remark(format_args!(
                "{} was lost with its host, so how it ended is unknown.",
                self.name
            ));
        }
        Ok(status.map_or(ExitAs::Unknown, ExitAs::Program))
    }

    pub fn restart(self, out: &mut Output) -> Ended {
        // Only its environment and size are used.
        let like = stepin::Run::new([""]);
        let worker = Session::person()?.call(RestartWorker { worker: self.name, like })?;
        out.either(
            &worker,
            format_args!("{} is running again, as generation {}.", worker.name, worker.generation),
        )?;
        Ok(ExitAs::Done)
    }

    pub fn remove(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?.awaiting(Awaited::host(&self.name));
        let changed = self.changes(&mut session);
        session.call(RemoveWorker { worker: self.name.clone() })?;
        warn_of_changes(&self.name, changed, out);
        out.either(
            &json!({ "name": self.name, "removed": true }),
            format_args!("Removed {}.", self.name),
        )?;
        Ok(ExitAs::Done)
    }

    fn changes(&self, session: &mut Session) -> Option<Vec<ProtectedItem>> {
        session.call(GetChanges { worker: self.name.clone() }).ok().flatten()
    }
}
