//! Owns what is kept for agents' programs: lays it out, keeps sign-ins level, and clears it away.

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use stepin_host::sys::watcher::DirectoryWatcher;
use tokio::sync::Notify;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::boundary::{AgentFiles, Outfit, SignIns, remove_tree};
use crate::participants::{SharedLedger, WorkerList};

/// A directory that cannot be watched, or is replaced, is heard of in no other way.
const LOOK_ANYWAY: Duration = Duration::from_secs(10);

pub(crate) struct AgentState {
    pub ledger: SharedLedger,
    pub workers: WorkerList,
    /// Held for each change on the disk.
    pub turn: Mutex<()>,
    pub sign_ins_changed: Notify,
}

impl AgentState {
    /// Makes the files that a run needs. It blocks.
    pub fn lay_out(&self, files: &AgentFiles, outfit: &Outfit) -> io::Result<()> {
        let _turn = self.turn.lock();
        let directory = |path: &Path| DirBuilder::new().recursive(true).mode(0o700).create(path);
        for (path, is_file) in &outfit.to_make {
            directory(path.parent().filter(|_| *is_file).unwrap_or(path))?;
            if *is_file {
                File::options().append(true).create(true).mode(0o600).open(path)?;
            }
        }
        for (path, bytes) in &outfit.first_files {
            let _ = File::create_new(path).and_then(|mut file| file.write_all(bytes));
        }
        let writable = Vec::from_iter(outfit.terms.writable.iter().map(|it| it.as_path()));
        files.lay_out(&outfit.entries, &writable)?;
        let mut sign_ins = SignIns::read(&self.directory());
        outfit.sign_ins.iter().for_each(|sign_in| sign_ins.add(sign_in.clone()));
        self.sign_ins_changed.notify_one();
        sign_ins.level()
    }

    /// Deletes what was kept for the agents that are no longer listed. It blocks.
    pub fn tidy(&self) {
        let (_turn, directory) = (self.turn.lock(), self.directory());
        let Ok(entries) = directory.read_dir() else { return };
        // One that is being replaced comes back if its successor never starts.
        let mut launches = self.ledger.state(|state| {
            Vec::from_iter(state.workers.all_listed().map(|worker| worker.launch.clone()))
        });
        launches.extend(self.workers.all().iter().map(|worker| (*worker.launch).clone()));
        let agents = launches.iter().filter(|launch| launch.agent_program.is_some());
        let listed: HashSet<_> =
            agents.map(|it| directory.join(it.worker_ref.to_string())).collect();

        let mut sign_ins = SignIns::read(&directory);
        let _ = sign_ins.level();
        let is_agents = |path: &Path| {
            path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"wk_"))
        };
        for path in entries.flatten().map(|entry| entry.path()) {
            if listed.is_empty() || is_agents(&path) && !listed.contains(&path) {
                sign_ins.all.retain(|sign_in| !sign_in.paths()[1].starts_with(&path));
                let _ = remove_tree(&path).or_else(|_| fs::remove_file(&path));
            }
        }
        let _ = if listed.is_empty() { fs::remove_dir(directory) } else { sign_ins.level() };
        self.sign_ins_changed.notify_one();
    }

    /// Keeps the sign-ins level, for as long as the world runs.
    pub async fn keep(self: Arc<Self>) {
        // Made for the first, since a user can have only so many.
        let mut watcher = None::<DirectoryWatcher>;
        loop {
            let this = self.clone();
            let files = spawn_blocking(move || this.level()).await.unwrap_or_default();
            if files.is_empty() {
                watcher = None;
                self.sign_ins_changed.notified().await;
                continue;
            }
            let watcher = watcher.get_or_insert_with(DirectoryWatcher::start);
            let directories: HashSet<_> = files.iter().filter_map(|file| file.parent()).collect();
            watcher.retain(|directory| directories.contains(directory));
            // What changed between the look and the start of a watch would go unheard.
            if directories.iter().filter(|directory| watcher.watch(directory)).count() == 0 {
                tokio::select! {
                    () = async { while watcher.changed().await.is_disjoint(&files) {} } => {}
                    () = self.sign_ins_changed.notified() => {}
                    () = sleep(LOOK_ANYWAY) => {}
                }
            }
        }
    }

    /// Gives the files on both sides.
    fn level(&self) -> HashSet<PathBuf> {
        let _turn = self.turn.lock();
        let mut sign_ins = SignIns::read(&self.directory());
        let _ = sign_ins.level();
        sign_ins.all.iter().flat_map(|sign_in| sign_in.paths()).collect()
    }

    fn directory(&self) -> PathBuf {
        AgentFiles::of_all(&self.ledger.home())
    }
}
