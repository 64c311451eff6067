//! Holds a tree of processes still, without their noticing.
//!
//! A shell that sees its job stop takes the terminal back from it. So a process is stopped only
//! once its parent stands still, and is continued before its parent is.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::proc::{thread_state, threads};
use super::survey::{SeenProcess, Survey};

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

    /// Stops the members whose turn it is. Says whether all that can be found are held.
    pub fn press(&mut self, survey: &Survey) -> bool {
        let members = &survey.members;
        let stopped = members.iter().filter(|member| member.state == Some('T'));
        self.stopped_before.get_or_insert_with(|| stopped.map(|member| member.pid).collect());
        let (spent, mut moving) = (self.began.elapsed(), HashSet::new());
        for member in members {
            let is_due = spent >= IN_ORDER || !moving.contains(&member.parent);
            if is_due && spent >= SINGLY {
                // The kernel lets no fork slip past a signal to a group.
                let _ = member.signal_group(Signal::SIGSTOP);
            }
            if self.is_still(member) {
                continue;
            }
            if is_due && member.signal(Signal::SIGSTOP).is_ok() {
                self.signalled.insert(member.pid);
            }
            moving.insert(member.pid);
        }
        // A list of children is exact only if it was read while they all stood still.
        let is_exact = moving.is_empty() && !survey.is_unsettled;
        let pids = is_exact.then(|| members.iter().map(|member| member.pid).collect());
        let before = std::mem::replace(&mut self.all_still, pids);
        before.is_some() && before == self.all_still
    }

    /// Makes the next round begin the proof anew.
    pub fn doubt(&mut self) {
        (self.began, self.all_still) = (Instant::now(), None);
    }

    /// Continues the members, children first. Says whether all were seen, and took the signal.
    pub fn release(self, survey: &Survey) -> bool {
        let stopped_before = self.stopped_before.unwrap_or_default();
        let ours = survey.members.iter().rev().filter(|one| !stopped_before.contains(&one.pid));
        let sent = ours.map(|member| member.signal(Signal::SIGCONT));
        let failed = sent.filter(|sent| !matches!(sent, Ok(()) | Err(Errno::ESRCH))).count();
        if !survey.is_whole() {
            // No later thaw would find what this one has missed.
            for pid in self.signalled {
                let _ = kill(Pid::from_raw(pid), Signal::SIGCONT);
            }
        }
        failed == 0 && survey.is_whole()
    }

    /// Whether no thread can run: each is stopped, dead, or held in the kernel with our stop
    /// waiting. For a hidden process no more can be done than to signal it.
    fn is_still(&self, member: &SeenProcess) -> bool {
        let is_signalled = self.signalled.contains(&member.pid);
        let is_still =
            |state| matches!(state, 'T' | 't' | 'Z' | 'X') || state == 'D' && is_signalled;
        let all_are_still = |threads: Vec<i32>| {
            threads.into_iter().all(|thread| thread_state(member.pid, thread).is_ok_and(is_still))
        };
        member.state.map_or(is_signalled, |state| {
            is_still(state) && (member.threads <= 1 || threads(member.pid).is_ok_and(all_are_still))
        })
    }
}
