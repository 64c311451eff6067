//! Says what a call waits for, if its answer is slow to come.

use std::ops::ControlFlow;
use std::time::Instant;

use stepin::requests::{FreezeWorkers, StopWorker};
use stepin::rpc::BlockingClient;
use stepin::{Audience, Caller, Declared, Home};

use super::hosts;
use crate::cli::daemon::PROBE_TIME;
use crate::cli::print::slow::{may_speak, say};
use crate::cli::processes::silence_of;

/// What a call may wait for while the daemon is alive.
#[derive(Clone)]
pub enum Awaited {
    Daemon,
    /// The host of one worker, or of each, and what that is to do.
    Hosts(Option<String>, &'static str),
    Export,
    /// Waiting is what it was asked to do.
    News,
}

impl Awaited {
    /// The host of `worker`, which is to answer.
    pub fn host(worker: &str) -> Self {
        Self::Hosts(Some(worker.into()), "answer")
    }
}

/// A watcher for a call of `D`, which passes items on to `watch` and explains each silence once.
pub fn explaining<D: Declared, Item>(
    home: &Home,
    awaited: &Awaited,
    mut watch: impl FnMut(Item) -> ControlFlow<()>,
) -> impl FnMut(Option<Item>) -> ControlFlow<()> {
    let way_out = match D::Caller::AUDIENCE {
        _ if [FreezeWorkers::NAME, StopWorker::NAME].contains(&D::NAME) => {
            "With --unrecorded, this goes to the hosts without the daemon."
        }
        Audience::Person => "`stepin daemon restart` replaces it.",
        Audience::Agent | Audience::Anyone => "A person can restart it.",
    };
    let mut said = None;
    move |item| {
        if let Some(item) = item {
            return watch(item);
        } else if may_speak() {
            let words = explain_silence(home, awaited, D::COMMAND, way_out);
            words.iter().filter(|_| words != said).for_each(|words| say(words));
            said = words;
        }
        ControlFlow::Continue(())
    }
}

fn explain_silence(home: &Home, awaited: &Awaited, command: &str, way_out: &str) -> Option<String> {
    let probe = BlockingClient::connect_until(home, Instant::now() + PROBE_TIME).ok();
    let pid = probe.as_ref().and_then(|probe| probe.server_pid().ok());
    if !probe.is_some_and(BlockingClient::gets_an_answer) {
        return Some(format!("still waiting: {}. {way_out}", silence_of("the daemon", pid)));
    }
    let what = match awaited {
        Awaited::Daemon => format!("the daemon, which is still at work on `stepin {command}`"),
        Awaited::Hosts(worker, to) => {
            let whom = worker.as_deref().map_or("each worker".into(), stepin::escape);
            let stopped = hosts::stopped(home, worker.as_deref());
            format!("the disk, or for the host of {whom} to {to}{stopped}")
        }
        Awaited::Export => "the export to be written; Ctrl-C ends it".into(),
        Awaited::News => return None,
    };
    Some(format!("waiting for {what}."))
}
