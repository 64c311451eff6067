//! Gives a run its worktree, shows its work, and clears the worktree away after its worker.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use stepin_host::protocol::Program;
use tokio::sync::{Mutex, RwLock, RwLockReadGuard, Semaphore};
use tokio::task::spawn_blocking;

use crate::git::{
    Cleanup, Detail, Diff, GIT_UNCONFINED, GitMeans, Remainder, RemainderKind, Source, Work,
};
use crate::model::{Code, Name, Refusal, Worktree};
use crate::participants::{Deadlines, SharedLedger, WorkerList};

/// How many diffs are made at once. An overview asks for one for each worker that it shows.
const READERS: usize = 4;
/// A large repository takes minutes.
const CHECKOUT_TIME: Duration = Duration::from_secs(600);

/// The worktrees that stepin makes, and the checkouts of all workers.
pub struct Worktrees {
    workers: WorkerList,
    ledger: SharedLedger,
    deadlines: Deadlines,
    /// A program with this process's environment, for when no person has given theirs.
    own: Program,
    readers: Arc<Semaphore>,
    /// Held while a repository's list of worktrees changes.
    listing: Mutex<()>,
    /// Shared by the starts. One that is not listed yet may be in a worktree, and confining it
    /// takes every worktree of its repository to stay where it is.
    staying: RwLock<()>,
}

/// A worktree that is ready for a run.
pub(super) struct Prepared {
    pub worktree: Worktree,
    /// Whether it was made for this run.
    pub is_new: bool,
    /// What a person would not expect of it.
    pub remark: Option<&'static str>,
}

impl Worktrees {
    pub(crate) fn new(
        workers: WorkerList,
        ledger: SharedLedger,
        deadlines: Deadlines,
        own: Program,
    ) -> Self {
        let (readers, (listing, staying)) = (Arc::new(Semaphore::new(READERS)), Default::default());
        Self { workers, ledger, deadlines, own, readers, listing, staying }
    }

    /// How much a worker's checkout has changed. It is `None` outside a repository.
    pub async fn work(&self, worker: &str) -> Result<Option<Work>, Refusal> {
        Ok(self.read(worker, Detail::Files, self.deadlines.host).await?.map(|diff| diff.work))
    }

    /// How it has changed.
    pub async fn diff(&self, worker: &str, detail: Detail) -> Result<Diff, Refusal> {
        self.read(worker, detail, self.deadlines.bracket).await?.ok_or_else(|| {
            let message =
                format!("the directory of {worker} is gone, or is in no git repository of yours");
            Refusal::new(Code::GitFailed, message)
        })
    }

    async fn read(
        &self,
        worker: &str,
        detail: Detail,
        limit: Duration,
    ) -> Result<Option<Diff>, Refusal> {
        let recipe = self.ledger.recipe(&self.workers.named(worker)?.launch).await?;
        let (means, turn) =
            (self.means(&self.own, limit), self.readers.clone().acquire_owned().await);
        let read = move |_: &_| {
            let _turn = turn;
            Diff::of(&recipe, detail, &means)
        };
        self.ledger.read(read).await
    }

    /// The worktree of the listed worker with this name, if it has one.
    pub(super) async fn of(&self, name: &Name) -> Option<Worktree> {
        self.ledger.recipe(&self.workers.get(name)?.launch).await.ok()?.worktree
    }

