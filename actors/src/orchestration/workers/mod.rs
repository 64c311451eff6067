//! Starting, restarting and removing workers.
//!
//! A start is recorded, then a host is launched, and then its terminal reports that it runs.

mod hosts;
mod lineage;
mod roster;
mod run;
mod sockets;

use std::sync::Arc;

use stepin_host::protocol::{Ask, Reply};
use stepin_host::sys::identity::Mark;

pub use self::roster::{WorkerInfo, WorkerState};
use self::run::Recipe;
pub use self::run::Run;
pub(super) use self::run::{inheriting, set_variable};
use crate::model::commands::{RecordRun, RemoveRun, StartRun};
use crate::model::records::{End, Launch};
use crate::model::state::unknown_worker;
use crate::model::{Code, Digest, Name, PeerId, Refusal, Unknown, WorkerRef};
use crate::orchestration::{Connection, Context, news};
use crate::participants::coordinator::not_applied;
use crate::participants::desk::Desk;

/// Keeps anyone else from starting or removing a name.
struct Claim(Arc<Context>, Name);

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.claimed.lock().remove(&self.1);
    }
}

impl Context {
    /// Runs a program as a new worker. One that has its name and has ended is replaced.
    pub async fn run(
        self: &Arc<Self>,
        person: &Connection,
        run: Run,
    ) -> Result<WorkerInfo, Refusal> {
        let run = self.read(|_| Ok(run.with_links_resolved())).await.map_err(not_applied)?;
        self.run_as_given(person, run, None).await
    }

    async fn run_as_given(
        self: &Arc<Self>,
        person: &Connection,
        run: Run,
        continues: Option<WorkerRef>,
    ) -> Result<WorkerInfo, Refusal> {
        let not_started = |why: &str| Refusal::new(Code::ProgramNotStarted, why);
        let directory = run.program.directory.as_path().to_owned();
        if run.size.is_some_and(|size| !size.is_valid()) {
            return Err(Code::TerminalResizeDegenerate.into());
        } else if run.program.argv.is_empty() {
            return Err(not_started("the command is empty"));
        }
        Mark::check_settable()
            .map_err(|cause| Refusal::new(Code::CallerUnidentified, cause.to_string()))?;
        let missing =
            not_started("the working directory does not exist").with_detail(directory.display());
        self.read(move |_| directory.is_dir().then_some(()).ok_or(missing))
            .await
            .map_err(not_applied)?;
        let peer = person.peer().await?;
        let claim = match &run.name {
            Some(name) => self.claim(Name::new(name)?)?,
            None => self.claim_name_for(&run)?,
        };
        let context = self.clone();
        self.see_through(async move { context.start(peer, &claim.1, run, continues).await }).await
    }

    /// Runs an ended worker's command again, as the same agent, in its directory, with the rest
    /// taken from `like`.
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
        self.run_as_given(person, like.name(name), Some(desk.launch.worker_ref.clone())).await
    }

    /// Takes an ended worker off the list, and ends its host with whatever is left in it.
    pub async fn remove(self: &Arc<Self>, person: &Connection, name: &str) -> Result<(), Refusal> {
        let peer = person.peer().await?;
        let claim = self.claim(Name::new(name)?)?;
        let context = self.clone();
        self.see_through(async move {
            let name = &claim.1;
            context.await_report(name).await;
            context.commit(RemoveRun { peer, name: name.clone() }).await?;
            context.seat(name, None).await;
            context.tidy_after(name).await;
            Ok(())
        })
        .await
    }

    /// Records what was seen of a run, and says whether its end was news.
    pub(crate) async fn record_sight(
        &self,
        launch: &Launch,
        end: Option<End>,
    ) -> Result<bool, Refusal> {
        let unlisted = self.ledger.state(|state| state.workers.get(&launch.worker).is_none());
        self.commit(RecordRun { launch: launch.clone(), end, unlisted }).await
    }

    /// The desk of a listed worker.
    pub(crate) fn desk(&self, name: &str) -> Result<Arc<Desk>, Refusal> {
        let name = Name::new(name)?;
        self.desks.get(&name).ok_or_else(|| unknown_worker(&name))
    }

    /// Lets go of what was kept for a worker that has been removed.
    async fn tidy_after(&self, name: &Name) {
        self.heard.lock().remove(name);
        let (ledger, name) = (self.ledger.clone(), name.clone());
        let tidy = move || {
            news::forget_cursor(&ledger, &name);
            ledger.close_accounts();
        };
        let _ = tokio::task::spawn_blocking(tidy).await;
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
        continues: Option<WorkerRef>,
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
            self.commit(StartRun {
                peer,
                name: name.clone(),
                directory: locus,
                command_hash,
                confined,
                continues,
            })
            .await?
        };
        // The run before keeps its host, and so its screen, until this one has started.
        let before = self.desks.get(name);
        let cleared = match &before {
            Some(before) if !before.sight.borrow().gone => {
                let reply = before.read(self.deadlines.host, Ask::Clear).await;
                !matches!(reply, Ok(Reply::AlreadyClear))
            }
            _ => false,
        };
        let desk = Desk::new(launch, None);
        let program = run.program.argv[0].as_path().display().to_string();
        if let Err(cause) = self.launch(&desk, run).await {
            self.close_host(&desk).await;
            let refusal = Refusal::new(
                Code::ProgramNotStarted,
                format!("{program} could not be started: {cause}"),
            );
            return Err(match self.record_sight(&desk.launch, Some(End::NotStarted)).await {
                Err(_) => Unknown::after("its start is on record", refusal).into(),
                Ok(_) if cleared => {
                    Unknown::after("whatever the run before had left running was killed", refusal)
                        .into()
                }
                Ok(_) => refusal,
            });
        }
        self.embedded.lock().remove(name);
        self.seat(name, Some(desk.clone())).await;
        desk.sees(self.deadlines.host, |sight| sight.reported).await;

        if before.is_some_and(|before| before.launch.worker_ref != desk.launch.worker_ref) {
            let ledger = self.ledger.clone();
            let _ = tokio::task::spawn_blocking(move || ledger.close_accounts()).await;
        }
        match self.describe(&desk) {
            worker if worker.pid.is_some() => Ok(worker),
            _ => Err(Refusal::new(
                Code::ParticipantIndeterminate,
                "the new host did not say whether the program runs",
            )),
        }
    }
}
