//! One look at a worker's processes, which also says what it could not see.
//!
//! An empty list proves nothing by itself: `/proc` may hide a process, or fail to be read.

use std::collections::HashSet;
use std::io;

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, getpgid, getpgrp, getsid};
use procfs::process::Stat;

use super::leaders::LeaderPids;
use super::proc;

pub(super) struct SeenProcess {
    pub pid: i32,
    pub parent: i32,
    pub session: i32,
    pub group: i32,
    /// The letter that `ps` shows, unless the process is hidden.
    pub state: Option<char>,
    pub threads: i64,
    has_terminal: bool,
    /// The signals that it ignores, and those that it has a handler for, a bit for each.
    ignored: u64,
    caught: u64,
}

impl SeenProcess {
    /// Signals it. A hidden one's children cannot be listed, so its group is signalled too.
    pub fn signal(&self, signal: Signal) -> nix::Result<()> {
        match self.state {
            Some(_) => kill(Pid::from_raw(self.pid), signal),
            None => self.signal_group(signal),
        }
    }

    pub fn signal_group(&self, signal: Signal) -> nix::Result<()> {
        killpg(Pid::from_raw(self.group), signal)
    }

    /// Whether it may be waiting to be continued: it is stopped, or it listens for that.
    pub fn may_await_continuing(&self) -> bool {
        self.state.is_none_or(|state| state == 'T') || has(self.caught, Signal::SIGCONT)
    }

    /// Whether a hang-up lets it end in good order, where TERM would not. It is so for a shell,
    /// which ignores TERM, and saves its history on a hang-up.
    pub fn prefers_a_hang_up(&self) -> bool {
        let hears = has(self.caught, Signal::SIGHUP);
        let controls_jobs = has(self.ignored, Signal::SIGTTOU);
        self.has_terminal
            && (has(self.ignored, Signal::SIGTERM)
                || hears && (controls_jobs || !has(self.caught, Signal::SIGTERM)))
    }

    fn seen(stat: &Stat) -> Self {
        let &Stat { pid, ppid: parent, session, pgrp: group, num_threads: threads, .. } = stat;
        let (state, has_terminal) = (Some(stat.state), stat.tty_nr != 0);
        let (ignored, caught) = (stat.sigignore, stat.sigcatch);
        Self { pid, parent, session, group, state, threads, has_terminal, ignored, caught }
    }

    /// What the kernel tells of any process that exists.
    fn hidden(pid: i32, parent: i32) -> nix::Result<Self> {
        let of = Some(Pid::from_raw(pid));
        let (session, group) = (getsid(of)?.as_raw(), getpgid(of)?.as_raw());
        let (state, threads, has_terminal, ignored, caught) = Default::default();
        Ok(Self { pid, parent, session, group, state, threads, has_terminal, ignored, caught })
    }
}

fn has(signals: u64, signal: Signal) -> bool {
    signals >> (signal as u32 - 1) & 1 == 1
}

#[derive(Default)]
pub(super) struct Survey {
    /// The processes, each after its parent.
    pub members: Vec<SeenProcess>,
    /// Whether another look may find more: a read failed, or a process is being started.
    pub is_unsettled: bool,
    /// Whether there may be members that no look can find.
    is_blind: bool,
    met: HashSet<i32>,
}

impl Survey {
    /// Every descendant of this process, but for one that is still being started: to stop that
    /// would keep its start from ever ending.
    pub fn of_descendants(leaders: &LeaderPids) -> Self {
        let (mut survey, own) = (Self::default(), std::process::id() as i32);
        leaders.all.iter().for_each(|leader| survey.add(*leader, own));
        // Orphans go to the first thread, and each start has another.
        survey.add_children(own, leaders.starting);
        leaders.keeper.into_iter().for_each(|keeper| survey.add_children(keeper, true));
        survey.add_descendants();
        survey.finish()
    }

    /// Every process in a keeper's namespaces, but for one that is still being started.
    pub fn of_namespaces(leaders: &LeaderPids, keeper: i32) -> Self {
        let (mut survey, own) = (Self::default(), std::process::id() as i32);
        leaders.running.iter().for_each(|leader| survey.add(*leader, own));
        survey.add_children(keeper, true);
        survey.add_descendants();
        survey.finish()
    }

