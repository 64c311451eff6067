//! Starting, restarting and removing workers.
//!
//! A start is recorded, then a host is launched, and then its terminal reports that it runs.

mod hosts;
mod lineage;
mod roster;
mod run;
mod sockets;

use std::sync::Arc;

use stepin_host::protocol::Ask;

pub use self::roster::{WorkerInfo, WorkerState};
use self::run::Recipe;
pub use self::run::Run;
pub(super) use self::run::{inheriting, set_variable};
use crate::model::records::End;
use crate::model::workers::{self, Seen};
use crate::model::{Code, Digest, Name, PeerId, Refusal};
use crate::orchestration::{Connection, Context};
use crate::participants::desk::Desk;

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
        let peer = person.peer().await?;
        let claim = self.claim(Name::new(name)?)?;
        let context = self.clone();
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
    pub(crate) fn desk(&self, name: &str) -> Result<Arc<Desk>, Refusal> {
        let name = Name::new(name)?;
        self.desks.get(&name).ok_or_else(|| workers::unknown(&name))
    }

    fn claim(self: &Arc<Self>, name: Name) -> Result<Claim, Refusal> {
        if self.claimed.lock().insert(name.clone()) {
            Ok(Claim(self.clone(), name))
        } else {
            Err(Refusal::new(Code::NameInUse, format!("{name} is being started or removed")))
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
        let argv = run.program.argv.clone();
        let directory = run.program.directory.clone();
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
        // The run before keeps its host, and so its screen, until this one has started.
        if let Some(before) = self.desks.get(name) {
            let _ = before.read(self.deadlines.host, Ask::Clear).await;
        }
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
}
