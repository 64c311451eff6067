//! A worker's processes: starting them, seeing them, stopping and freezing them.

use std::io;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use tokio::sync::Mutex;

use super::aside::aside;
use super::census::Census;
use super::freezer::Freezer;
use super::leaders::{Leaders, Roll};
use super::proc::stat;
use crate::protocol::{Exit, Reach};

/// How long signalled processes get to show that they obeyed.
const PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Tree {
    reach: Reach,
    leaders: Leaders,
    freezer: Mutex<Option<Freezer>>,
}

impl Tree {
    pub fn new(reach: Reach) -> Arc<Self> {
        Arc::new(Self { reach, leaders: Leaders::default(), freezer: Mutex::default() })
    }

    pub fn reach(&self) -> Reach {
        self.reach
    }

    /// Starts `command`, and gives its pid and its end. It fails only if the program has not run.
    pub async fn spawn(
        self: &Arc<Self>,
        command: Command,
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

    /// Sends TERM, and KILL after `grace`. Says whether every process was then seen gone.
    pub async fn stop(&self, grace: Duration) -> bool {
        self.leaders.stop_starts();
        if !grace.is_zero() {
            let census = self.census().await;
            signal_all(&census, Signal::SIGTERM);
            signal_all(&census, Signal::SIGCONT);
        }
        for (limit, kills) in [(grace, false), (PATIENCE, true)] {
            let mut rounds = Rounds::within(limit);
            while rounds.next().await {
                if kills {
                    signal_all(&self.census().await, Signal::SIGKILL);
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
        held.release(&self.census().await)
    }

    /// Kills and reaps what is left, for a host that cannot wait for anything else.
    pub fn end_now(&self) {
        self.leaders.stop_starts();
        signal_all(&count(self.reach, &self.leaders.roll()), Signal::SIGKILL);
        self.leaders.abandon();
    }

    async fn press(&self, freezer: &mut Freezer) -> bool {
        freezer.doubt();
        let mut rounds = Rounds::within(PATIENCE);
        while rounds.next().await {
            let census = self.census().await;
            if freezer.press(&census) {
                return census.is_whole();
            }
        }
        false
    }

    /// If no process is to be found, whether that proves that there is none.
    async fn emptiness(&self) -> Option<bool> {
        if self.reach == Reach::Tree {
            // A subreaper with no child has no descendant, however they fork or hide.
            return self.leaders.reap_children().then_some(true);
        }
        let roll = self.leaders.roll();
        let census = Some(self.census().await).filter(|census| !census.is_unsettled)?;
        // A leader's zombie keeps its pid from being reused while its session has members.
        let is_over = |leader: &&i32| {
            !roll.running.contains(leader)
                && census.members.iter().all(|member| member.session != **leader)
        };
        roll.all.iter().filter(is_over).for_each(|leader| self.leaders.reap(*leader as u32));
        census.members.is_empty().then(|| census.is_whole())
    }

    async fn census(&self) -> Census {
        let (reach, roll) = (self.reach, self.leaders.roll());
        // On a big machine, reading all of `/proc` would hold the embedder's thread for long.
        if reach == Reach::Session && !roll.all.is_empty() {
            let roll = roll.clone();
            if let Ok(census) = aside(move || count(reach, &roll)).await {
                return census;
            }
        }
        count(reach, &roll)
    }
}

fn count(reach: Reach, roll: &Roll) -> Census {
    let mut census = match reach {
        Reach::Tree => Census::of_descendants(roll),
        Reach::Session => Census::of_sessions(roll),
    };
    census.is_unsettled |= roll.starting;
    census
}

fn signal_all(census: &Census, signal: Signal) {
    for member in &census.members {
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

/// Paces looks at a tree, ever more slowly. Linux has no event for a whole one.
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
