//! Starting, adopting and removing workers, and with them their hosts and terminals.

use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use stepin_host::frame::{self, MAX_FRAME};
use stepin_host::protocol::{Ask, Confinement, Hello, Start, Welcome};
use stepin_host::sys::socket;
use tokio::time::timeout;

use super::run::{Recipe, set_variable};
use super::{Connection, Context, Run, WorkerInfo};
use crate::ledger::storage::{Disk, Storage};
use crate::model::records::{End, Launch};
use crate::model::workers::{self, Phase, Seen};
use crate::model::{Code, Digest, Name, PeerId, Refusal};
use crate::otp::{ChildSpec, Order, Participant};
use crate::participants::desk::Desk;
use crate::participants::terminal::Terminal;

/// Keeps anyone else from starting or removing a name.
struct Claim(Arc<Context>, Name);

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.claimed.lock().remove(&self.1);
    }
}

impl Context {
    /// Runs a program as a worker, under a new name or as an ended worker's next generation.
    pub async fn run(
        self: &Arc<Self>,
        person: &Connection,
        run: Run,
    ) -> Result<WorkerInfo, Refusal> {
        self.run_as_given(person, run.with_links_resolved()).await
    }

    async fn run_as_given(
        self: &Arc<Self>,
        person: &Connection,
        run: Run,
    ) -> Result<WorkerInfo, Refusal> {
        let not_started = |why: &str| Refusal::new(Code::ProgramNotStarted, why);
        let directory = run.program.directory.as_path();
        if run.size.is_some_and(|size| !size.is_valid()) {
            return Err(Code::TerminalResizeDegenerate.into());
        } else if run.program.argv.is_empty() {
            return Err(not_started("the command is empty"));
        } else if !directory.is_dir() {
            return Err(not_started("the working directory does not exist")
                .with_detail(directory.display()));
        }
        let peer = person.peer().await?;
        let claim = match &run.name {
            Some(name) => self.claim(Name::new(name)?)?,
            None => self.claim_name_for(&run)?,
        };
        let context = self.clone();
        self.see_through(async move { context.start(peer, &claim.1, run).await }).await
    }

    /// Runs an ended worker's command again, in its directory, with the rest taken from `like`.
    pub async fn restart(
        self: &Arc<Self>,
        person: &Connection,
        name: &str,
        mut like: Run,
    ) -> Result<WorkerInfo, Refusal> {
        let (name, desk) = (Name::new(name)?, self.desk(name)?);
        let (ended, last_size) = {
            let sight = desk.sight.borrow();
            (sight.end.is_some(), sight.host.as_ref().map(|host| host.status.size.clamped()))
        };
        if !ended {
            return Err(Refusal::new(Code::WorkerRunning, format!("{name} is still running")));
        }
        let hash = desk.launch.command_hash;
        let stored = self.read(move |ledger| ledger.payloads().get(hash)).await?;
        let recipe: Recipe = serde_json::from_slice(&stored).map_err(|_| Code::PayloadMissing)?;
        (like.program.argv, like.program.directory, like.confined) =
            (recipe.argv, recipe.directory, recipe.writable);
        like.size = like.size.or(self.look_at(&desk).await.size()).or(last_size);
        self.run_as_given(person, like.name(name)).await
    }

    /// Takes an ended worker off the list, and ends its host with whatever is left in it.
    pub async fn remove(self: &Arc<Self>, person: &Connection, name: &str) -> Result<(), Refusal> {
        let (peer, claim, context) =
            (person.peer().await?, self.claim(Name::new(name)?)?, self.clone());
        self.see_through(async move {
            let name = &claim.1;
            context.await_report(name).await;
            context.commit(workers::Remove { peer, name: name.clone() }).await?;
            context.seat(name, None).await;
            Ok(())
        })
        .await
    }

    /// The desk of a listed worker.
    pub(super) fn desk(&self, name: &str) -> Result<Arc<Desk>, Refusal> {
        let name = Name::new(name)?;
        self.desks.get(&name).ok_or_else(|| workers::unknown(&name))
    }

