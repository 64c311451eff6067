//! Starting workers, listing them, looking at them, and removing them.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use stepin::server::{PersonCall, Reading};
use stepin::{Protections, Size, WorkerInfo, WorkerState, escape};

use super::attach::{self, AttachAs, Attaching};
use super::config::Config;
use super::output::{BAD, BOLD, Cell, DIM, DOUBT, GOOD, Output, PLAIN, counted, listed, roughly};
use super::session::Session;
use super::{Ended, Exit};

#[derive(Args)]
pub struct Run {
    /// The worker's name, by default the program's
    #[arg(long, short)]
    name: Option<String>,
    /// Start it, print its name, and do not attach
    #[arg(long, short)]
    detach: bool,
    /// The terminal's size until your window changes, by default this terminal's or 24x80
    #[arg(long, value_name = "ROWSxCOLS")]
    size: Option<Size>,
    /// Let it write only to this directory and a temporary one, and hide the home from it
    #[arg(long)]
    confine: bool,
    /// A further path that a confined worker may write to. May be repeated
    #[arg(long, value_name = "PATH", requires = "confine")]
    writable: Vec<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Run {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?;
        let mut run = stepin::Run::new(self.command)
            .size(self.size.or_else(attach::window_size).unwrap_or_default());
        if let Some(name) = self.name {
            run = run.name(name);
        }
        if self.confine {
            run = run.confine(self.writable);
            out.remark(protections_in_words(Protections::of_this_kernel()));
        }
        if self.detach {
            let worker: WorkerInfo = session.call(PersonCall::Run(run.into()))?;
            let mut object = json!(worker);
            if self.confine {
                object["protections"] = json!(Protections::of_this_kernel());
            }
            out.either(&object, &worker.name)?;
            return Ok(Exit::Done);
        }
        // A mistake in the settings must not come to light once the program is running.
        let config = Config::load(&session.home)?;
        let worker: WorkerInfo = session.call(PersonCall::Run(run.await_viewer().into()))?;
        let role = AttachAs::Starter { keeps_size: self.size.is_some() };
        Attaching { session, config, role }.attach(worker.name.as_str(), out)
    }
}

#[derive(Args)]
pub struct Named {
    /// The worker's name
    name: String,
}

impl Named {
    pub fn screen(self, out: &mut Output) -> Ended {
        let text: String = Session::person()?.call(Reading::Screen(self.name.clone()))?;
        out.either(&json!({ "name": self.name, "text": text }), &text)?;
        Ok(Exit::Done)
    }

    pub fn wait(self, out: &mut Output) -> Ended {
        let exit: Option<stepin::Exit> =
            Session::person()?.persist(|| Reading::Wait(self.name.clone()))?;
        let status = exit.map(stepin::Exit::status);
        if out.json {
            let state = if exit.is_some() { WorkerState::Exited } else { WorkerState::Lost };
            out.object(&json!({ "name": self.name, "state": state, "status": status }))?;
        } else if exit.is_none() {
            out.remark(format_args!(
                "{} was lost with its host, so how it ended is unknown.",
                self.name
            ));
        }
        Ok(status.map_or(Exit::Unknown, Exit::Program))
    }

    pub fn restart(self, out: &mut Output) -> Ended {
        // Only its environment and size are used.
        let like = Box::new(stepin::Run::new([""]));
        let worker: WorkerInfo =
            Session::person()?.call(PersonCall::Restart { worker: self.name, like })?;
        out.either(
            &worker,
            format_args!("{} is running again, as generation {}.", worker.name, worker.generation),
        )?;
        Ok(Exit::Done)
    }

    pub fn remove(self, out: &mut Output) -> Ended {
        Session::person()?.call::<()>(PersonCall::Remove(self.name.clone()))?;
        out.either(
            &json!({ "name": self.name, "removed": true }),
            format_args!("Removed {}.", self.name),
        )?;
        Ok(Exit::Done)
    }
}

pub fn list(out: &mut Output) -> Ended {
    let workers: Vec<WorkerInfo> = Session::person()?.call(Reading::Workers)?;
    print_list(&workers, out)?;
    Ok(Exit::Done)
}

pub fn print_list(workers: &[WorkerInfo], out: &mut Output) -> std::io::Result<()> {
    if out.json {
        return workers.iter().try_for_each(|worker| out.object(worker));
    } else if workers.is_empty() {
        out.remark("No workers. Start one with `stepin run -- CMD`.");
        return Ok(());
    }
    let rows: Vec<_> = workers.iter().map(row).collect();
    out.table(&["NAME", "STATE", "GEN", "SIZE", "IDLE", "WANTS", "TITLE"], &rows)
}

fn row(worker: &WorkerInfo) -> Vec<Cell> {
    let state = match (worker.state, worker.status) {
        (WorkerState::Exited, Some(status)) => {
            (if status == 0 { DIM } else { BAD }, format!("exited {status}"))
        }
        (WorkerState::Running, _) => (GOOD, worker.state.to_string()),
        _ => (DOUBT, worker.state.to_string()),
    };
    let wants = [
        (worker.pending > 0).then(|| counted(worker.pending, "approval")),
        worker.bell.then(|| "bell".into()),
    ];
    vec![
        (BOLD, worker.name.to_string()),
        state,
        (PLAIN, worker.generation.to_string()),
        (PLAIN, worker.size().map_or("-".into(), |size| size.to_string())),
        (PLAIN, worker.idle_s.map_or("-".into(), roughly)),
        (DOUBT, listed(wants.into_iter().flatten())),
        (PLAIN, escape(&worker.title)),
    ]
}

fn protections_in_words(Protections { abi, files, tracing, signals }: Protections) -> String {
    let word = |protected| if protected { "yes" } else { "NO" };
    let (files, tracing, signals) = (word(files), word(tracing), word(signals));
    format!(
        "Landlock {abi} protects files: {files}; against tracing: {tracing}; \
         against signals: {signals}. The network stays open."
    )
}