    /// Keeps every worktree from being removed.
    pub(super) async fn hold(&self) -> RwLockReadGuard<'_, ()> {
        self.staying.read().await
    }

    /// Moves `program` into a worktree for the worker `name`: the one that it `had`, or one that
    /// was kept on `branch`, or else a new one.
    pub(super) async fn prepare(
        &self,
        program: &mut Program,
        name: &Name,
        branch: Option<String>,
        had: Option<Worktree>,
    ) -> Result<Prepared, Refusal> {
        let means = self.means(program, CHECKOUT_TIME);
        let source = Arc::new(on_thread(&means, Source::new).await??);
        let listing = self.listing.lock().await;
        let found = match branch.clone() {
            Some(branch) => {
                let source = source.clone();
                on_thread(&means, move |means| source.worktree_of(&branch, means)).await??
            }
            None => had.clone().filter(|had| source.is_that_of(had)),
        };
        check_none_is_left(name, had.as_ref(), found.as_ref())?;
        let mut prepared = if let Some(worktree) = found {
            self.check_is_vacant(&worktree, name)?;
            let remark = Some("That worktree was there already, and is as it was left.");
            Prepared { worktree, is_new: false, remark }
        } else {
            let (source, name) = (source.clone(), name.clone());
            let add = move |means: &_| source.add(branch.as_deref(), &name, means);
            Prepared { worktree: on_thread(&means, add).await??, is_new: true, remark: None }
        };
        drop(listing);

        let (worktree, is_new) = (prepared.worktree.clone(), prepared.is_new);
        let fill = move |means: &_| {
            let is_filtered = !is_new || worktree.fill(means)?;
            Ok((source.directory_in(&worktree)?, is_filtered))
        };
        let (directory, is_filtered) = match on_thread(&means, fill).await.flatten() {
            Ok(filled) => filled,
            Err(refusal) => return Err(self.undo(prepared, refusal).await),
        };
        if !is_filtered {
            prepared.remark = Some(GIT_UNCONFINED);
        }
        program.directory = directory.into();
        Ok(prepared)
    }

    /// Takes back what [`Self::prepare`] made for a start that ended in `refusal`, unless the
    /// worker may be running there after all.
    pub(super) async fn undo(&self, prepared: Prepared, refusal: Refusal) -> Refusal {
        let _alone = (self.staying.write().await, self.listing.lock().await);
        let Prepared { worktree, is_new, .. } = prepared;
        if !is_new || !self.workers_in(&worktree).is_empty() {
            return refusal;
        }
        let means = self.means(&self.own, self.deadlines.bracket);
        on_thread(&means, move |means| worktree.undo(refusal, means))
            .await
            .unwrap_or_else(|died| died)
    }

    /// Removes the worktree of a worker that is no longer listed, unless something would be lost.
    pub(super) async fn clear_away(&self, worktree: Worktree) -> Result<Cleanup, Refusal> {
        let (means, worktree) = (self.means(&self.own, self.deadlines.bracket), Arc::new(worktree));
        // One that leaves during the look may have written after it, and will look again itself.
        let (looked_at, mut others) = (worktree.clone(), self.workers_in(&worktree));
        let look = move |means: &_| looked_at.exists().then(|| looked_at.remains(means));
        let remains = on_thread(&means, look).await?;

        let alone = (self.staying.write().await, self.listing.lock().await);
        others.extend(self.workers_in(&worktree));
        others.retain(|_| remains.is_some());
        let mut remains = remains.unwrap_or_default();
        if !others.is_empty() {
            remains
                .insert(0, Remainder::new(RemainderKind::Worker, others.iter().map(Name::as_str)));
        }
        let remove = move |means: &_| {
            if remains.is_empty() {
                worktree.remove(means)
            } else {
                Cleanup::kept(&worktree, remains)
            }
        };
        let cleanup = on_thread(&means, remove).await?;
        drop(alone);
        on_thread(&means, |_| cleanup.finish()).await
    }

    /// Like git, this lets a branch be checked out only once.
    fn check_is_vacant(&self, worktree: &Worktree, name: &Name) -> Result<(), Refusal> {
        let Some(other) = self.workers_in(worktree).into_iter().find(|it| it != name) else {
            return Ok(());
        };
        let message = format!("that branch is checked out in the worktree of {other}");
        Err(Refusal::new(Code::GitFailed, message).with_detail(worktree.top().display()))
    }

    fn workers_in(&self, worktree: &Worktree) -> BTreeSet<Name> {
        let mut all = self.workers.all();
        all.retain(|worker| worker.status().directory.as_path().starts_with(worktree.top()));
        all.iter().map(|worker| worker.name().clone()).collect()
    }

    fn means(&self, person: &Program, limit: Duration) -> GitMeans {
        let (private, mark) = (self.ledger.private_paths(), self.ledger.mark());
        GitMeans { person: person.clone(), private, mark, limit }
    }
}

/// Refuses a new run under `name`, if the worktree that that `had` would be left with no worker.
pub(super) fn check_none_is_left(
    name: &Name,
    had: Option<&Worktree>,
    next: Option<&Worktree>,
) -> Result<(), Refusal> {
    let Some(left) = had.filter(|had| next != Some(had)) else { return Ok(()) };
    let message = format!("{name} has a worktree, so `stepin restart` or `stepin rm` it first");
    Err(Refusal::new(Code::NameInUse, message).with_detail(left.top().display()))
}

async fn on_thread<T: Send + 'static>(
    means: &GitMeans,
    work: impl FnOnce(&GitMeans) -> T + Send + 'static,
) -> Result<T, Refusal> {
    let means = means.clone();
    let died = |_| Refusal::new(Code::ParticipantIndeterminate, "the work on the worktree died");
    spawn_blocking(move || work(&means)).await.map_err(died)
}
