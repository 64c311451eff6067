//! Launching, adopting and closing hosts, and giving each its terminal.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use stepin_host::frame::{self, MAX_FRAME};
use stepin_host::protocol::{Ask, Confinement, Hello, Start, Welcome};
use stepin_host::sys::socket;
use tokio::time::timeout;

use super::run::set_variable;
use crate::ledger::storage::{Disk, Storage};
use crate::model::Name;
use crate::model::records::Launch;
use crate::model::workers::Phase;
use crate::orchestration::{Context, Run};
use crate::otp::{ChildSpec, Order, Participant};
use crate::participants::desk::Desk;
use crate::participants::terminal::Terminal;

impl Context {
    /// Makes a desk for each listed worker, and for each host that the ledger has lost sight of.
    /// Gives the hosts that a crash kept from being closed.
    pub(crate) fn adopt(&self) -> io::Result<Vec<Arc<Desk>>> {
        let (home, mut leftovers) = (self.home(), Vec::new());
        Disk.create_dir(&home.hosts())?;
        let workers = self.ledger.state(|state| state.workers.clone());
        for worker in workers.all_listed() {
            let end = if let Phase::Ended(end) = worker.phase { Some(end) } else { None };
            self.desks
                .replace(&worker.launch.worker, Some(Desk::new(home, worker.launch.clone(), end)));
        }
        let tags =
            fs::read_dir(home.hosts())?.flatten().filter_map(|entry| fs::read(entry.path()).ok());
        let mut tagged: Vec<Launch> =
            tags.filter_map(|tag| serde_json::from_slice(&tag).ok()).collect();
        tagged.sort_by_key(|launch| launch.worker_generation);
        for launch in tagged {
            let desk = Desk::new(home, launch, None);
            let name = &desk.launch.worker;
            let generation = desk.launch.worker_generation;
            if workers.latest(name).is_none_or(|known| known.last_generation < generation) {
                self.desks.replace(name, Some(desk.clone()));
            } else if self.desks.get(name).is_none_or(|listed| listed.socket != desk.socket) {
                leftovers.push(desk);
            }
        }
        Ok(leftovers)
    }

    /// Starts a host and gives it its program. It fails only if that provably never ran.
    pub(super) async fn launch(&self, desk: &Desk, run: Run) -> io::Result<()> {
        let Run { mut program, size, await_viewer, confined, .. } = run;
        set_variable(&mut program, "STEPIN_HOME", self.home().path());
        set_variable(&mut program, "STEPIN_WORKER", desk.launch.worker.as_str());
        let confine = |mut writable: Vec<_>| {
            let scratch = scratch_directory(&desk.launch);
            std::os::unix::fs::DirBuilderExt::mode(&mut fs::DirBuilder::new(), 0o700)
                .create(&scratch)?;
            set_variable(&mut program, "TMPDIR", &scratch);
            writable.extend([program.directory.clone(), scratch.canonicalize()?.into()]);
            io::Result::Ok(Confinement {
                writable,
                hidden: self.ledger.private_paths().map(Into::into).collect(),
            })
        };
        let confinement = confined.map(confine).transpose()?;
        let start = Hello::Start(Box::new(Start {
            program,
            size: size.unwrap_or_default(),
            await_viewer,
            confinement,
        }));

        let launcher = self.launcher()?;
        // On a full disk the worker matters more than its tag, which only a sealed world needs.
        let _ = fs::write(desk.tag(), serde_json::to_vec(&desk.launch)?);
        launcher.launch(&desk.socket, self.mark(), desk.launch.worker.as_str()).await?;
        let mut stream = socket::connect(&desk.socket).await?;
        let exchange = async {
            frame::write(&mut stream, &start).await.ok()?;
            frame::read(&mut stream, MAX_FRAME).await.ok()
        };
        match timeout(self.deadlines.host, exchange).await {
            Ok(Some(Welcome::NotStarted(cause) | Welcome::Refused(cause))) => {
                Err(io::Error::other(cause))
            }
            // Without a welcome it may be running, and its terminal will find out.
            _ => Ok(()),
        }
    }

    /// Gives a name a new desk or none, with a terminal to match, and closes the host that it had.
    pub(super) async fn seat(self: &Arc<Self>, name: &Name, desk: Option<Arc<Desk>>) {
        let before = self.desks.replace(name, desk.clone());
        if before.is_some() || desk.is_some() {
            self.replace_terminal(name, desk).await;
        }
        if let Some(before) = before {
            before.terminal.close();
            self.close_host(&before).await;
        }
    }

    pub(crate) fn terminal_spec(self: &Arc<Self>, desk: Arc<Desk>) -> ChildSpec {
        let (context, address) = (self.clone(), desk.terminal.clone());
        let participant = Participant::Terminal(desk.launch.worker.clone());
        ChildSpec::new(participant, &address, move || Terminal {
            context: context.clone(),
            desk: desk.clone(),
        })
    }

    /// Ends a worker's terminal, and starts one for `desk` with a new link.
    pub(crate) async fn replace_terminal(self: &Arc<Self>, name: &Name, desk: Option<Arc<Desk>>) {
        let participant = Participant::Terminal(name.clone());
        let successor = desk.map(|desk| self.terminal_spec(desk));
        // A supervisor that dies over this is restarted with a terminal for each desk.
        let _ = self
            .terminals
            .call(self.deadlines.participant, |call| Order { participant, successor, call })
            .await;
    }

    /// Ends a host that no terminal is attached to, and deletes its files.
    pub(crate) async fn close_host(&self, desk: &Desk) {
        let _ = timeout(self.deadlines.host, desk.ask_alone(self, Ask::Close)).await;
        let _ = (fs::remove_file(&desk.socket), fs::remove_file(desk.tag()));
        if desk.launch.confined {
            let _ = remove_scratch(&scratch_directory(&desk.launch));
        }
    }
}

/// A confined run's own temporary directory.
fn scratch_directory(launch: &Launch) -> PathBuf {
    PathBuf::from(format!("/tmp/stepin-{}-{}", launch.worker_ref, launch.worker_generation))
}

/// Deletes a tree, also one with read-only directories, such as package caches leave.
fn remove_scratch(top: &Path) -> io::Result<()> {
    let mut left = vec![top.to_owned()];
    while let Some(path) = left.pop() {
        if path.symlink_metadata().is_ok_and(|entry| entry.is_dir()) {
            let _ = fs::set_permissions(&path, fs::Permissions::from_mode(0o700));
            left.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
    fs::remove_dir_all(top)
}
