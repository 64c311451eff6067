//! The processes that a host starts itself. Each leads a session.
//!
//! A thread of its own starts each one and waits for it. So a slow disk holds up nobody, and
//! nothing is left that could fail between a start and the news of it. The thread could not end
//! sooner anyway: a program that asks to die with its parent would die with it.

use std::collections::HashMap;
use std::io;

use std::sync::Arc;

use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{WaitPidFlag, waitpid};
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use super::exit::{Exit, await_ended, peek_ended};
use super::process::to_pid;
use super::worker_command::WorkerCommand;

#[derive(Clone, Default)]
pub(super) struct Leaders {
    children: Arc<Mutex<Children>>,
    /// Is told each time that one of them stops.
    pub stopped: Arc<Notify>,
}

#[derive(Default)]
struct Children {
    /// Whether each one's end has been read.
    ended: HashMap<u32, bool>,
    starting: usize,
    /// Counts the stops, so that a start can tell that it has missed one.
    stops: u64,
    /// Whether the host is gone, and will reap no more.
    abandoned: bool,
    keeper: Option<i32>,
}

/// The leaders at one moment.
#[derive(Clone)]
pub(super) struct LeaderPids {
    pub all: Vec<i32>,
    pub running: Vec<i32>,
    /// Whether there is, or will be, one whose pid is not yet known.
    pub starting: bool,
    /// The process that adopts their orphans in place of the host, if there is one.
    pub keeper: Option<i32>,
}

impl Leaders {
    /// Starts `command`, and gives its pid and its end, which never comes if an embedder reaps it.
    /// It fails only if the program has not run.
    pub async fn start(
        &self,
        command: WorkerCommand,
    ) -> io::Result<(u32, oneshot::Receiver<Exit>)> {
        let ((tell_start, started), (tell_end, ended)) = (oneshot::channel(), oneshot::channel());
        {
            let mut state = self.children.lock();
            let (leaders, stops) = (self.clone(), state.stops);
            std::thread::Builder::new().spawn(move || {
                let child = command.spawn();
                if let Some(pid) = leaders.register(child, stops, tell_start)
                    && let Some(exit) = leaders.wait_for(pid)
                {
                    let _ = tell_end.send(exit);
                }
            })?;
            state.starting += 1;
        }
        Ok((started.await.map_err(io::Error::other)??, ended))
    }

    pub fn pids(&self) -> LeaderPids {
        let state = self.children.lock();
        let pids = state.ended.iter().map(|(pid, ended)| (*pid as i32, *ended));
        LeaderPids {
            all: pids.clone().map(|(pid, _)| pid).collect(),
            running: pids.filter(|(_, ended)| !ended).map(|(pid, _)| pid).collect(),
            starting: state.starting > 0,
            keeper: state.keeper,
        }
    }

    /// Notes which process adopts the orphans from now on.
    pub fn set_keeper(&self, pid: Option<u32>) {
        self.children.lock().keeper = pid.map(|pid| pid as i32);
    }

    /// Has each process that is now being started killed as soon as it is there.
    pub fn stop_starts(&self) {
        self.children.lock().stops += 1;
    }

    /// Reaps every child of this process whose end nobody still needs. Says whether none is left.
    pub fn reap_children(&self) -> bool {
        let mut state = self.children.lock();
        // The child of a start could not be told from an orphan.
        while state.starting == 0 {
            match peek_ended() {
                Ok(Some(pid)) if state.ended.get(&pid) != Some(&false) => state.reap(pid),
                found => return found == Err(nix::errno::Errno::ECHILD),
            }
        }
        false
    }

    /// Reaps a leader, if it has ended.
    pub fn reap(&self, pid: u32) {
        let mut state = self.children.lock();
        if state.ended.get(&pid) == Some(&true) {
            state.reap(pid);
        }
    }

    /// Reaps those that have ended, and from now on each as it ends.
    pub fn abandon(&self) {
        self.children.lock().abandoned = true;
        self.pids().all.into_iter().for_each(|pid| self.reap(pid as u32));
    }

    /// Notes how a start went. A process that was stopped or given up meanwhile is killed.
    fn register(
        &self,
        child: io::Result<u32>,
        stops: u64,
        tell: oneshot::Sender<io::Result<u32>>,
    ) -> Option<u32> {
        let (mut state, pid) = (self.children.lock(), child.as_ref().ok().copied());
        state.starting -= 1;
        state.ended.extend(pid.map(|pid| (pid, false)));
        if tell.send(child).is_err() || state.stops != stops {
            let _ = killpg(to_pid(pid?), Signal::SIGKILL);
        }
        pid
    }

    /// Waits for a leader to end.
    fn wait_for(&self, pid: u32) -> Option<Exit> {
        let exit = await_ended(pid, || self.stopped.notify_one()).ok();
        let mut state = self.children.lock();
        state.ended.insert(pid, true);
        if state.abandoned {
            state.reap(pid);
        }
        exit
    }
}

impl Children {
    fn reap(&mut self, pid: u32) {
        self.ended.remove(&pid);
        let _ = waitpid(to_pid(pid), Some(WaitPidFlag::WNOHANG));
    }
}
