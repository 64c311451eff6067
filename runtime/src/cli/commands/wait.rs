//! `wait`: for a worker's end, or for an activity of its agent's.

use std::time::{Duration, Instant};

use clap::Args;
use serde_json::json;
use stepin::requests::GetChanges;
use stepin::words::need_in_words;
use stepin::{Activity, Code, Refusal, WorkerInfo, WorkerState};

use crate::cli::client::runs::RunUpdates;
use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::input::{parse_time, parse_word};
use crate::cli::print::changes::warn_of_changes;
use crate::cli::print::output::Output;

#[derive(Args)]
pub struct WaitArgs {
    /// The worker's name
    name: String,
    /// Wait only until its agent is starting, working, waiting or idle. Several may be given
    #[arg(long, value_name = "ACTIVITY", value_delimiter = ',', value_parser = parse_word::<Activity>)]
    until: Vec<Activity>,
    /// Give up after this long, with status 124
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    timeout: Option<Duration>,
}

impl WaitArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let (name, mut asking) = (self.name.as_str(), Session::person()?);
        let until = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let (updates, mut is_frozen) = (RunUpdates::of(name.into())?, false);
        // However short the time, it is told how the run stands.
        let mut next =
            updates.next(until.map(|it| it.max(Instant::now() + Duration::from_secs(1))))?;
        let mut last = String::new();
        while let Some(run) = next {
            let worker = &run.worker;
            let may_be_news =
                worker.protected_path_changed || worker.confined && worker.status.is_some();
            if may_be_news && !is_frozen {
                let changed = asking.call(GetChanges { worker: name.into() });
                warn_of_changes(name, changed.ok().flatten(), out);
            }
            is_frozen = may_be_news;
            match (run.end, self.until.is_empty()) {
                (Some(_), true) => return ended(worker, out),
                (None, true) => {}
                (Some(_), false) => {
                    return Err(
                        Refusal::new(Code::WorkerExited, format!("{name} ended first")).into()
                    );
                }
                (None, false) => {
                    check_it_says(worker)?;
                    if worker.activity.is_some_and(|it| self.until.contains(&it)) {
                        out.either(worker, activity_in_words(worker))?;
                        return Ok(ExitAs::Done);
                    }
                }
            }
            last = activity_in_words(worker);
            next = updates.next(until)?;
        }
        out.remark(format_args!("The time is up. {last}"));
        Ok(ExitAs::Unknown)
    }
}

fn ended(worker: &WorkerInfo, out: &mut Output) -> Ended {
    let WorkerInfo { name, state, status, .. } = worker;
    if out.json {
        out.object(&json!({ "name": name, "state": state, "status": status }))?;
    } else if status.is_none() {
        out.remark(format_args!("{name} was lost with its host, so how it ended is unknown."));
    }
    Ok(status.map_or(ExitAs::Unknown, ExitAs::Program))
}

/// Refuses a worker that will never say what it is doing.
pub fn check_it_says(worker: &WorkerInfo) -> Result<(), Refusal> {
    let message = || {
        format!("{} runs no agent's program that stepin knows, and has no activity", worker.name)
    };
    let says = worker.agent_program.is_some() || worker.activity.is_some();
    says.then_some(()).ok_or_else(|| Refusal::new(Code::RequestInvalid, message()))
}

pub fn activity_in_words(worker: &WorkerInfo) -> String {
    let name = &worker.name;
    match (worker.state, worker.activity, worker.waiting_for) {
        (WorkerState::Running, _, Some(need)) => {
            format!("{name} waits for {}.", need_in_words(need))
        }
        (WorkerState::Running, Some(activity), None) => format!("{name} is {activity}."),
        (WorkerState::Exited, ..) => format!("{name} has exited."),
        (state, ..) => format!("{name} is {state}."),
    }
}
