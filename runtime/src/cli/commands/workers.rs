//! `rm`: takes an ended worker off the list.

use clap::Args;
use serde_json::json;
use stepin::requests::{GetChanges, RemoveWorker};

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
    pub fn remove(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?.awaiting(Awaited::host(&self.name));
        let changed = session.call(GetChanges { worker: self.name.clone() }).ok().flatten();
        session.call(RemoveWorker { worker: self.name.clone() })?;
        warn_of_changes(&self.name, changed, out);
        out.either(
            &json!({ "name": self.name, "removed": true }),
            format_args!("Removed {}.", self.name),
        )?;
        Ok(ExitAs::Done)
    }
}
