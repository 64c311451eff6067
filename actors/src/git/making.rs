//! Making a worktree.
//!
//! Git is first told of it, which writes to the repository and runs no program. Its files come
//! after that, through whatever filters there are, and then git can write only to the worktree.

use std::fs;
use std::path::{Path, PathBuf};

use stepin_host::sys::path::resolve;

use super::command::{Git, GitMeans, failed};
use super::place::{make_directory, numbered, plain_name, root};
use crate::boundary::{Checkout, project_of};
use crate::model::{Name, Refusal, Worktree};

/// The place that a person has asked for a worktree of.
pub(crate) struct Source {
    checkout: Checkout,
    /// The person's directory, from the top of that.
    below: PathBuf,
}

/// The branch for a new worktree.
struct Branch {
    name: String,
    commit: String,
    is_new: bool,
}

impl Source {
    /// That of the person's directory.
    pub fn new(means: &GitMeans) -> Result<Self, Refusal> {
        let directory = means.person.directory.as_path();
        let found = directory.canonicalize().ok().and_then(|real| {
            let checkout = Checkout::trusted(&real, means.user_home().as_deref())?;
            Some(Self { below: real.strip_prefix(&checkout.top).ok()?.into(), checkout })
        });
        let none = "a worktree needs a git repository of yours, and the directory is in none";
        found.ok_or_else(|| failed(none).with_detail(directory.display()))
    }

    /// Whether `worktree` is of the same repository.
    pub fn is_that_of(&self, worktree: &Worktree) -> bool {
        worktree.common.as_path() == self.checkout.common
    }

    /// The worktree of stepin's in which `branch` is checked out, if there is one.
    pub fn worktree_of(&self, branch: &str, means: &GitMeans) -> Result<Option<Worktree>, Refusal> {
        let all = means.reading(&self.checkout)?.worktrees()?;
        let found = all.into_iter().find(|(_, its)| its.as_deref() == Some(branch));
        let found = found.and_then(|(top, _)| Worktree::around(&top, &means.person));
        Ok(found.filter(|worktree| self.is_that_of(worktree)))
    }

    /// Adds a worktree that has no files yet, on `branch` or else on a new one named after
    /// `worker`. Git fails if two are added to one repository at once.
    pub fn add(
        &self,
        branch: Option<&str>,
        worker: &Name,
        means: &GitMeans,
    ) -> Result<Worktree, Refusal> {
        let git = means.reading(&self.checkout)?;
        let (branch, others) = (choose_branch(&git, branch, worker)?, git.worktrees()?);
        if let Some((top, _)) = others.iter().find(|(_, its)| its.as_ref() == Some(&branch.name)) {
            let advice = if top.exists() { "" } else { ", where `git worktree prune` frees it" };
            let message = format!("the branch {} is checked out already{advice}", branch.name);
            return Err(failed(message).with_detail(top.display()));
        }
        let parent = git.branch()?;
        let project = project_of(&self.checkout.top, None);
        let project = plain_name(&project.file_name().unwrap_or_default().to_string_lossy());
        let is_taken = |path: &Path| others.iter().any(|(top, _)| top == path);
        let top = root(&means.person)
            .and_then(|root| make_directory(&root.join(project), &branch.name, is_taken))
            .map_err(|error| {
                failed(format_args!("no directory could be made for the worktree: {error}"))
            })?;
        let Branch { name: branch, commit: start, is_new: is_new_branch } = branch;
        let (directory, common) = (top.into(), self.checkout.common.clone().into());
        let git = Default::default();
        let worktree = Worktree { directory, branch, is_new_branch, start, parent, git, common };
        self.register(&worktree, means).map_err(|refusal| worktree.undo(refusal, means))
    }

