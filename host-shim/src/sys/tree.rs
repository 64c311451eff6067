//! A worker's processes: starting them, seeing them, stopping and freezing them.

use std::io;

use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::aside::aside;
use super::exit::Exit;
use super::freezer::Freezer;
use super::leaders::{LeaderPids, Leaders};
use super::proc::stat;
use super::survey::{SeenProcess, Survey};
use super::worker_command::WorkerCommand;

/// How long signalled processes get to show that they have stopped or ended.
const PATIENCE: Duration = Duration::from_secs(3);
/// A process that is hung up on has the grace, divided by this, before it gets TERM too.
const HANG_UP_SHARE: u32 = 3;

/// Which of a worker's processes its host can see and signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    /// Every descendant, however it detached: the host is a process, and their subreaper.
    Tree,
    /// Those still in the worker's session: the host runs inside another program.
    Session,
}

/// All the processes of one worker.
pub(crate) struct ProcessTree {
    reach: Reach,
    leaders: Leaders,
    freezer: Mutex<Option<Freezer>>,
}

impl ProcessTree {
    pub fn new(reach: Reach) -> Arc<Self> {
        Arc::new(Self { reach, leaders: Leaders::default(), freezer: Mutex::default() })
    }

    pub fn reach(&self) -> Reach {
        self.reach
    }

    /// Notes the first process of the worker's namespaces, for as long as there is one.
    pub fn set_keeper(&self, pid: Option<u32>) {
        self.leaders.set_keeper(pid);
    }

    /// Whether the process or thread `pid` descends from the worker, as far as its reach goes.
    pub fn holds(&self, mut pid: i32) -> bool {
        let (own, leaders) = (std::process::id() as i32, self.leaders.pids().all);
        while let Ok(stat) = stat(pid) {
            if leaders.contains(&stat.session) || self.reach == Reach::Tree && stat.ppid == own {
                return true;
            }
            pid = stat.ppid;
        }
        false
    }

    /// One of the worker's processes that is in this group. It blocks.
    pub fn member_of(&self, group: i32) -> Option<i32> {
        let members = take_survey(self.reach, &self.leaders.pids()).members;
        members.iter().find(|member| member.group == group).map(|member| member.pid)
    }

    /// Whether one of them has work to do, and does not wait for input or a timer. It blocks.
    pub fn is_busy(&self, group: i32) -> bool {
        let members = take_survey(self.reach, &self.leaders.pids()).members;
        members.iter().any(|it| it.group == group && matches!(it.state, Some('R' | 'D')))
    }

    /// Starts `command`, and gives its pid and its end. It fails only if the program has not run.
    pub async fn spawn(
        self: &Arc<Self>,
        command: WorkerCommand,
    ) -> io::Result<(u32, impl Future<Output = Option<Exit>> + use<>)> {
        let started = self.leaders.start(command).await;
        self.reap_orphans();
        let (pid, ended) = started?;
        // A freeze that came during the start has missed it.
        if let Some(freezer) = &mut *self.freezer.lock().await {
            self.press(freezer).await;
        }
        let tree = self.clone();
        Ok((pid, async move {
            let exit = ended.await.ok();
            tree.is_empty().await;
            exit
        }))
    }

    /// Reaps what a host that is a subreaper has adopted.
    pub fn reap_orphans(&self) {
        if self.reach == Reach::Tree {
            self.leaders.reap_children();
        }
    }

    /// Reaps what has ended, and says whether that leaves no process to be found.
    pub async fn is_empty(&self) -> bool {
        self.emptiness().await.is_some()
    }

    /// Sends TERM, after a hang-up where that serves better, and KILL after `grace`. Says whether
    /// every process was then seen gone.
    pub async fn stop(&self, grace: Duration) -> bool {
        self.leaders.stop_starts();
        let began = Instant::now();
        if !grace.is_zero() {
            self.ask_to_end(grace / HANG_UP_SHARE).await;
        }
        for (limit, kills) in [(grace.saturating_sub(began.elapsed()), false), (PATIENCE, true)] {
            let mut rounds = Rounds::within(limit);
            while rounds.next().await {
                if kills {
                    signal_all(&self.survey().await, Signal::SIGKILL);
                }
                if let Some(is_proven) = self.emptiness().await {
                    return is_proven;
                }
            }
        }
        false
    }

    /// Stops every process. Says whether all were then seen stopped.
    pub async fn freeze(&self) -> bool {
        self.press(self.freezer.lock().await.get_or_insert_with(Freezer::new)).await
    }

    /// Continues what [`Self::freeze`] stopped. Says whether each was seen to take the signal.
    pub async fn thaw(&self) -> bool {
        let mut freezer = self.freezer.lock().await;
        let Some(held) = freezer.take() else { return true };
        // The program may have stopped itself just before the freeze.
        self.leaders.stopped.notify_one();
        held.release(&self.survey().await)
    }

    /// Continues `program` each time that it stops, since it has no shell to do that. It never ends.
    pub async fn keep_going(&self, program: i32) {
        loop {
            self.leaders.stopped.notified().await;
            if stat(program).ok().is_none_or(|stat| stat.state == 'T') {
                self.resume(program).await;
            }
        }
    }