    /// Makes a desk for each listed worker, and for each host that the ledger has lost sight of.
    /// Gives the hosts that a crash kept from being closed.
    pub(super) fn adopt(&self) -> io::Result<Vec<Arc<Desk>>> {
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
            let (name, generation) = (&desk.launch.worker, desk.launch.worker_generation);
            if workers.latest(name).is_none_or(|known| known.launch.worker_generation < generation)
            {
                self.desks.replace(name, Some(desk.clone()));
            } else if self.desks.get(name).is_none_or(|listed| listed.socket != desk.socket) {
                leftovers.push(desk);
            }
        }
        Ok(leftovers)
    }

    pub(super) fn terminal_spec(self: &Arc<Self>, desk: Arc<Desk>) -> ChildSpec {
        let (context, address) = (self.clone(), desk.terminal.clone());
        let participant = Participant::Terminal(desk.launch.worker.clone());
        ChildSpec::new(participant, &address, move || Terminal {
            context: context.clone(),
            desk: desk.clone(),
        })
    }

    /// Ends a host that no terminal is attached to, and deletes its files.
    pub(super) async fn close_host(&self, desk: &Desk) {
        let _ = timeout(self.deadlines.host, desk.ask_alone(self, Ask::Close)).await;
        let _ = (fs::remove_file(&desk.socket), fs::remove_file(desk.tag()));
        if desk.launch.confined {
            let _ = remove_scratch(&scratch_directory(&desk.launch));
        }
    }

    /// Ends a worker's terminal, and starts one for `desk` with a new link.
    pub(super) async fn replace_terminal(self: &Arc<Self>, name: &Name, desk: Option<Arc<Desk>>) {
        let (participant, successor) =
            (Participant::Terminal(name.clone()), desk.map(|desk| self.terminal_spec(desk)));
        // A supervisor that dies over this is restarted with a terminal for each desk.
        let _ = self
            .terminals
            .call(self.deadlines.participant, |call| Order { participant, successor, call })
            .await;
    }

    fn claim(self: &Arc<Self>, name: Name) -> Result<Claim, Refusal> {
        match self.claimed.lock().insert(name.clone()) {
            true => Ok(Claim(self.clone(), name)),
            false => {
                Err(Refusal::new(Code::NameInUse, format!("{name} is being started or removed")))
            }
        }
    }

    /// The program's own name, numbered if a running worker has that.
    fn claim_name_for(self: &Arc<Self>, run: &Run) -> Result<Claim, Refusal> {
        let program =
            run.program.argv[0].as_path().file_name().unwrap_or_default().to_string_lossy();
        let base = Name::cut_down(&program).map_or("worker".into(), |name| format!("{name:.100}"));
        let numbered = (2..).map(|n| format!("{base}-{n}"));
        for name in [base.clone()].into_iter().chain(numbered) {
            if let Ok(claim) = self.claim(Name::new(&name)?)
                && self.desks.get(&claim.1).is_none_or(|desk| desk.sight.borrow().end.is_some())
            {
                return Ok(claim);
            }
        }
        unreachable!("there are more numbers than workers")
    }

    /// Lets the ledger catch up with a worker's end, so that a decision sees it.
    async fn await_report(&self, name: &Name) {
        if let Some(desk) = self.desks.get(name) {
            desk.sees(self.deadlines.witness, |sight| sight.reported).await;
        }
    }

    async fn start(
        self: &Arc<Self>,
        peer: PeerId,
        name: &Name,
        run: Run,
    ) -> Result<WorkerInfo, Refusal> {
        self.await_report(name).await;
        let (argv, directory) = (run.program.argv.clone(), run.program.directory.clone());
        let (locus, confined) = (Digest::of(&directory.0), run.confined.is_some());
        let recipe =
            serde_json::to_vec(&Recipe { argv, directory, writable: run.confined.clone() })
                .expect("it serialises");
        let launch = {
            let _gate = self.payload_gate.read().await;
            let command_hash = self.read(move |ledger| ledger.put(&recipe)).await?;
            self.commit(workers::Start {
                peer,
                name: name.clone(),
                directory: locus,
                command_hash,
                confined,
            })
            .await?
        };
        self.seat(name, None).await;

        let desk = Desk::new(self.home(), launch.clone(), None);
        let program = run.program.argv[0].as_path().display().to_string();
        if let Err(cause) = self.launch(&desk, run).await {
            self.close_host(&desk).await;
            let _ = self.commit(Seen { launch, end: Some(End::NotStarted) }).await;
            return Err(Refusal::new(
                Code::ProgramNotStarted,
                format!("{program} could not be started: {cause}"),
            ));
        }
        self.seat(name, Some(desk.clone())).await;
        desk.sees(self.deadlines.host, |sight| sight.reported).await;
        match self.describe(&desk) {
            worker if worker.pid.is_some() => Ok(worker),
            _ => Err(Refusal::new(
                Code::ParticipantIndeterminate,
                "the new host did not say whether the program runs",
            )),
        }
    }

    /// Starts a host and gives it its program. It fails only if that provably never ran.
    async fn launch(&self, desk: &Desk, run: Run) -> io::Result<()> {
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
    async fn seat(self: &Arc<Self>, name: &Name, desk: Option<Arc<Desk>>) {
        let before = self.desks.replace(name, desk.clone());
        if before.is_some() || desk.is_some() {
            self.replace_terminal(name, desk).await;
        }
        if let Some(before) = before {
            before.terminal.close();
            self.close_host(&before).await;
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