    /// Gives `worktree` with the git directory that git has chosen for it.
    fn register(&self, worktree: &Worktree, means: &GitMeans) -> Result<Worktree, Refusal> {
        let (Worktree { branch, start, .. }, top) = (worktree, worktree.top());
        let git = means.writing(&self.checkout, &[&self.checkout.common, top])?;
        let (options, commit) =
            if worktree.is_new_branch { (vec!["-b", branch], start) } else { (Vec::new(), branch) };
        let add = ["worktree", "add", "--quiet", "--no-checkout"].into_iter().chain(options);
        git.run(&Vec::from_iter(add.map(Path::new).chain([top, Path::new(commit)])))?;
        let made = Checkout::trusted(top, None)
            .filter(|it| it.top == top && it.common == self.checkout.common);
        let made = made.ok_or_else(|| failed("git did not make a worktree of this repository"))?;
        Ok(Worktree { git: made.git.into(), ..worktree.clone() })
    }

    /// The same directory in `worktree`. It is made if the branch lacks it.
    pub fn directory_in(&self, worktree: &Worktree) -> Result<PathBuf, Refusal> {
        let lacking = |why: &dyn std::fmt::Display| {
            failed(format_args!("{} cannot be had in the worktree: {why}", self.below.display()))
        };
        let real = resolve(&worktree.top().join(&self.below)).map_err(|error| lacking(&error))?;
        // The worker would be let write wherever that is.
        if !real.starts_with(worktree.top()) {
            return Err(lacking(&"it is a link that leads out of it"));
        }
        fs::create_dir_all(&real).map_err(|error| lacking(&error))?;
        Ok(real)
    }
}

impl Worktree {
    /// Checks its files out, and notes it as stepin's. Says whether git was confined.
    pub(crate) fn fill(&self, means: &GitMeans) -> Result<bool, Refusal> {
        let checkout = self.checkout();
        // Git LFS writes there even to hand out a file that it has.
        let lfs = Some(checkout.common.join("lfs")).filter(|it| it.is_dir() && !it.is_symlink());
        let own = [&checkout.top, &checkout.git].into_iter().chain(&lfs);
        let git = means.writing(&checkout, &Vec::from_iter(own.map(PathBuf::as_path)))?;
        git.run(&["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"])?;
        let unnoted = |error| failed(format_args!("the worktree could not be noted: {error}"));
        self.write_note().map(|()| git.is_confined()).map_err(unnoted)
    }
}

fn choose_branch(git: &Git, asked: Option<&str>, worker: &Name) -> Result<Branch, Refusal> {
    let refs = git.text(&[
        "for-each-ref",
        "--format=%(refname) %(objectname)",
        "refs/heads",
        "refs/remotes",
    ])?;
    let refs = || refs.lines().filter_map(|line| line.split_once(' '));
    let local = || refs().filter_map(|(name, at)| Some((name.strip_prefix("refs/heads/")?, at)));
    let remote = || {
        refs().filter_map(|(name, at)| {
            Some((name.strip_prefix("refs/remotes/")?.split_once('/')?.1, at))
        })
    };
    let head = || {
        git.commit("HEAD")?.ok_or_else(|| failed("the repository has no commit to branch from yet"))
    };
    let Some(name) = asked else {
        // A branch `a/b` takes the name `a` too.
        let is_free =
            |name: &String| !local().chain(remote()).any(|(it, _)| Path::new(it).starts_with(name));
        let name = numbered(plain_name(worker.as_str())).find(is_free);
        let name = name.expect("there are more numbers than branches");
        return Ok(Branch { name, commit: head()?, is_new: true });
    };
    // Git would expand a name such as `@{-1}`.
    if git.ask(&["check-ref-format", "--branch", name])?.as_deref() != Some(name) || name == "@" {
        return Err(failed(format_args!("git allows no branch to be named '{name}'")));
    } else if let Some((_, commit)) = local().find(|(it, _)| *it == name) {
        return Ok(Branch { name: name.into(), commit: commit.into(), is_new: false });
    }
    let mut fetched = Vec::from_iter(remote().filter(|(it, _)| *it == name).map(|(_, at)| at));
    fetched.dedup();
    let commit = match fetched[..] {
        [] => head()?,
        [commit] => commit.into(),
        _ => {
            return Err(failed(format_args!(
                "several remotes have a branch {name}, so make yours first"
            )));
        }
    };
    Ok(Branch { name: name.into(), commit, is_new: true })
}
