//! The steps of a start and of a removal.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use stepin_host::protocol::{Ask, Reply, Scrollback};
use stepin_host::sys::identity::Mark;
use tokio::sync::watch;
use tokio::task::spawn_blocking;

use super::plan::{Means, Plan};
use super::run::{InWorktree, Run};
use crate::acts::agent_state::AgentState;
use crate::acts::attestations::Attestations;
use crate::acts::grants::{Granting, Grants};
use crate::acts::watch::Watch;
use crate::acts::worktrees::{Worktrees, check_none_is_left};
use crate::boundary::Outfitter;
use crate::git::{Cleanup, numbered};
use crate::model::commands::{RemoveRun, StartRun, name_in_use};
use crate::model::records::{End, Launch};
use crate::model::{Code, Command, Digest, Happened, Name, Refusal, Unknown, Worktree};
use crate::otp::{Work, not_applied};
use crate::participants::peers::Peer;
use crate::participants::terminal::{Terminals, record_run};
use crate::participants::workers::{Hosts, NameClaim, WorkerHandle};
use crate::participants::{Coordinator, Deadlines, PersonConnection, SharedLedger, WorkerList};
use crate::views::{Inboxes, Stories, WorkerInfo};

/// Starts, restarts and removes workers.
pub struct Lifecycle {
    pub(crate) coordinator: Arc<Coordinator>,
    pub(crate) workers: WorkerList,
    pub(crate) terminals: Terminals,
    pub(crate) hosts: Arc<Hosts>,
    pub(crate) inboxes: Arc<Inboxes>,
    pub(crate) stories: Arc<Stories>,
    pub(crate) ledger: SharedLedger,
    pub(crate) work: Work,
    pub(crate) deadlines: Deadlines,
    pub(crate) watch: Arc<Watch>,
    pub(crate) attestations: Arc<Attestations>,
    pub(crate) agent_state: Arc<AgentState>,
    pub(crate) worktrees: Arc<Worktrees>,
    pub(crate) grants: Arc<Grants>,
    pub(crate) outfitter: Option<Arc<dyn Outfitter>>,
    /// Whether a run that does not say is confined.
    pub(crate) confines: bool,
    pub(crate) scrollback: Scrollback,
    /// The names whose last start or removal may or may not be on record.
    pub(crate) doubted: watch::Sender<BTreeSet<Name>>,
}

impl Lifecycle {
    /// Runs a program as a new worker. One that has ended is replaced, if the run gives its name.
    pub async fn run(
        self: &Arc<Self>,
        person: &PersonConnection,
        run: Run,
    ) -> Result<WorkerInfo, Refusal> {
        let (peer, claim) = self.admit(person, &run).await?;
        let this = self.clone();
        self.work.see_through(Box::pin(async move { this.place(&peer, &claim, run).await })).await
    }

    /// Runs an ended worker's command again, as the same agent, in its directory, with the rest
    /// taken from `like`.
    pub async fn restart(
        self: &Arc<Self>,
        person: &PersonConnection,
        name: &str,
        mut like: Run,
    ) -> Result<WorkerInfo, Refusal> {
        let worker = self.workers.named(name)?;
        if worker.status().end.is_none() {
            return Err(Refusal::new(Code::WorkerRunning, format!("{name} is still running")));
        }
        let (recipe, last_size) =
            (self.ledger.recipe(&worker.launch).await?, worker.status().size());
        worker.glance().await;
        like.size = like.size.or(worker.status().size()).or(last_size.map(|it| it.clamped()));
        // Its last words may name its conversation.
        let _ = self.attestations.close(&worker).await;
        let (before, like, means) = (worker.launch.clone(), like.name(name), self.means());
        let plan = self.ledger.read(move |it| Plan::again(&before, recipe, like, it, means));
        let (plan, this) = (plan.await.map_err(not_applied)?, self.clone());
        let (peer, claim) = self.admit(person, &plan.run).await?;
        self.work.see_through(async move { this.run_as_planned(&peer, &claim, plan).await }).await
    }

    fn means(&self) -> Means {
        Means { stepin: self.hosts.program(), outfitter: self.outfitter.clone() }
    }

    /// Takes an ended worker off the list, and ends its host with whatever is left in it. Its
    /// worktree goes too, if nothing would be lost with that.
    pub async fn remove(
        self: &Arc<Self>,
        person: &PersonConnection,
        name: &str,
    ) -> Result<Option<Cleanup>, Refusal> {
        let (peer, this) = (person.peer().await?, self.clone());
        let claim = self.workers.claim(Name::new(name)?)?;
        let remove = async move {
            this.await_record(&claim).await;
            let worktree = this.worktrees.of(&claim.name).await;
            let remove = RemoveRun { peer: peer.id, name: claim.name.clone() };
            this.commit(&peer, &claim, remove).await?;
            this.unlist(&claim).await;
            let Some(worktree) = worktree else { return Ok(None) };
            let cleanup = this.worktrees.clear_away(worktree).await;
            Ok(Some(cleanup.map_err(|it| Unknown::after("it is removed", it))?))
        };
        self.work.see_through(remove).await
    }

