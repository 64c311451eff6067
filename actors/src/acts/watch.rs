//! Freezes a confined worker once a protected path has changed so that something would run.
//!
//! At `basic` that is all that guards those paths. At `full` it guards what no mount can: a path
//! that does not exist yet, and one that has been replaced. Nothing tells who made a change, so any
//! that the worker could have made counts as its own.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Ask, Bytes, Confinement, Reply};
use stepin_host::sys::watcher::DirectoryWatcher;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep_until};

use super::latches::Latches;
use crate::boundary::triggers::{Trigger, Triggers};
use crate::model::{Name, Recipe};
use crate::participants::workers::{HostFiles, ListChange, WorkerHandle};
use crate::participants::{Deadlines, SharedLedger, WorkerList};

/// A write through another link to a file, or through memory, is heard of in no directory.
const LOOK_ANYWAY: Duration = Duration::from_secs(5);
/// A change of more paths than this lists only the first.
const MAX_LISTED: usize = 100;

/// Watches the protected paths of every confined worker.
pub(crate) struct Watch {
    pub latches: Arc<Latches>,
    pub workers: WorkerList,
    pub ledger: SharedLedger,
    pub deadlines: Deadlines,
    /// One check of a name at a time, so that a change is reported once.
    pub turns: parking_lot::Mutex<HashMap<Name, Arc<Mutex<()>>>>,
}

/// The triggers that are no news. It is a file, so a change while no runtime runs is found too.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Seen {
    /// Those of the launch, and those that only the person can have added.
    accepted: BTreeSet<Trigger>,
    /// Those that the worker has been frozen for, and that are still there.
    reported: BTreeSet<Trigger>,
}

impl Seen {
    pub fn at_launch(accepted: BTreeSet<Trigger>) -> Self {
        Self { accepted, reported: BTreeSet::new() }
    }

    /// It blocks.
    pub fn write(&self, file: &Path) -> io::Result<()> {
        let draft = file.with_added_extension("draft");
        fs::write(&draft, serde_json::to_vec(self)?)?;
        fs::rename(draft, file)
    }
}

/// The last look at each run that is watched.
#[derive(Default)]
struct Watched {
    runs: HashMap<Name, Triggers>,
    /// Made for the first, since a user can have only so many.
    watcher: Option<DirectoryWatcher>,
}

impl Watched {
    /// Says whether the look has brought a directory that was not watched.
    fn note(&mut self, name: &Name, look: Option<Triggers>) -> bool {
        let before = self.runs.remove(name).map(|it| it.directories).unwrap_or_default();
        self.runs.extend(look.map(|look| (name.clone(), look)));
        let is_kept = |it: &Path| {
            !before.contains(it) || self.runs.values().any(|run| run.directories.contains(it))
        };
        self.watcher.iter_mut().for_each(|watcher| watcher.retain(is_kept));
        let Some(look) = self.runs.get(name) else { return false };
        let watcher = self.watcher.get_or_insert_with(DirectoryWatcher::start);
        look.directories.iter().filter(|it| watcher.watch(it)).count() > 0
    }

    /// Waits for changes, and gives the runs that they may concern.
    async fn changed(&mut self) -> Vec<Name> {
        let Some(watcher) = &mut self.watcher else { return std::future::pending().await };
        let paths = watcher.changed().await;
        let concerned =
            self.runs.iter().filter(|(_, run)| paths.iter().any(|it| concerns(it, run)));
        concerned.map(|(name, _)| name.clone()).collect()
    }
}

impl Watch {
    /// Runs for as long as the world does.
    pub async fn keep(self: Arc<Self>) {
        let (_, mut changes) = self.workers.subscribe();
        let (mut watched, mut due) = (Watched::default(), self.workers.all());
        let mut next_look = Instant::now() + LOOK_ANYWAY;
        loop {
            // What changed between a look and the start of its watch would go unheard.
            for _twice_at_most in 0..2 {
                let mut looks = join_all(due.iter().map(|it| self.check(it))).await.into_iter();
                due.retain(|worker| watched.note(worker.name(), looks.next().flatten()));
            }
            let names = loop {
                let is_any = !watched.runs.is_empty();
                let change = tokio::select! {
                    names = watched.changed() => break names,
                    () = sleep_until(next_look), if is_any => {
                        next_look = Instant::now() + LOOK_ANYWAY;
                        break watched.runs.keys().cloned().collect();
                    }
                    change = changes.recv() => change,
                };
                match change {
                    Ok(ListChange::Changed(status)) => {
                        let name = &status.launch.worker;
                        if status.may_be_enclosed() != watched.runs.contains_key(name) {
                            break vec![name.clone()];
                        }
                    }
                    Ok(ListChange::Removed(name)) => _ = watched.note(&name, None),
                    Err(_) => {
                        break self.workers.all().iter().map(|it| it.name().clone()).collect();
                    }
                }
            };
            due = names.iter().filter_map(|name| self.workers.get(name)).collect();
        }
    }

