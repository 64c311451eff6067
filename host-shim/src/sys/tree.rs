//! A worker's processes: starting them, seeing them, stopping and freezing them.

use std::collections::HashMap;
use std::io;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::{Pid, getpgrp};
use parking_lot::Mutex;
use procfs::process::Stat;

use super::freezer::Freezer;
use super::proc::{descendants, scan, stat};
use super::process::{Watch, peek_ended};
use crate::protocol::{Exit, Reach};

/// How long signalled processes get to show that they obeyed.
const PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Tree {
    reach: Reach,
    /// The children started here, and whether each one's end has been read. Each leads a session.
    leaders: Mutex<HashMap<u32, bool>>,
    freezer: tokio::sync::Mutex<Option<Freezer>>,
}

impl Tree {
    pub fn new(reach: Reach) -> Arc<Self> {
        Arc::new(Self { reach, leaders: Mutex::default(), freezer: Default::default() })
    }

    pub fn reach(&self) -> Reach {
        self.reach
    }

    /// Starts `command`, and gives its pid and its end.
    pub fn spawn(
        self: &Arc<Self>,
        mut command: Command,
    ) -> io::Result<(u32, impl Future<Output = Option<Exit>> + use<>)> {
        let mut child = command.spawn()?;
        let (tree, pid) = (self.clone(), child.id());
        self.leaders.lock().insert(pid, false);
        let ended =
            Watch::new(pid).and_then(Watch::into_async).inspect_err(|_| drop(child.kill()))?;
        Ok((pid, async move {
            let _ = ended.readable().await;
            let exit = peek_ended(Some(pid)).ok().flatten().map(|(_, exit)| exit);
            tree.leaders.lock().insert(pid, true);
            tree.reap();
            exit
        }))
    }

    /// Reaps every child whose end nobody still needs.
    pub fn reap(&self) {
        let mut leaders = self.leaders.lock();
        let reap = |pid| waitpid(to_pid(pid), Some(WaitPidFlag::WNOHANG));
        match self.reach {
            Reach::Tree => {
                while let Ok(Some((pid, _))) = peek_ended(None)
                    && leaders.get(&pid) != Some(&false)
                {
                    leaders.remove(&pid);
                    let _ = reap(pid);
                }
            }
            // A leader's zombie keeps its pid from being reused while its session has members.
            Reach::Session => leaders.retain(|&pid, &mut read| {
                !read || !scan(|stat| stat.session as u32 == pid).is_empty() || {
                    let _ = reap(pid);
                    false
                }
            }),
        }
    }

    /// Whether no process is left.
    pub fn is_empty(&self) -> bool {
        self.reap();
        match self.reach {
            // A subreaper with no child has no descendant, however fast they fork.
            Reach::Tree => peek_ended(None).is_err(),
            Reach::Session => self.members().is_empty(),
        }
    }

    /// Sends TERM, and KILL after `grace`. Says whether every process was then seen gone.
    pub async fn stop(&self, grace: Duration) -> bool {
        if !grace.is_zero() {
            self.signal_all(Signal::SIGTERM);
            self.signal_all(Signal::SIGCONT);
        }
        let killed = || {
            self.signal_all(Signal::SIGKILL);
            self.is_empty()
        };
        within(grace, || self.is_empty()).await || within(PATIENCE, killed).await
    }

    /// Stops every process. Says whether all were then seen stopped.
    pub async fn freeze(&self) -> bool {
        let mut freezer = self.freezer.lock().await;
        let freezer = freezer.get_or_insert_with(Freezer::new);
        freezer.doubt();
        within(PATIENCE, || freezer.press(&self.members())).await
    }

    /// Continues what [`Self::freeze`] stopped. Says whether each took the signal.
    pub async fn thaw(&self) -> bool {
        self.freezer.lock().await.take().is_none_or(|freezer| freezer.release(&self.members()))
    }

    /// Kills and reaps what is left, for a host that cannot wait for anything else.
    pub fn end_now(&self) {
        self.signal_all(Signal::SIGKILL);
        for (pid, _) in self.leaders.lock().drain() {
            // A killed child ends at once, unless the kernel holds it or it has changed its user.
            std::thread::spawn(move || waitpid(to_pid(pid), None));
        }
    }

    fn signal_all(&self, signal: Signal) {
        for member in self.members() {
            // One that forks and exits at once is gone before its own signal, but not its group's.
            if signal == Signal::SIGKILL {
                let _ = killpg(Pid::from_raw(member.pgrp), signal);
            }
            let _ = kill(Pid::from_raw(member.pid), signal);
        }
    }

    /// The processes in reach, parents first.
    fn members(&self) -> Vec<Stat> {
        let mut members = match (self.reach, self.leaders.lock()) {
            (Reach::Tree, _) => descendants(),
            (Reach::Session, leaders) if leaders.is_empty() => Vec::new(),
            (Reach::Session, leaders) => scan(|stat| leaders.contains_key(&(stat.session as u32))),
        };
        // No signal to a member's group may reach the host's own.
        let own = getpgrp().as_raw();
        members.retain(|member| member.pgrp > 1 && member.pgrp != own);
        members
    }
}

/// The name of the program that the process `pid` runs.
pub(crate) fn program_name(pid: i32) -> Option<String> {
    Some(stat(pid)?.comm)
}

pub(crate) fn to_pid(pid: u32) -> Pid {
    Pid::from_raw(pid as i32)
}

/// Polls `done` ever more slowly until `limit`. Linux has no event for a whole tree.
async fn within(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    for round in 0.. {
        if done() {
            return true;
        } else if began.elapsed() >= limit {
            break;
        } else if round < 6 {
            std::thread::yield_now();
            tokio::task::yield_now().await;
        } else {
            tokio::time::sleep((began.elapsed() / 4).min(Duration::from_millis(50))).await;
        }
    }
    false
}
