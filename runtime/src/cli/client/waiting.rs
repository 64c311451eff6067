//! Makes a call, and says what the daemon waits for if the answer is slow to come.

use std::ops::ControlFlow;
use std::time::Instant;

use serde::de::DeserializeOwned;
use stepin::server::{AgentCall, Call, Client, Deed, PersonCall, Reading};
use stepin::{Home, Progress, Refusal};

use super::hosts;
use crate::cli::daemon::PROBE_TIME;
use crate::cli::print::slow::{may_speak, say};
use crate::cli::processes::silence_of;

const UNRECORDED_HINT: &str = "With --unrecorded, this goes to the hosts without the daemon.";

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
            words.iter().filter(|_| words != said).for_each(|words| say(words));
            said = words;
        }
        ControlFlow::Continue(())
    })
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
