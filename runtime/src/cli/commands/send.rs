//! `send`: types into a worker, and may wait for the turn that this begins.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use anyhow::Context;
use clap::Args;
use stepin::requests::{LocateWorker, SendText, SubmitText};
use stepin::{Activity, Bytes, Code, MAX_TEXT, Need, Refusal, WorkerInfo, WorkerState};

use super::intervene::{Aimed, answer_object, print_answer};
use super::wait::{activity_in_words, check_it_says};
use crate::cli::client::runs::RunUpdates;
use crate::cli::client::session::Session;
use crate::cli::client::waiting::Awaited;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::input::{parse_time, read_stdin};
use crate::cli::print::output::Output;
use crate::cli::print::slow::Slow;

/// How long an agent's program gets to be ready for a prompt.
const START_TIME: Duration = Duration::from_secs(60);
/// How long it gets to show that it has taken one. Its own commands, such as /help, begin no turn.
const TAKING_TIME: Duration = Duration::from_secs(15);
/// From the end of one turn until a prompt that was queued has begun the next.
const QUEUE_TIME: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct SendArgs {
    /// The worker's name
    name: String,
    /// What to type, by default standard input. None of it is kept
    text: Option<OsString>,
    /// Press Enter afterwards. An agent's program takes that as a prompt
    #[arg(long)]
    enter: bool,
    /// Return only when the agent's turn has ended, or needs a person
    #[arg(long)]
    wait: bool,
    /// Wait at most this long, and then exit with 3
    #[arg(long, value_name = "TIME", value_parser = parse_time, requires = "wait")]
    timeout: Option<Duration>,
    #[command(flatten)]
    aimed: Aimed,
}

impl SendArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let text = match self.text {
            Some(text) => Bytes::from(text),
            // At a terminal this means Enter alone, and nobody is waiting to type a text.
            None if self.enter && io::stdin().is_terminal() => Bytes::default(),
            None => Bytes(read_stdin(MAX_TEXT)?),
        };
        let (mut session, aim) =
            (Session::person()?.awaiting(Awaited::host(&self.name)), self.aimed.at(&self.name));
        let until = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        if !self.enter && !self.wait {
            return print_answer(&session.call(SendText { aim, text })?, out);
        }
        // A worker that is not listed may still have an answer under the id.
        let before = session.call(LocateWorker { worker: self.name }).map(|it| it.worker);
        let before = match before {
            Ok(worker) if worker.activity == Some(Activity::Starting) && self.enter => {
                Ok(once_started(&worker)?)
            }
            before => before,
        };
        if let (Ok(worker), true) = (&before, self.enter) {
            check_it_is_at_no_menu(worker, &text)?;
        }
        let before =
            self.wait.then(|| before.and_then(|it| check_it_says(&it).map(|()| it))).transpose()?;
        let answer = if self.enter {
            session.call(SubmitText { aim, text })?
        } else {
            session.call(SendText { aim, text })?
        };
        let Some(before) = before.filter(|_| answer.outcome() == stepin::Outcome::Applied) else {
            return print_answer(&answer, out);
        };
        let waited = end_of_turn(&before, until);
        let (worker, has_ended) = waited.map_err(|error| {
            Refusal::new(
                Code::ParticipantIndeterminate,
                format!("the text was typed, but {error:#}"),
            )
        })?;
        let mut object = answer_object(&answer);
        object["worker"] = serde_json::to_value(&worker)?;
        out.either(&object, activity_in_words(&worker))?;
        if !has_ended {
            out.remark("The text was typed, and no turn was seen to end after it.");
        }
        Ok(if has_ended { ExitAs::Done } else { ExitAs::Unknown })
    }
}

/// Waits until it takes a prompt. What is typed before that is lost, or answers a question.
fn once_started(worker: &WorkerInfo) -> anyhow::Result<WorkerInfo> {
    let words = format!("waiting for {} to start.", worker.name);
    let (_slow, until) = (Slow::new(|| words), Instant::now() + START_TIME);
    let (updates, mut last) = (RunUpdates::of(worker.aim())?, worker.clone());
    while last.activity == Some(Activity::Starting)
        && let Some(run) = updates.next(Some(until))?
    {
        last = run.worker;
    }
    if last.activity == Some(Activity::Starting) || last.waiting_for == Some(Need::SignIn) {
        return Err(not_typed(&last, ""));
    }
    Ok(last)
}

/// Refuses to submit more than one key to a menu, where Enter would take whatever is selected.
fn check_it_is_at_no_menu(worker: &WorkerInfo, text: &Bytes) -> anyhow::Result<()> {
    use Need::{Permission, Question, Setup, Trust};
    if text.0.len() > 1 && matches!(worker.waiting_for, Some(Setup | Trust | Permission | Question))
    {
        return Err(not_typed(worker, " Attach to answer that, or send its keys without --enter"));
    }
    Ok(())
}

fn not_typed(worker: &WorkerInfo, advice: &str) -> anyhow::Error {
    let message = format!("nothing was typed: {}{advice}", activity_in_words(worker));
    Refusal::new(Code::TerminalInputBlocked, message.trim_end_matches('.')).into()
}

/// Gives the worker as it was last seen, and whether what was typed after `before` has led to the
/// end of a turn, or to a need.
fn end_of_turn(before: &WorkerInfo, until: Option<Instant>) -> anyhow::Result<(WorkerInfo, bool)> {
    let (updates, sent) = (RunUpdates::of(before.aim())?, Instant::now());
    let mut worker = updates.next(None)?.context("its worker is gone")?.worker;
    let (was_working, mut has_moved) = (before.activity == Some(Activity::Working), false);
    loop {
        let has_new_turn = worker.turns > before.turns;
        has_moved |= was_working
            || has_new_turn
            || (worker.activity, worker.activity_since) != (before.activity, before.activity_since);
        let (limit, counts) = match worker.activity {
            _ if worker.state != WorkerState::Running => {
                let has_failed = worker.state != WorkerState::Frozen && worker.status != Some(0);
                return Ok((worker, !has_failed));
            }
            _ if !has_moved => (Some(sent + TAKING_TIME), false),
            Some(Activity::Idle) if was_working && !has_new_turn => {
                (Some(Instant::now() + QUEUE_TIME), true)
            }
            Some(Activity::Working | Activity::Starting) => (None, false),
            Some(Activity::Idle | Activity::Waiting) | None => return Ok((worker, true)),
        };
        match updates.next(limit.into_iter().chain(until).min())? {
            Some(run) => worker = run.worker,
            None => return Ok((worker, counts)),
        }
    }
}
