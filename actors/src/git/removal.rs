//! Taking a worktree away, and its branch if that holds nothing.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use stepin_host::confine::Support;
use stepin_host::protocol::{Bytes, Confinement};

use super::command::{Git, GitMeans, failed};
use super::place::beside;
use super::remains::Remainder;
use crate::boundary::{Checkout, remove_tree};
use crate::model::{Refusal, Worktree};

/// What became of a removed worker's worktree, and of its branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cleanup {
    /// Where the worktree is, or was.
    pub directory: Bytes,
    /// What became of it.
    pub fate: WorktreeFate,
    /// Why it is kept, if it is.
    pub remains: Vec<Remainder>,
    /// The branch that it was made with.
    pub branch: String,
    /// What became of that.
    pub branch_fate: BranchFate,
    /// How many commits that branch has and no other, if they were counted.
    pub own_commits: Option<u64>,
    /// Where some of its files are left, since they could not be deleted.
    pub leftover: Option<Bytes>,
    /// Whether git ran confined. If this machine cannot do that, git's filters were off.
    pub confined: bool,
}

/// What became of a worktree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WorktreeFate {
    /// It held nothing that is not elsewhere, and has been removed.
    Removed,
    /// It is as it was.
    Kept,
    /// It was no longer there.
    Gone,
}

/// What became of a worktree's branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BranchFate {
    /// stepin had made it, and it had no commit of its own.
    Deleted,
    /// It is as it was.
    Kept,
    /// It was no longer there.
    Gone,
}

impl Cleanup {
    /// Of a worktree that is left as it is, since it has these `remains`.
    pub(crate) fn kept(worktree: &Worktree, remains: Vec<Remainder>) -> Self {
        Self {
            directory: worktree.directory.clone(),
            fate: WorktreeFate::Kept,
            remains,
            branch: worktree.branch.clone(),
            branch_fate: BranchFate::Kept,
            own_commits: None,
            leftover: None,
            confined: Support::at_best().level != Confinement::None,
        }
    }

    /// Deletes the files that [`Worktree::remove`] has set aside. That can take long.
    pub(crate) fn finish(mut self) -> Self {
        self.leftover.take_if(|aside| remove_tree(aside.as_path()).is_ok());
        let _ = self.directory.as_path().parent().map(fs::remove_dir);
        self
    }
}

impl Worktree {
    /// Takes it from its place and from its repository, whatever it holds, and then its branch.
    /// Its files are left over until [`Cleanup::finish`].
    pub(crate) fn remove(&self, means: &GitMeans) -> Cleanup {
        let removed = self.in_repository(means).and_then(|git| {
            let aside = self.exists().then(|| self.set_aside(&git)).transpose()?;
            Ok((git, aside))
        });
        let (git, aside) = match removed {
            Ok(removed) => removed,
            Err(refusal) => return Cleanup::kept(self, vec![Remainder::failure(refusal)]),
        };
        self.forget();
        let fate = if aside.is_some() { WorktreeFate::Removed } else { WorktreeFate::Gone };
        let (branch_fate, own_commits) =
            self.settle_branch(&git).unwrap_or((BranchFate::Kept, None));
        let leftover = aside.map(Bytes::from);
        Cleanup { fate, branch_fate, own_commits, leftover, ..Cleanup::kept(self, Vec::new()) }
    }

    /// Removes one in which nothing has run. Gives the `refusal` that calls for that, with whatever
    /// is left all the same.
    pub(crate) fn undo(&self, refusal: Refusal, means: &GitMeans) -> Refusal {
        let Cleanup { fate, branch_fate, .. } = self.remove(means).finish();
        // Git may have failed before it put anything there.
        if fate == WorktreeFate::Kept && fs::remove_dir(self.top()).is_err() {
            refusal.after(format_args!("a worktree is left in {}", self.top().display()))
        } else if fate != WorktreeFate::Kept
            && self.is_new_branch
            && branch_fate == BranchFate::Kept
        {
            refusal.after(format_args!("the branch {} is left", self.branch))
        } else {
            refusal
        }
    }

    /// Git that can write to the repository. It is given no command that would run a filter.
    fn in_repository(&self, means: &GitMeans) -> Result<Git, Refusal> {
        let common = self.common.as_path();
        let [top, git] = [common; 2].map(Path::to_owned);
        means.writing(&Checkout { top, git, common: common.into() }, &[common])
    }

    fn set_aside(&self, git: &Git) -> Result<PathBuf, Refusal> {
        let (top, aside) = (self.top(), beside(self.top(), &format!("{:x}", crate::entropy())));
        let is_known = git.worktrees()?.iter().any(|(known, _)| known == top);
        fs::rename(top, &aside)
            .map_err(|error| failed(format_args!("it cannot be moved: {error}")))?;
        if is_known
            && let Err(refusal) = git.run(&[Path::new("worktree"), Path::new("remove"), top])
        {
            return Err(match fs::rename(&aside, top) {
                Ok(()) => refusal,
                Err(_) => refusal.after(format_args!("it was moved to {}", aside.display())),
            });
        }
        Ok(aside)
    }

    fn settle_branch(&self, git: &Git) -> Result<(BranchFate, Option<u64>), Refusal> {
        let name = format!("refs/heads/{}", self.branch);
        let Some(tip) = git.commit(&name)? else { return Ok((BranchFate::Gone, None)) };
        let others = format!("--exclude={}", self.branch);
        let own = git.count_commits(&[&tip, "--not", &others, "--branches"])?;
        let own = if tip == self.start && self.is_held_elsewhere(git)? { 0 } else { own };
        let is_in_use = git.worktrees()?.iter().any(|(_, its)| its.as_ref() == Some(&self.branch));
        if own > 0 || is_in_use || !self.is_new_branch {
            return Ok((BranchFate::Kept, Some(own)));
        }
        // Unlike `git branch -D`, this leaves the settings alone, and fails if the branch has
        // moved.
        git.run(&["update-ref", "--no-deref", "-d", &name, &tip])?;
        Ok((BranchFate::Deleted, Some(0)))
    }

    /// Whether any other ref, or the HEAD of any checkout, leads to the commit that it began with.
    fn is_held_elsewhere(&self, git: &Git) -> Result<bool, Refusal> {
        let others = format!("--exclude=refs/heads/{}", self.branch);
        Ok(git.count_commits(&[&self.start, "--not", &others, "--all"])? == 0)
    }
}
