//! A worker's processes: starting them, seeing them, stopping and freezing them.

use std::collections::{HashMap, HashSet};
use std::io;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use procfs::process::{Process, Stat, all_processes};

use super::process::{Watch, peek_ended};
use crate::protocol::{Exit, Reach};

/// How long signalled processes get to show that they obeyed.
const PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Tree {
    reach: Reach,
    /// The children started here, and whether each one's end has been read. Each leads a session.
    leaders: Mutex<HashMap<u32, bool>>,
    /// Those that a freeze has stopped, parents first. One that was stopped already stays so.
    frozen: tokio::sync::Mutex<Vec<u32>>,
}

impl Tree {
    pub fn new(reach: Reach) -> Arc<Self> {
        Arc::new(Self { reach, leaders: Mutex::default(), frozen: Default::default() })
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
        self.leaders().insert(pid, false);
        let ended =
            Watch::new(pid).and_then(Watch::into_async).inspect_err(|_| drop(child.kill()))?;
        Ok((pid, async move {
            let _ = ended.readable().await;
            let exit = peek_ended(Some(pid)).ok().flatten().map(|(_, exit)| exit);
            tree.leaders().insert(pid, true);
            tree.reap();
            exit
        }))
    }

    /// Reaps every child whose end nobody still needs.
    pub fn reap(&self) {
        let mut leaders = self.leaders();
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

    /// Stops every process, parents first so that no shell sees its job stop. Says whether all
    /// were then seen stopped.
    pub async fn freeze(&self) -> bool {
        let mut frozen = self.frozen.lock().await;
        let mut signalled: HashSet<u32> = frozen.iter().copied().collect();
        let mut settled_before = None;
        let settled = || {
            let members = self.members();
            let mut all_still = true;
            for &pid in &members {
                if !is_still(pid, signalled.contains(&pid)) {
                    all_still = false;
                    if kill(to_pid(pid), Signal::SIGSTOP).is_ok() && signalled.insert(pid) {
                        frozen.push(pid);
                    }
                }
            }
            // A list of children is exact only if it was read while they all stood still.
            let before = std::mem::replace(&mut settled_before, all_still.then(|| members.clone()));
            all_still && before == Some(members)
        };
        within(PATIENCE, settled).await
    }

    /// Continues what [`Self::freeze`] stopped, children first. Says whether each took the signal.
    pub async fn thaw(&self) -> bool {
        let mut frozen = self.frozen.lock().await;
        let members: HashSet<u32> = self.members().into_iter().collect();
        let still_ours = frozen.drain(..).rev().filter(|pid| members.contains(pid));
        still_ours.filter(|&pid| kill(to_pid(pid), Signal::SIGCONT).is_err()).count() == 0
    }

    /// Kills and reaps what is left, for a host that cannot wait for anything else.
    pub fn end_now(&self) {
        self.signal_all(Signal::SIGKILL);
        for (pid, _) in self.leaders().drain() {
            // A killed child ends at once, unless the kernel holds it or it has changed its user.
            std::thread::spawn(move || waitpid(to_pid(pid), None));
        }
    }

    fn signal_all(&self, signal: Signal) {
        for pid in self.members() {
            let _ = kill(to_pid(pid), signal);
        }
    }

    /// The processes in reach, parents first.
    fn members(&self) -> Vec<u32> {
        if self.reach == Reach::Session {
            let leaders = self.leaders();
            return match leaders.is_empty() {
                true => Vec::new(),
                false => scan(|stat| leaders.contains_key(&(stat.session as u32))),
            };
        }
        let mut found = children(std::process::id());
        let mut next = 0;
        while let Some(&parent) = found.get(next) {
            found.extend(children(parent));
            next += 1;
        }
        found
    }

    fn leaders(&self) -> MutexGuard<'_, HashMap<u32, bool>> {
        self.leaders.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The name of the program that the process `pid` runs.
pub(crate) fn program_name(pid: i32) -> Option<String> {
    Some(Process::new(pid).ok()?.stat().ok()?.comm)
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
        } else if round < 3 {
            std::thread::yield_now();
            tokio::task::yield_now().await;
        } else {
            tokio::time::sleep((began.elapsed() / 4).min(Duration::from_millis(50))).await;
        }
    }
    false
}

fn children(parent: u32) -> Vec<u32> {
    // The kernel lists children only if it was built to. Reading all of /proc is far slower.
    if !std::fs::exists("/proc/thread-self/children").unwrap_or(false) {
        return scan(|stat| stat.ppid as u32 == parent);
    }
    let threads = Process::new(parent as i32).and_then(|process| process.tasks());
    threads.into_iter().flatten().flatten().flat_map(|thread| thread.children()).flatten().collect()
}

/// The live processes that `wanted` picks, oldest first.
fn scan(wanted: impl Fn(&Stat) -> bool) -> Vec<u32> {
    let all = all_processes().into_iter().flatten().flatten().flat_map(|process| process.stat());
    // A zombie with threads is a process whose first thread has ended.
    let mut found: Vec<_> =
        all.filter(|stat| (stat.state != 'Z' || stat.num_threads > 1) && wanted(stat)).collect();
    found.sort_by_key(|stat| stat.starttime);
    found.iter().map(|stat| stat.pid as u32).collect()
}

/// Whether no thread of `pid` can run: each is stopped, dead, or held in the kernel with our stop
/// waiting for it.
fn is_still(pid: u32, stop_sent: bool) -> bool {
    let threads = Process::new(pid as i32).and_then(|process| process.tasks());
    let mut states = threads.into_iter().flatten().flatten().flat_map(|thread| thread.stat());
    states.all(|stat| matches!(stat.state, 'T' | 't' | 'Z' | 'X') || stat.state == 'D' && stop_sent)
}
