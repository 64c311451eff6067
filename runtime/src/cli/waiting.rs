//! Telling a person what a command waits for, once that takes long enough to wonder.
//!
//! It goes to standard error, also under `--json`. Only the main thread speaks, since the others
//! work behind a screen that is in use.

use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use stepin::server::{AgentCall, Call, Client, Deed, PersonCall, Reading};
use stepin::{Home, Progress, Refusal};

use super::hosts;
use super::processes::Process;

/// How long a wait goes without a word.
pub const QUIET_TIME: Duration = Duration::from_secs(1);
/// How long a daemon that has been silent gets to show that it is alive.
pub const PROBE_TIME: Duration = Duration::from_millis(600);
const UNRECORDED_HINT: &str = "With --unrecorded, this goes to the hosts without the daemon.";

/// Says what is waited for, unless it is dropped within [`QUIET_TIME`].
pub struct Slow {
    _ended: mpsc::Sender<()>,
}

impl Slow {
    pub fn new(words: impl FnOnce() -> String + Send + 'static) -> Self {
        let (_ended, end) = mpsc::channel();
        let speak = move || {
            if end.recv_timeout(QUIET_TIME) == Err(RecvTimeoutError::Timeout) {
                write(&words());
            }
        };
        let _ = may_speak().then(|| thread::Builder::new().spawn(speak));
        Self { _ended }
    }
}

/// Makes a call, and says why if its answer is slow to come.
pub fn call<T: DeserializeOwned>(
    client: &mut Client,
    home: &Home,
    call: &Call,
    mut watch: impl FnMut(Progress) -> ControlFlow<()>,
) -> Result<T, Refusal> {
    let mut said = None;
    client.call_watching(call, |progress| {
        if let Some(progress) = progress {
            return watch(progress);
        } else if may_speak() {
            let words = explain_silence(home, call);
            words.iter().filter(|_| words != said).for_each(|words| write(words));
            said = words;
        }
        ControlFlow::Continue(())
    })
}

pub fn say(words: &str) {
    if may_speak() {
        write(words);
    }
}

/// That `who` does not answer, with what the kernel shows of its process.
pub fn silence_of(who: &str, pid: Option<u32>) -> String {
    match pid.filter(|pid| *pid != 0) {
        Some(pid) if Process(pid).is_stopped() => {
            format!("{who}, process {pid}, is stopped, until `kill -CONT {pid}`")
        }
        Some(pid) => format!("{who}, process {pid}, does not answer"),
        None => format!("{who} does not answer"),
    }
}

fn explain_silence(home: &Home, call: &Call) -> Option<String> {
    let probe = Client::connect_until(home, Instant::now() + PROBE_TIME).ok();
    let pid = probe.as_ref().and_then(|probe| probe.server_pid().ok());
    if probe.is_some_and(Client::gets_an_answer) {
        return awaited(home, call).map(|what| format!("waiting for {what}."));
    }
    let way_out = match call {
        Call::Person(
            PersonCall::Freeze { unrecorded: false, .. }
            | PersonCall::Intervene { deed: Deed::Stop, .. },
        ) => UNRECORDED_HINT,
        Call::Read(_) | Call::Person(_) => "`stepin daemon restart` replaces it.",
        Call::Agent(_) | Call::Council(_) => "A person can restart it.",
    };
    Some(format!("still waiting: {}. {way_out}", silence_of("the daemon", pid)))
}

/// What a daemon that is alive waits for, unless waiting is what it was asked to do.
fn awaited(home: &Home, call: &Call) -> Option<String> {
    let of_hosts = |worker: Option<&String>, to: &str| {
        let whom = worker.map_or("each worker".into(), |worker| stepin::escape(worker));
        let stopped = hosts::stopped(home, worker.map(String::as_str));
        format!("the disk, or for the host of {whom} to {to}{stopped}")
    };
    Some(match call {
        Call::Read(Reading::Wait(_) | Reading::Records { wait: true, .. })
        | Call::Agent(AgentCall::Page { wait: true, .. }) => return None,
        Call::Person(PersonCall::Freeze { worker, .. }) => {
            of_hosts(worker.as_ref(), "hold its processes")
        }
        Call::Person(PersonCall::Thaw(worker)) => of_hosts(worker.as_ref(), "let it go on"),
        Call::Person(
            PersonCall::StopUnrecorded(worker)
            | PersonCall::Intervene { worker, deed: Deed::Stop, .. },
        ) => of_hosts(Some(worker), "end its processes"),
        Call::Read(Reading::Screen(worker))
        | Call::Person(PersonCall::Intervene { worker, .. } | PersonCall::Remove(worker)) => {
            of_hosts(Some(worker), "answer")
        }
        Call::Read(Reading::Export(_)) => "the export to be written; Ctrl-C ends it".into(),
        _ => format!("the daemon, which is still at work on `stepin {}`", call.name()),
    })
}

fn may_speak() -> bool {
    thread::current().name() == Some("main")
}

fn write(words: &str) {
    // A terminal may be raw, or show a line of progress.
    let (before, after) = if io::stderr().is_terminal() { ("\r\x1b[K", "\r") } else { ("", "") };
    let _ = io::stderr().write_all(format!("{before}stepin: {words}{after}\n").as_bytes());
}