    /// Checks a run as far as that takes no plan, and claims its name.
    async fn admit(
        &self,
        person: &PersonConnection,
        run: &Run,
    ) -> Result<(Peer, NameClaim), Refusal> {
        if run.size.is_some_and(|size| !size.is_valid()) {
            return Err(Code::TerminalResizeDegenerate.into());
        } else if run.program.argv.is_empty() {
            return Err(Refusal::new(Code::ProgramNotStarted, "the command is empty"));
        }
        Mark::check_settable()
            .map_err(|cause| Refusal::new(Code::CallerUnidentified, cause.to_string()))?;
        let peer = person.peer().await?;
        match &run.name {
            Some(name) => Ok((peer, self.workers.claim(Name::new(name)?)?)),
            None => Ok((peer, self.claim_name_for(run)?)),
        }
    }

    /// The program's own name, numbered if a worker has that. An ended one still has its screen and
    /// its conversation, so it is replaced only by name.
    fn claim_name_for(&self, run: &Run) -> Result<NameClaim, Refusal> {
        let program =
            run.program.argv[0].as_path().file_name().unwrap_or_default().to_string_lossy();
        let base = Name::cut_down(&program).map_or("worker".into(), |name| format!("{name:.100}"));
        for name in numbered(base) {
            // A claim of a listed name, however brief, could make its restart or its removal fail.
            let name = Name::new(&name)?;
            if self.workers.get(&name).is_none()
                && let Ok(claim) = self.workers.claim(name)
                && claim.current().is_none()
            {
                return Ok(claim);
            }
        }
        unreachable!("there are more numbers than workers")
    }

    /// Starts a new agent, in a worktree if it is to have one.
    async fn place(
        &self,
        peer: &Peer,
        claim: &NameClaim,
        mut run: Run,
    ) -> Result<WorkerInfo, Refusal> {
        let name = &claim.name;
        let had = self.worktrees.of(name).await.filter(Worktree::exists);
        // The ledger would refuse that too, but only after a checkout, or for another reason.
        if had.is_some() || run.worktree.is_some() {
            self.await_record(claim).await;
            if claim.current().is_some_and(|worker| worker.status().end.is_none()) {
                return Err(name_in_use(name));
            }
        }
        let Some(InWorktree { branch }) = run.worktree.take() else {
            let plan = self.plan(run).await?;
            check_none_is_left(name, had.as_ref(), plan.recipe.worktree.as_ref())?;
            return self.run_as_planned(peer, claim, plan).await;
        };
        let prepared = self.worktrees.prepare(&mut run.program, name, branch, had).await?;
        let started = async {
            let mut plan = self.plan(run).await?;
            plan.recipe.worktree = Some(prepared.worktree.clone());
            plan.recipe.remarks.splice(..0, prepared.remark.map(String::from));
            self.run_as_planned(peer, claim, plan).await
        };
        match started.await {
            Ok(worker) => Ok(worker),
            Err(refusal) => Err(self.worktrees.undo(prepared, refusal).await),
        }
    }

    async fn plan(&self, run: Run) -> Result<Plan, Refusal> {
        let (confined, means) = (run.confined.unwrap_or(self.confines), self.means());
        let plan = self.ledger.read(move |ledger| Plan::new(run, confined, ledger, means));
        plan.await.map_err(not_applied)
    }

    async fn run_as_planned(
        &self,
        peer: &Peer,
        claim: &NameClaim,
        plan: Plan,
    ) -> Result<WorkerInfo, Refusal> {
        let _worktrees_stay = self.worktrees.hold().await;
        let (presets, is_asked) = (plan.presets.clone(), !plan.run.terms.presets.is_empty());
        let worker = Box::pin(self.start(peer, claim, plan)).await?;
        if !presets.is_empty() {
            let granting = Granting::for_life(&worker.name);
            let granting = presets.into_iter().fold(granting, Granting::preset);
            let granted = self.grants.make_at_launch(peer, granting, is_asked).await;
            granted.map_err(|it| Unknown::after("it runs, but perhaps without its presets", it))?;
        }
        Ok(worker)
    }

