//! Launching, adopting and closing hosts, and giving each its terminal.

use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use stepin_host::frame::{self, MAX_FRAME};
use stepin_host::protocol::{Ask, Confinement, Hello, Start, Welcome};
use stepin_host::sys::socket;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::run::set_variable;
use crate::ledger::Ledger;
use crate::ledger::storage::{Disk, Storage};
use crate::model::records::Launch;
use crate::model::state::{Phase, last_generation};
use crate::model::{Key, Name, Refusal};
use crate::orchestration::{Context, Run};
use crate::otp::{ChildSpec, Order, Participant};
use crate::participants::desk::Desk;
use crate::participants::terminal::Terminal;

impl Context {
    /// Makes a desk for each listed worker, and for each host that the ledger has lost sight of.
    /// Gives the hosts that a crash kept from being closed.
    /// It blocks.
    pub(crate) fn adopt(&self) -> Result<Vec<Arc<Desk>>, Refusal> {
        let (home, mut leftovers) = (self.home(), Vec::new());
        let files = Disk.create_dir(&home.hosts()).and_then(|()| fs::read_dir(home.hosts()));
        let files = files.map_err(|error| home.unusable(&error))?.flatten();
        for worker in self.ledger.state(|state| state.workers.clone()).all_listed() {
            let end = if let Phase::Ended(end) = worker.phase { Some(end) } else { None };
            self.desks.replace(&worker.launch.worker, Some(Desk::new(worker.launch.clone(), end)));
        }
        let tags = files.filter_map(|entry| fs::read(entry.path()).ok());
        let mut tagged: Vec<Launch> =
            tags.filter_map(|tag| serde_json::from_slice(&tag).ok()).collect();
        tagged.sort_by_key(|launch| launch.worker_generation);
        for launch in tagged {
            let (name, generation) = (launch.worker.clone(), launch.worker_generation);
            if self
                .desks
                .get(&name)
                .is_some_and(|listed| listed.launch.worker_generation == generation)
            {
                continue;
            }
            let key = Key::Run(name.clone());
            if last_generation(self.ledger.recall(std::slice::from_ref(&key))?.story(&key))
                < generation
            {
                self.desks.replace(&name, Some(Desk::new(launch, None)));
            } else {
                leftovers.push(Desk::new(launch, None));
            }
        }
        Ok(leftovers)
    }

    /// Where a worker's host listens.
    pub(crate) fn socket_of(&self, desk: &Desk) -> PathBuf {
        desk.socket(&self.home())
    }

    /// Starts a host and gives it its program. It fails only if that provably never ran.
    pub(super) async fn launch(&self, desk: &Arc<Desk>, run: Run) -> io::Result<()> {
        let (ledger, prepared) = (self.ledger.clone(), desk.clone());
        let start = spawn_blocking(move || prepare(&ledger, &prepared, run)).await??;
        let (launcher, socket) = (self.launcher()?, self.socket_of(desk));
        launcher.launch(&socket, self.mark(), desk.launch.worker.as_str()).await?;
        let mut stream = socket::connect(&socket).await?;
        let exchange = async {
            frame::write(&mut stream, &Hello::Start(Box::new(start))).await.ok()?;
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
        // The host that it had is closed through its socket.
        self.mend_sockets(self.desks.get(name).as_slice()).await;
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
        let (socket, tag) = (self.socket_of(desk), desk.tag(&self.home()));
        let scratch = desk.launch.confined.then(|| scratch_directory(&desk.launch));
        let delete = move || {
            (fs::remove_file(socket), fs::remove_file(tag), scratch.as_deref().map(remove_scratch))
        };
        let _ = spawn_blocking(delete).await;
    }
}

/// Makes the files that a run needs, and gives what its host is to start. It blocks.
fn prepare(ledger: &Ledger, desk: &Desk, run: Run) -> io::Result<Start> {
    let (home, Run { mut program, size, await_viewer, confined, .. }) = (ledger.home(), run);
    set_variable(&mut program, "STEPIN_HOME", home.path());
    set_variable(&mut program, "STEPIN_WORKER", desk.launch.worker.as_str());
    let confine = |mut writable: Vec<_>| {
        let scratch = scratch_directory(&desk.launch);
        fs::DirBuilder::new().mode(0o700).create(&scratch)?;
        set_variable(&mut program, "TMPDIR", &scratch);
        writable.extend([program.directory.clone(), scratch.canonicalize()?.into()]);
        let hidden = ledger.private_paths().into_iter().map(Into::into).collect();
        io::Result::Ok(Confinement { writable, hidden })
    };
    let confinement = confined.map(confine).transpose()?;
    Disk.create_dir(&home.hosts())?;
    // On a full disk the worker matters more than its tag, which only a sealed world needs.
    let _ = fs::write(desk.tag(&home), serde_json::to_vec(&desk.launch)?);
    Ok(Start { program, size: size.unwrap_or_default(), await_viewer, confinement })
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
