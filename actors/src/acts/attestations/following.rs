//! Watches each run for what no hook brings: a change of its cues, words in its spool, and its end.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use stepin_host::sys::watcher::DirectoryWatcher;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::hearing::Attestations;
use crate::boundary::AgentFiles;
use crate::model::Name;
use crate::participants::workers::{ListChange, WorkerHandle};

/// Before trying again what the ledger did not take.
const PAUSE: Duration = Duration::from_secs(1);

/// A run that has a task following it.
struct Followed {
    worker: Arc<WorkerHandle>,
    /// The directory of its spool, if it has one.
    directory: Option<PathBuf>,
    spool_grew: Arc<Notify>,
}

impl Attestations {
    /// Runs for as long as the world does.
    pub(crate) async fn keep(self: Arc<Self>) {
        let (_, mut changes) = self.workers.subscribe();
        let (mut tasks, mut followed) = (JoinSet::new(), HashMap::<Name, Followed>::new());
        // Made for the first agent's program, since a user can have only so many.
        let mut watcher = None::<DirectoryWatcher>;
        let mut due = self.workers.all();
        loop {
            for worker in std::mem::take(&mut due) {
                if followed.get(worker.name()).is_some_and(|it| Arc::ptr_eq(&it.worker, &worker)) {
                    continue;
                }
                let (launch, spool_grew) = (&worker.launch, Arc::<Notify>::default());
                let directory = launch.agent_program.as_ref().map(|_| {
                    let directory = AgentFiles::of(&launch.worker_ref, &self.ledger.home()).top;
                    watcher.get_or_insert_with(DirectoryWatcher::start).watch(&directory);
                    directory
                });
                tasks.spawn(self.clone().follow(worker.clone(), spool_grew.clone()));
                followed.insert(worker.name().clone(), Followed { worker, directory, spool_grew });
            }
            let changed = async { Some(watcher.as_mut()?.changed().await) };
            tokio::select! {
                Some(ended) = tasks.join_next() => ended.expect("a panic there restarts this"),
                Some(paths) = changed => {
                    let has_grown = |run: &&Followed| {
                        paths.iter().any(|path| path.parent() == run.directory.as_deref())
                    };
                    followed.values().filter(has_grown).for_each(|run| run.spool_grew.notify_one());
                }
                change = changes.recv() => match change {
                    Ok(ListChange::Changed(status)) => {
                        due.extend(self.workers.get(&status.launch.worker));
                    }
                    Ok(ListChange::Removed(name)) => drop(followed.remove(&name)),
                    Err(_lagged) => {
                        followed.retain(|name, _| self.workers.get(name).is_some());
                        due = self.workers.all();
                    }
                },
            }
        }
    }

    /// Ends once the run has, and its calls with it.
    async fn follow(self: Arc<Self>, worker: Arc<WorkerHandle>, spool_grew: Arc<Notify>) {
        let (mut statuses, has_hooks) = (worker.subscribe(), worker.launch.agent_program.is_some());
        while self.workers.is_listed(&worker) {
            let (is_over, cues) = (worker.status().end.is_some(), worker.status().cues());
            let taken = match (is_over, has_hooks) {
                (true, _) => self.close(&worker).await,
                (false, true) => self.look_at(&worker).await,
                (false, false) => Ok(()),
            };
            if is_over && taken.is_ok() {
                return;
            }
            let news = statuses.wait_for(|it| it.end.is_some() != is_over || it.cues() != cues);
            tokio::select! {
                _ = async { news.await.is_ok() } => {}
                () = spool_grew.notified() => {}
                () = sleep(PAUSE), if taken.is_err() => {}
            }
        }
    }
}