    async fn start(
        &self,
        peer: &Peer,
        claim: &NameClaim,
        plan: Plan,
    ) -> Result<WorkerInfo, Refusal> {
        self.await_record(claim).await;
        let launch = self.record_attempt(peer, claim, &plan).await?;
        if plan.continues && plan.run.fresh && plan.outfitted.is_some() {
            // A new conversation knows nothing of what that news is about.
            let _ = self.inboxes.news(&claim.name).await;
        }
        // The run before keeps its host, and so its screen, until this one has started.
        let before = claim.current();
        let cleared = match &before {
            Some(before) if !before.status().gone => !matches!(
                before.ask(self.deadlines.host, Ask::Clear).await,
                Ok(Reply::AlreadyClear)
            ),
            _ => false,
        };
        let program = plan.run.program.argv[0].as_path().display().to_string();
        let directory = plan.recipe.directory.clone();
        if let Err(cause) = self.launch(&launch, plan).await {
            let message = format!("{program} could not be started: {cause}");
            let refusal = Refusal::new(Code::ProgramNotStarted, message);
            return Err(self.abandon(&launch, refusal, cleared).await);
        }
        let worker = WorkerHandle::new(launch, directory, None);
        self.terminals.replace(claim, Some(worker.clone())).await;
        worker.until(self.deadlines.host, |status| status.offered).await;
        if worker.launch.agent_program.is_some() {
            let _ = self.attestations.look_at(&worker).await;
        }
        if before.is_some_and(|before| before.launch.worker_ref != worker.launch.worker_ref) {
            self.tidy().await;
        }
        let silent = || {
            let message = "the new host did not say whether the program runs";
            Refusal::new(Code::ParticipantIndeterminate, message)
        };
        Some(WorkerInfo::now(&worker, &self.stories))
            .filter(|it| it.pid.is_some())
            .ok_or_else(silent)
    }

    async fn record_attempt(
        &self,
        peer: &Peer,
        claim: &NameClaim,
        plan @ Plan { recipe, level, .. }: &Plan,
    ) -> Result<Launch, Refusal> {
        let payloads = self.ledger.hold_payloads().await;
        let start = StartRun {
            peer: peer.id,
            name: claim.name.clone(),
            directory: Digest::of(&recipe.directory.0),
            command_hash: payloads.put(serde_json::to_vec(recipe).expect("it serialises")).await?,
            confinement: *level,
            agent_program: plan.outfitted.as_ref().map(|it| it.agent_program.clone()),
            worker_ref: plan.worker_ref.clone(),
            continues: plan.continues,
            fresh: plan.run.fresh,
        };
        self.commit(peer, claim, start).await
    }

    async fn commit<C: Command>(
        &self,
        peer: &Peer,
        claim: &NameClaim,
        command: C,
    ) -> Result<C::Answer, Refusal> {
        let committed = self.coordinator.commit_as(peer, command).await;
        if committed.as_ref().is_err_and(|refusal| refusal.happened == Happened::Unknown) {
            self.doubt(&claim.name);
            self.resolve_doubt(claim).await;
        }
        committed
    }

    fn doubt(&self, name: &Name) {
        self.doubted.send_modify(|all| _ = all.insert(name.clone()));
    }

    /// Lets go of all that was kept for a worker whose removal is on record.
    pub(super) async fn unlist(&self, claim: &NameClaim) {
        self.terminals.replace(claim, None).await;
        self.inboxes.forget(&claim.name).await;
        self.attestations.forget(&claim.name);
        self.tidy().await;
    }

    async fn launch(&self, launch: &Launch, plan: Plan) -> io::Result<()> {
        let (state, prepared) = (self.agent_state.clone(), launch.clone());
        let scrollback = self.scrollback;
        let start = spawn_blocking(move || plan.prepare(&state, &prepared, scrollback));
        let (start, host) = tokio::join!(start, self.hosts.launch(launch));
        host?;
        self.hosts.start(launch, start??).await
    }

    /// Tidies up after a program that never ran, and says what that start has left behind.
    async fn abandon(&self, launch: &Launch, refusal: Refusal, cleared: bool) -> Refusal {
        self.hosts.close(launch).await;
        let recorded = record_run(&self.coordinator, &self.ledger, launch, Some(End::NotStarted));
        let recorded = recorded.await;
        self.tidy().await;
        let done = match recorded {
            Err(_) => {
                self.doubt(&launch.worker);
                "its start is on record"
            }
            Ok(()) if cleared => "whatever the run before had left running was killed",
            Ok(()) => return refusal,
        };
        Unknown::after(done, refusal).into()
    }

    /// Lets the ledger and the list catch up with each other, so that a decision sees a worker's
    /// end.
    async fn await_record(&self, claim: &NameClaim) {
        self.resolve_doubt(claim).await;
        if let Some(worker) = claim.current() {
            worker.until(self.deadlines.witness, |status| status.offered).await;
            // Its last changes would otherwise be forgotten with it.
            self.watch.check(&worker).await;
            if worker.status().end.is_some() {
                let _ = self.attestations.close(&worker).await;
            }
        }
    }

    /// Has a worker's protected paths looked at now, and not in a moment.
    pub async fn check_paths(&self, name: &str) -> Result<(), Refusal> {
        self.watch.check(&*self.workers.named(name)?).await;
        Ok(())
    }

    /// Ends the quotas, and deletes the files, of the agents that are no longer listed.
    async fn tidy(&self) {
        let state = self.agent_state.clone();
        let tidy = move || {
            state.ledger.close_accounts();
            state.tidy();
        };
        let _ = spawn_blocking(tidy).await;
    }
}
