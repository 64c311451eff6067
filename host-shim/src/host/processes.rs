//! What a host does to its worker's processes. What takes time goes on in a task, which replies.

use std::io;
use std::pin::pin;

use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::{JoinSet, unconstrained};

use super::execute::execute;
use super::link::Replier;
use crate::protocol::{Executed, Reach, Reply, Stream};
use crate::sys::tree::ProcessTree;
use crate::sys::worker_command::WorkerCommand;

pub(super) struct WorkerProcesses {
    pub tree: Arc<ProcessTree>,

    tasks: JoinSet<()>,
    /// Each command's attempt, and a channel that closes its outputs and is open while it runs.
    commands: Vec<(u64, mpsc::Sender<Stream>)>,
}

impl WorkerProcesses {
    pub fn new(reach: Reach) -> Self {
        Self { tree: ProcessTree::new(reach), tasks: JoinSet::new(), commands: Vec::new() }
    }

    /// A host that is a subreaper adopts orphans, and must reap them.
    pub fn keep_reaping_orphans(&mut self) -> io::Result<()> {
        if self.tree.reach() == Reach::Tree {
            let (mut ended, tree) = (signal(SignalKind::child())?, self.tree.clone());
            self.tasks.spawn(async move {
                loop {
                    tree.reap_orphans();
                    ended.recv().await;
                }
            });
        }
        Ok(())
    }

    /// From now on, continues the worker's own program whenever it stops.
    pub fn keep_going(&mut self, program: u32) {
        let tree = self.tree.clone();
        self.tasks.spawn(async move { tree.keep_going(program as i32).await });
    }

    /// Continues the worker's own program, if it may be waiting for that.
    pub fn resume(&mut self, program: u32) {
        let tree = self.tree.clone();
        self.begin(async move { tree.resume(program as i32).await });
    }

    pub fn stop(&mut self, grace: Duration, replier: Replier) {
        let tree = self.tree.clone();
        self.signal(async move { tree.stop(grace).await }, replier);
    }

    pub fn set_frozen(&mut self, frozen: bool, replier: Replier) {
        let tree = self.tree.clone();
        let work = async move { if frozen { tree.freeze().await } else { tree.thaw().await } };
        self.signal(work, replier);
    }

    /// Kills whatever an ended program has left running.
    pub fn clear(&mut self, replier: Replier) {
        let tree = self.tree.clone();
        self.begin(async move {
            if tree.is_empty().await {
                return replier.send(Reply::AlreadyClear);
            }
            tree.stop(Duration::ZERO).await;
            replier.send(Reply::Cleared);
        });
    }

    /// Runs the command of the attempt at `seq`.
    pub fn execute(
        &mut self,
        seq: u64,
        command: impl Future<Output = io::Result<WorkerCommand>> + Send + 'static,
        timeout: Option<Duration>,
        window: Arc<Semaphore>,
        replier: Replier,
    ) {
        let (close, unread) = mpsc::channel(2);
        self.commands.retain(|(_, close)| !close.is_closed());
        self.commands.push((seq, close));
        let tree = self.tree.clone();
        self.begin(async move {
            match async { execute(command.await?, timeout, tree, window, unread, &replier).await }
                .await
            {
                Ok(Some(end)) => replier.send(Reply::Executed(end)),
                // Its end could not be read, so there is nothing to claim.
                Ok(None) => {}
                Err(error) => {
                    replier.send(Reply::Executed(Executed::NotStarted(error.to_string())));
                }
            }
        });
    }

    pub fn close_output(&self, seq: u64, stream: Stream) {
        if let Some((_, close)) = self.commands.iter().rfind(|(running, _)| *running == seq) {
            let _ = close.try_send(stream);
        }
    }

    /// The attempts whose commands are running.
    pub fn running_commands(&self) -> Vec<u64> {
        self.commands.iter().filter(|(_, close)| !close.is_closed()).map(|(seq, _)| *seq).collect()
    }

    /// `work` sends signals, and says whether it saw them obeyed.
    fn signal(&mut self, work: impl Future<Output = bool> + Send + 'static, replier: Replier) {
        let reach = self.tree.reach();
        self.begin(async move { replier.send(Reply::Signalled { confirmed: work.await, reach }) });
    }

    /// Takes the first step of `work` now, since tasks on several threads start in any order.
    pub fn begin(&mut self, work: impl Future<Output = ()> + Send + 'static) {
        let mut work = Box::pin(work);
        let mut context = Context::from_waker(Waker::noop());
        if pin!(unconstrained(&mut work)).poll(&mut context).is_pending() {
            self.tasks.spawn(work);
        }
        // A finished task keeps its memory until it is joined.
        while self.tasks.try_join_next().is_some() {}
    }
}