    /// Adds what another look has found.
    pub fn join(&mut self, other: Self) {
        let unmet = other.members.into_iter().filter(|member| !self.met.contains(&member.pid));
        self.members.extend(unmet);
        self.is_unsettled |= other.is_unsettled;
        self.is_blind |= other.is_blind;
    }

    /// The live processes of these leaders' sessions. It reads all of `/proc`.
    pub fn of_sessions(LeaderPids { all: sessions, running, .. }: &LeaderPids) -> Self {
        // A session whose leader was reaped, since it looked empty, may have hidden members yet.
        let mut survey = Self { is_blind: *proc::HIDES, ..Self::default() };
        if sessions.is_empty() {
            return survey;
        }
        survey.scan(|stat| sessions.contains(&stat.session));
        if *proc::HIDES {
            running.iter().for_each(|leader| survey.add(*leader, 0));
            survey.add_descendants();
            survey.members.retain(|member| sessions.contains(&member.session));
        }
        survey.finish()
    }

    /// Whether it shows every process that there is, so that a claim can rest on it.
    pub fn is_whole(&self) -> bool {
        !self.is_unsettled && !self.is_blind
    }

    fn finish(mut self) -> Self {
        // No signal to a member's group may reach the host's own.
        let own = getpgrp().as_raw();
        self.members.retain(|member| member.group > 1 && member.group != own);
        self
    }

    fn add(&mut self, pid: i32, parent: i32) {
        if !self.met.insert(pid) {
            return;
        }
        match proc::stat(pid) {
            Ok(stat) => self.members.push(SeenProcess::seen(&stat)),
            Err(_) => match SeenProcess::hidden(pid, parent) {
                Err(Errno::ESRCH) => {}
                member => {
                    self.is_blind = true;
                    self.members.extend(member);
                }
            },
        }
    }

    fn add_descendants(&mut self) {
        let mut next = 0;
        while let Some(&SeenProcess { pid, state, threads, .. }) = self.members.get(next) {
            match state {
                Some(_) => self.add_children(pid, threads == 1),
                None => self.scan(|stat| stat.ppid == pid),
            }
            next += 1;
        }
    }

    fn add_children(&mut self, parent: i32, of_first_thread: bool) {
        if !*proc::LISTS_CHILDREN {
            return self.scan(|stat| stat.ppid == parent);
        }
        let threads = if of_first_thread { Ok(vec![parent]) } else { proc::threads(parent) };
        for thread in self.read(threads).unwrap_or_default() {
            let children = self.read(proc::children(parent, thread)).unwrap_or_default();
            children.into_iter().for_each(|child| self.add(child, parent));
        }
    }

    /// Adds the live processes that `wanted` picks, oldest first.
    fn scan(&mut self, wanted: impl Fn(&Stat) -> bool) {
        self.is_blind |= *proc::HIDES;
        let all = self.read(proc::numbered("/proc")).unwrap_or_default();
        // A zombie with threads is a process whose first thread has ended.
        let picks = |stat: &Stat| (stat.state != 'Z' || stat.num_threads > 1) && wanted(stat);
        let mut found: Vec<_> =
            all.into_iter().filter_map(|pid| self.read(proc::stat(pid))).filter(picks).collect();
        found.sort_by_key(|stat| stat.starttime);
        found.retain(|stat| self.met.insert(stat.pid));
        self.members.extend(found.iter().map(SeenProcess::seen));
    }

    /// Notes a failed read, unless it only shows that a process has ended or is hidden.
    fn read<T>(&mut self, read: io::Result<T>) -> Option<T> {
        use io::ErrorKind::{NotFound, PermissionDenied};
        let is_usual = |error: &io::Error| {
            matches!(error.kind(), NotFound | PermissionDenied)
                || error.raw_os_error() == Some(Errno::ESRCH as i32)
        };
        read.inspect_err(|error| self.is_unsettled |= !is_usual(error)).ok()
    }
}