    /// Looks at one run's protected paths, and freezes it for what is new there. Gives what it saw,
    /// unless the run needs no further look.
    pub async fn check(&self, worker: &WorkerHandle) -> Option<Triggers> {
        if worker.launch.confinement == Confinement::None {
            return None;
        }
        let turn = {
            let mut turns = self.turns.lock();
            turns.retain(|_, turn| Arc::strong_count(turn) > 1);
            turns.entry(worker.name().clone()).or_default().clone()
        };
        let _turn = turn.lock().await;
        let (is_last, file) = (
            !worker.status().may_be_enclosed(),
            HostFiles::of(&worker.launch, &self.ledger.home()).seen,
        );
        let stored = match tokio::fs::read(&file).await {
            Err(error) if error.kind() == io::ErrorKind::NotFound && is_last => return None,
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            stored => stored,
        };
        let look = async {
            let before: Seen = serde_json::from_slice(&stored.ok()?).unwrap_or_default();
            let Recipe { terms, directory, .. } = self.ledger.recipe(&worker.launch).await.ok()?;
            let look = move || Some(Triggers::within(&terms?, directory.as_path()));
            Some((before, spawn_blocking(look).await.ok()??))
        };
        let Some((before, triggers)) = look.await else {
            // At `basic` the worker could have caused that, by the modes of the home's files.
            if !self.ledger.state(|state| state.authority.is_frozen(worker.name())) {
                let _ = self.latches.freeze_for_change((*worker.launch).clone(), &[]).await;
            }
            return Some(Triggers::default());
        };
        // Asked after the look, so that what was intact then was so during it.
        let Some(intact) = self.intact(worker).await else { return Some(triggers) };

        let is_intact =
            |it: &Trigger| intact.iter().any(|top| it.0.path.as_path().starts_with(top.as_path()));
        let (persons, reported): (BTreeSet<_>, _) =
            triggers.found.difference(&before.accepted).cloned().partition(is_intact);
        let now = Seen { accepted: &before.accepted | &persons, reported };
        let changed: BTreeSet<_> =
            now.reported.difference(&before.reported).map(|it| it.0.clone()).collect();
        let changed = Vec::from_iter(changed.into_iter().take(MAX_LISTED));
        if !changed.is_empty()
            && let Err(refusal) =
                self.latches.freeze_for_change((*worker.launch).clone(), &changed).await
        {
            tracing::warn!(worker = %worker.name(), %refusal, "a protected path has changed");
            return Some(triggers);
        }
        if is_last {
            let _ = tokio::fs::remove_file(file).await;
            return None;
        } else if now != before {
            let _ = spawn_blocking(move || now.write(&file)).await;
        }
        Some(triggers)
    }

    /// The protected paths that the worker cannot have changed, unless its host does not answer.
    async fn intact(&self, worker: &WorkerHandle) -> Option<Vec<Bytes>> {
        if worker.launch.confinement < Confinement::Full || worker.status().gone {
            return Some(Vec::new());
        }
        worker.until(self.deadlines.witness, |status| status.linked || status.gone).await;
        match worker.ask(self.deadlines.witness, Ask::Protect).await {
            Ok(Reply::Intact(paths)) => Some(paths),
            _ => None,
        }
    }
}

fn concerns(changed: &Path, run: &Triggers) -> bool {
    let Some(directory) = changed.parent() else { return true };
    // A new worktree or submodule brings protected paths of its own.
    let is_new_git = directory.ends_with("worktrees") || directory.ends_with("modules");
    let is_near = |path: &PathBuf| path.starts_with(changed) || changed.starts_with(path);
    is_new_git && run.directories.contains(directory) || run.paths.iter().any(is_near)
}
