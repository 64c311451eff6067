//! `rm`: takes ended workers off the list, and their worktrees away.

use clap::Args;
use serde_json::json;
use stepin::requests::{GetChanges, ListWorkers, RemoveWorker};
use stepin::words::{GIT_UNCONFINED, listed, removal_in_words};

use super::several::{each_once, for_each, names_of};
use crate::cli::client::session::Session;
use crate::cli::client::waiting::Awaited;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::changes::warn_of_changes;
use crate::cli::print::output::Output;

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct RemoveArgs {
    /// The workers' names
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Every worker that has ended
    #[arg(long)]
    all: bool,
}

impl RemoveArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let names = match &self.names[..] {
            [name] => return remove(name, out),
            [] => all_ended(out)?,
            _ => each_once(self.names),
        };
        Ok(for_each(&names, out, remove))
    }
}

fn all_ended(out: &mut Output) -> anyhow::Result<Vec<String>> {
    let all = Session::person()?.call(ListWorkers {})?;
    let (ended, running): (Vec<_>, _) = all.into_iter().partition(|it| !it.is_live());
    if !running.is_empty() {
        let names = listed(names_of(&running));
        out.remark(format_args!("Left running: {names}. `stepin stop --all` ends them."));
    } else if ended.is_empty() {
        out.remark("There are no workers.");
    }
    Ok(names_of(&ended))
}

fn remove(name: &str, out: &mut Output) -> Ended {
    let mut session = Session::person()?.awaiting(Awaited::host(name));
    let changed = session.call(GetChanges { worker: name.into() }).ok().flatten();
    let cleanup = session.call(RemoveWorker { worker: name.into() })?;
    warn_of_changes(name, changed, out);
    let mut object = json!({ "name": name, "removed": true });
    if let Some(cleanup) = &cleanup {
        object["worktree"] = json!(cleanup);
    }
    out.either(&object, removal_in_words(name, cleanup.as_ref()))?;
    if cleanup.is_some_and(|cleanup| !cleanup.confined) {
        out.remark(GIT_UNCONFINED);
    }
    Ok(ExitAs::Done)
}
