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
use crate::model::Name;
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

impl Watch {
    /// Runs for as long as the world does.
    pub async fn keep(self: Arc<Self>) {
        let (_, mut changes) = self.workers.subscribe();
        let (mut watcher, mut watched) =
            (None::<DirectoryWatcher>, HashMap::<Name, Triggers>::new());
        let (mut due, mut next_look) = (self.workers.all(), Instant::now() + LOOK_ANYWAY);
        loop {
            let looks = join_all(due.iter().map(|worker| self.check(worker))).await;
            for (worker, look) in std::mem::take(&mut due).into_iter().zip(looks) {
                let Some(triggers) = look else {
                    watched.remove(worker.name());
                    continue;
                };
                let watcher = watcher.get_or_insert_with(DirectoryWatcher::start);
                // What changed between that look and the start of its watch would go unheard.
                if triggers.directories.iter().filter(|it| watcher.watch(it)).count() > 0 {
                    due.push(worker.clone());
                }
                watched.insert(worker.name().clone(), triggers);
            }
            if let Some(watcher) = &mut watcher {
                watcher.retain(|directory| {
                    watched.values().any(|it| it.directories.contains(directory))
                });
            }
            while due.is_empty() {
                let heard = async { Some(watcher.as_mut()?.changed().await) };
                let names: Vec<Name> = tokio::select! {
                                    Some(paths) = heard => {
                                        let concerned = watched.iter().filter(|(_, it)| paths.iter().any(|path| concerns(path, &it.paths)));
                                        concerned.map(|(name, _)| name.clone()).collect()
                                    }
                                    () = sleep_until(next_look), if !watched.is_empty() => {
                                        next_look = Instant::now() + LOOK_ANYWAY;
                                        watched.keys().cloned().collect()
                                    }
                                    change = changes.recv() => match change {
                                        Ok(ListChange::Changed(status)) => {
                                            let name = &status.launch.worker;
                                            Vec::from_iter((status.may_be_enclosed() != watched.contains_key(name)).then(|| name.clone()))
                                        }
                                        Ok(ListChange::Removed(name)) => {
                watched.remove(&name);
                Vec::new()
                }
                                        Err(_) => self.workers.all().iter().map(|it| it.name().clone()).collect(),
                                    },
                                };
                due.extend(names.iter().filter_map(|name| self.workers.get(name)));
            }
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
        let stored = tokio::fs::read(&file).await.ok();
        if is_last && stored.is_none() {
            return None;
        }
        let before: Seen =
            stored.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();
        let look = async {
            let recipe = self.ledger.recipe(&worker.launch).await.ok()?;
            let terms = recipe.terms?;
            spawn_blocking(move || Triggers::within(&terms, recipe.directory.as_path())).await.ok()
        };
        let Some(triggers) = look.await else { return Some(Triggers::default()) };
        // Asked after the look, so that what was intact then was so during it.
        let Some(intact) = self.intact(worker).await else { return Some(triggers) };

        let is_intact =
            |it: &Trigger| intact.iter().any(|top| it.0.as_path().starts_with(top.as_path()));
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

fn concerns(changed: &Path, protected: &[PathBuf]) -> bool {
    let is_new_git_directory =
        || changed.parent().is_some_and(|it| it.ends_with("worktrees") || it.ends_with("modules"));
    protected.iter().any(|path| path.starts_with(changed) || changed.starts_with(path))
        || is_new_git_directory()
}
