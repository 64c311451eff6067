//! Starting workers, looking at them, and removing them.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use stepin::requests::{FollowRun, GetScreen, RemoveWorker, RestartWorker, StartWorker};
use stepin::{Protections, Size, WorkerState};

use crate::cli::client::session::Session;
use crate::cli::client::waiting::Awaited;
use crate::cli::config::Config;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;
use crate::cli::screens::attach::{self, AttachAs, Attaching};

#[derive(Args)]
pub struct RunArgs {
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

impl RunArgs {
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
            let worker = session.call(StartWorker { run })?;
            let mut object = json!(worker);
            if self.confine {
                object["protections"] = json!(Protections::of_this_kernel());
            }
            out.either(&object, &worker.name)?;
            return Ok(ExitAs::Done);
        }
        // A mistake in the settings must not come to light once the program is running.
        let config = Config::load(&session.home)?;
        let worker = session.call(StartWorker { run: run.await_viewer() })?;
        let role = AttachAs::Starter { keeps_size: self.size.is_some() };
        Attaching { session, config, role }.attach(worker.name.as_str(), out)
    }
}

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
        let mut status = None;
        Session::person()?.follow(FollowRun { run: self.name.as_str().into() }, |run| {
            status = run.worker.status;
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
        Session::person()?
            .awaiting(Awaited::host(&self.name))
            .call(RemoveWorker { worker: self.name.clone() })?;
        out.either(
            &json!({ "name": self.name, "removed": true }),
            format_args!("Removed {}.", self.name),
        )?;
        Ok(ExitAs::Done)
    }
}

fn protections_in_words(Protections { abi, files, tracing, signals }: Protections) -> String {
    let word = |protected| if protected { "yes" } else { "NO" };
    let (files, tracing, signals) = (word(files), word(tracing), word(signals));
    format!(
        "Landlock {abi} protects files: {files}; against tracing: {tracing}; \
         against signals: {signals}. The network stays open."
    )
}