    /// Continues those in the group of `program` that may wait for it, unless the tree is frozen.
    pub async fn resume(&self, program: i32) {
        let freezer = self.freezer.lock().await;
        if freezer.is_none() && self.leaders.pids().running.contains(&program) {
            let waits = |it: &&SeenProcess| it.group == program && it.may_await_continuing();
            for member in self.survey().await.members.iter().rev().filter(waits) {
                let _ = member.signal(Signal::SIGCONT);
            }
        }
    }

    /// Kills and reaps what is left, for a host that cannot wait for anything else.
    pub fn end_now(&self) {
        self.leaders.stop_starts();
        signal_all(&take_survey(self.reach, &self.leaders.pids()), Signal::SIGKILL);
        self.leaders.abandon();
    }

    /// Sends each process TERM. One that prefers a hang-up gets that, and `patience` to end by it.
    async fn ask_to_end(&self, patience: Duration) {
        let (survey, mut hung_up) = (self.survey().await, Vec::new());
        for member in &survey.members {
            let hangs_up = member.prefers_a_hang_up();
            hung_up.extend(hangs_up.then_some(member.pid));
            let _ = member.signal(if hangs_up { Signal::SIGHUP } else { Signal::SIGTERM });
        }
        signal_all(&survey, Signal::SIGCONT);
        if hung_up.is_empty() {
            return;
        }
        let (mut rounds, mut left) = (Rounds::within(patience), Survey::default());
        while rounds.next().await {
            left = self.survey().await;
            left.members.retain(|it| hung_up.contains(&it.pid) && it.state != Some('Z'));
            if left.members.is_empty() {
                break;
            }
        }
        signal_all(&left, Signal::SIGTERM);
    }

    /// Repeats the rounds of a freeze until all stand still. Says whether that was seen.
    async fn press(&self, freezer: &mut Freezer) -> bool {
        freezer.doubt();
        let mut rounds = Rounds::within(PATIENCE);
        while rounds.next().await {
            let survey = self.survey().await;
            if freezer.press(&survey) {
                return survey.is_whole();
            }
        }
        false
    }

    /// `None` while a process may be left. Otherwise, whether it is proven that there is none.
    async fn emptiness(&self) -> Option<bool> {
        if self.reach == Reach::Tree {
            // A subreaper with no child has no descendant, however they fork or hide.
            let is_childless = self.leaders.reap_children();
            // Orphans only ever move to the keeper, so that is looked at second.
            let pids = self.leaders.pids();
            let Some(keeper) = pids.keeper.filter(|_| is_childless) else {
                return is_childless.then_some(true);
            };
            let orphans = Survey::of_namespaces(&pids, keeper);
            return (orphans.members.is_empty() && !orphans.is_unsettled)
                .then(|| orphans.is_whole());
        }
        let pids = self.leaders.pids();
        let survey = Some(self.survey().await).filter(|survey| !survey.is_unsettled)?;
        // A leader's zombie keeps its pid from being reused while its session has members.
        let is_over = |leader: &&i32| {
            !pids.running.contains(leader)
                && survey.members.iter().all(|member| member.session != **leader)
        };
        pids.all.iter().filter(is_over).for_each(|leader| self.leaders.reap(*leader as u32));
        survey.members.is_empty().then(|| survey.is_whole())
    }

    async fn survey(&self) -> Survey {
        let (reach, pids) = (self.reach, self.leaders.pids());
        // On a big machine, reading all of `/proc` would hold the embedder's thread for long.
        if reach == Reach::Session && !pids.all.is_empty() {
            let pids = pids.clone();
            if let Ok(survey) = aside(move || take_survey(reach, &pids)).await {
                return survey;
            }
        }
        take_survey(reach, &pids)
    }
}

fn take_survey(reach: Reach, pids: &LeaderPids) -> Survey {
    let mut survey = match reach {
        Reach::Tree => Survey::of_descendants(pids),
        Reach::Session => Survey::of_sessions(pids),
    };
    if let (Reach::Session, Some(keeper)) = (reach, pids.keeper) {
        survey.join(Survey::of_namespaces(pids, keeper));
    }
    survey.is_unsettled |= pids.starting;
    survey
}

fn signal_all(survey: &Survey, signal: Signal) {
    for member in &survey.members {
        // One that forks and exits at once is gone before its own signal, but not its group's.
        if signal == Signal::SIGKILL {
            let _ = member.signal_group(signal);
        }
        let _ = member.signal(signal);
    }
}

/// The name of the program that the process `pid` runs.
pub(crate) fn program_name(pid: i32) -> Option<String> {
    Some(stat(pid).ok()?.comm)
}

/// Paces the polling of a tree, ever more slowly. Linux has no event for a whole tree.
struct Rounds {
    began: Instant,
    limit: Duration,
    count: u32,
}

impl Rounds {
    fn within(limit: Duration) -> Self {
        Self { began: Instant::now(), limit, count: 0 }
    }

    /// Waits for the next round, and says whether there is one. There always is a first.
    async fn next(&mut self) -> bool {
        let spent = self.began.elapsed();
        self.count += 1;
        match self.count {
            1 => {}
            _ if spent >= self.limit => return false,
            ..=7 => {
                std::thread::yield_now();
                tokio::task::yield_now().await;
            }
            _ => tokio::time::sleep((spent / 4).min(Duration::from_millis(50))).await,
        }
        true
    }
}
