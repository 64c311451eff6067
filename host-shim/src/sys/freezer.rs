//! Holds a tree of processes still, without their noticing.
//!
//! A shell that sees its job stop takes the terminal back from it. So a process is stopped only
//! once its parent stands still, and is continued before its parent is.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use procfs::process::Stat;

use super::proc::threads;

/// A tree that keeps forking could outrun single signals, so after this long they go to groups.
const SINGLY: Duration = Duration::from_millis(200);
/// It could outrun the order too. A busy machine only looks like that, so this comes much later.
const IN_ORDER: Duration = Duration::from_millis(1500);

/// One freeze, from its first signal until its thaw.
pub(super) struct Freezer {
    began: Instant,
    /// Those that someone else had stopped, which a thaw leaves so.
    stopped_before: Option<HashSet<i32>>,
    signalled: HashSet<i32>,
    /// The members, if all of them stood still in the last round.
    all_still: Option<Vec<i32>>,
}

impl Freezer {
    pub fn new() -> Self {
        Self {
            began: Instant::now(),
            stopped_before: None,
            signalled: HashSet::new(),
            all_still: None,
        }
    }

    /// Stops those of `members`, given parents first, whose turn it is. Says whether all are held.
    pub fn press(&mut self, members: &[Stat]) -> bool {
        let stopped = members.iter().filter(|member| member.state == 'T').map(|member| member.pid);
        self.stopped_before.get_or_insert_with(|| stopped.collect());
        let (spent, mut moving) = (self.began.elapsed(), HashSet::new());
        for stat @ &Stat { pid, .. } in members {
            let is_due = spent >= IN_ORDER || !moving.contains(&stat.ppid);
            if is_due && spent >= SINGLY {
                // The kernel lets no fork slip past a signal to a group.
                let _ = killpg(Pid::from_raw(stat.pgrp), Signal::SIGSTOP);
            }
            if self.is_still(stat) {
                continue;
            }
            if is_due && kill(Pid::from_raw(pid), Signal::SIGSTOP).is_ok() {
                self.signalled.insert(pid);
            }
            moving.insert(pid);
        }
        // A list of children is exact only if it was read while they all stood still.
        let pids = moving.is_empty().then(|| members.iter().map(|member| member.pid).collect());
        let before = std::mem::replace(&mut self.all_still, pids);
        before.is_some() && before == self.all_still
    }

    /// Makes the next round begin the proof anew.
    pub fn doubt(&mut self) {
        (self.began, self.all_still) = (Instant::now(), None);
    }

    /// Continues `members`, children first. Says whether each that is left took the signal.
    pub fn release(self, members: &[Stat]) -> bool {
        let stopped_before = self.stopped_before.unwrap_or_default();
        let ours = members.iter().rev().filter(|member| !stopped_before.contains(&member.pid));
        let sent = ours.map(|member| kill(Pid::from_raw(member.pid), Signal::SIGCONT));
        sent.filter(|sent| !matches!(sent, Ok(()) | Err(Errno::ESRCH))).count() == 0
    }

    /// Whether no thread can run: each is stopped, dead, or held in the kernel with our stop
    /// waiting.
    fn is_still(&self, stat: &Stat) -> bool {
        let is_still = |state| {
            matches!(state, 'T' | 't' | 'Z' | 'X')
                || state == 'D' && self.signalled.contains(&stat.pid)
        };
        is_still(stat.state)
            && (stat.num_threads == 1
                || threads(stat.pid)
                    .flat_map(|thread| thread.stat())
                    .all(|thread| is_still(thread.state)))
    }
}
