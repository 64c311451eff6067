//! What would be lost with a worktree. Whatever cannot be looked at counts too.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use stepin_host::protocol::Bytes;

use super::build_output::is_build_output;
use super::command::{Git, GitMeans, failed, fields};
use crate::boundary::{Checkout, git_directories};
use crate::model::{Refusal, Worktree};

const MAX_EXAMPLES: usize = 3;
/// Submodules nest.
const MAX_DEPTH: usize = 12;

/// The entries of a git directory that show something to be under way, and what that is.
const UNDER_WAY: [(&str, &str); 7] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "series of commits"),
    ("BISECT_LOG", "bisection"),
];

/// One reason to keep a worktree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Remainder {
    /// What is there.
    pub kind: RemainderKind,
    /// How many of those.
    pub count: u64,
    /// The first few. They are the agent's text.
    pub examples: Vec<Bytes>,
}

/// What can keep a worktree from being removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RemainderKind {
    /// Another listed worker was started in it.
    Worker,
    /// A rebase, a merge or the like is under way.
    UnderWay,
    /// A file has changes that are not committed.
    Changed,
    /// A file or a directory is new.
    Untracked,
    /// One is ignored, and is no known build output.
    Ignored,
    /// Git has been told to overlook a file's changes.
    Overlooked,
    /// A commit is on no branch and has no tag.
    Commit,
    /// A submodule has commits that none of its remotes has.
    Submodule,
    /// It is locked, with `git worktree lock`.
    Locked,
    /// It could not be checked, or not be removed. The example says why.
    Failure,
}

impl Remainder {
    pub(crate) fn new(kind: RemainderKind, all: impl IntoIterator<Item: Into<Bytes>>) -> Self {
        let mut examples = Vec::from_iter(all.into_iter().map(Into::into));
        let count = examples.len() as u64;
        examples.truncate(MAX_EXAMPLES);
        Self { kind, count, examples }
    }

    pub(super) fn failure(refusal: Refusal) -> Self {
        Self::new(RemainderKind::Failure, [refusal.message])
    }
}

impl Worktree {
    /// All that is in it and nowhere else.
    pub(crate) fn remains(&self, means: &GitMeans) -> Vec<Remainder> {
        let mut search = Search { top: self.top(), found: BTreeMap::new() };
        let failure = search.all(self, means).err().map(Remainder::failure);
        search
            .found
            .into_iter()
            .map(|(kind, all)| Remainder::new(kind, all))
            .chain(failure)
            .collect()
    }
}

struct Search<'a> {
    top: &'a Path,
    found: BTreeMap<RemainderKind, BTreeSet<OsString>>,
}

impl Search<'_> {
    fn all(&mut self, worktree: &Worktree, means: &GitMeans) -> Result<(), Refusal> {
        if !worktree.is_sound() {
            return Err(failed("its .git no longer leads to its repository"));
        }
        let git = means.reading(&worktree.checkout())?;
        if exists(&git.checkout.git.join("locked")) {
            self.note(RemainderKind::Locked, "locked");
        }
        self.files(&git, 0)?;
        self.commits(&git)?;
        self.submodules_commits(&git)
    }

    fn note(&mut self, kind: RemainderKind, example: impl AsRef<OsStr>) {
        self.found.entry(kind).or_default().insert(example.as_ref().into());
    }

    fn note_path(&mut self, kind: RemainderKind, path: &Path) {
        self.note(kind, path.strip_prefix(self.top).unwrap_or(path));
    }

    /// Looks at the files of the worktree, or of a submodule in it.
    fn files(&mut self, git: &Git, depth: usize) -> Result<(), Refusal> {
        let Checkout { top, git: own, .. } = &git.checkout;
        for (_, what) in UNDER_WAY.iter().filter(|(entry, _)| exists(&own.join(entry))) {
            self.note(RemainderKind::UnderWay, what);
        }
        let options =
            ["--untracked-files=normal", "--ignored=matching", "--ignore-submodules=dirty"];
        let status =
            git.run(&[&["status", "--porcelain", "-z", "--no-renames"], &options[..]].concat())?;
        for (state, path) in fields(&status).filter_map(|entry| entry.split_at_checked(3)) {
            let path = Path::new(OsStr::from_bytes(path));
            let kind = match state {
                // A host that was killed leaves its empty placeholders.
                b"!! " if is_build_output(top, path) || is_empty(&top.join(path)) => continue,
                b"!! " => RemainderKind::Ignored,
                b"?? " => RemainderKind::Untracked,
                _ => RemainderKind::Changed,
            };
            self.note_path(kind, &top.join(path));
        }
        self.files_that_status_passes_over(git, depth)
    }

    fn files_that_status_passes_over(&mut self, git: &Git, depth: usize) -> Result<(), Refusal> {
        let (top, index) = (&git.checkout.top, git.run(&["ls-files", "--stage", "-v", "-z"])?);
        let mut directories = BTreeSet::new();
        for entry in fields(&index) {
            let Some(tab) = memchr::memchr(b'\t', entry) else { continue };
            let path = Path::new(OsStr::from_bytes(&entry[tab + 1..]));
            directories.extend(path.ancestors().skip(1).filter(|it| *it != Path::new("")));
            if entry[1..].starts_with(b" 160000") {
                self.submodule(git, &top.join(path), depth + 1)?;
            } else if (entry[0] == b'S' || entry[0].is_ascii_lowercase()) && exists(&top.join(path))
            {
                self.note_path(RemainderKind::Overlooked, &top.join(path));
            }
        }
        let inner = directories.into_iter().map(|directory| top.join(directory).join(".git"));
        inner.filter(|it| exists(it)).for_each(|it| self.note_path(RemainderKind::Untracked, &it));
        Ok(())
    }

    fn submodule(&mut self, around: &Git, top: &Path, depth: usize) -> Result<(), Refusal> {
        match Checkout::all_around(top).next().filter(|it| it.top == top && depth < MAX_DEPTH) {
            Some(checkout) => {
                let git = around.within(&checkout)?;
                // Its git data may lie among its files.
                if checkout.git.starts_with(self.top) {
                    self.unpushed(&git, top.strip_prefix(self.top).unwrap_or(top))?;
                }
                self.files(&git, depth)?;
            }
            None if is_empty(top) || !exists(top) => {}
            None => self.note_path(RemainderKind::Untracked, top),
        }
        Ok(())
    }

    /// Only the worktree's HEAD, the log of that, and its own refs lead to these.
    fn commits(&mut self, git: &Git) -> Result<(), Refusal> {
        let moves =
            git.ask(&["log", "--walk-reflogs", "--format=%gs", "HEAD", "--"])?.unwrap_or_default();
        // What an amend or a rebase has replaced was given up. What was left detached was not.
        let left = moves
            .lines()
            .filter_map(|it| it.strip_prefix("checkout: moving from ")?.split(' ').next());
        let left = left.filter(|it| it.len() >= 40 && it.bytes().all(|it| it.is_ascii_hexdigit()));
        let tips =
            ["rev-list", "--abbrev-commit", "--ignore-missing", "HEAD", "--glob=refs/worktree"];
        let elsewhere = ["--not", "--branches", "--tags", "--remotes", "--"];
        let lone = git.text(&Vec::from_iter(tips.into_iter().chain(left).chain(elsewhere)))?;
        lone.lines().for_each(|commit| self.note(RemainderKind::Commit, commit));
        Ok(())
    }

    /// A worktree has its own clone of each submodule, also of one that is no longer checked out.
    fn submodules_commits(&mut self, git: &Git) -> Result<(), Refusal> {
        let Checkout { top, git: own, .. } = &git.checkout;
        let (found, unseen) = git_directories(own);
        if !unseen.is_empty() {
            return Err(failed("the git data of its submodules cannot all be listed"));
        }
        for clone in found.into_iter().filter(|it| it != own) {
            let checkout = Checkout { top: top.clone(), git: clone.clone(), common: clone.clone() };
            let name = clone.strip_prefix(own.join("modules")).unwrap_or(&clone);
            self.unpushed(&git.within(&checkout)?, name)?;
        }
        Ok(())
    }

    fn unpushed(&mut self, submodule: &Git, name: &Path) -> Result<(), Refusal> {
        if submodule.count_commits(&["--all", "--not", "--remotes"])? > 0 {
            self.note(RemainderKind::Submodule, name);
        }
        Ok(())
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn is_empty(directory: &Path) -> bool {
    directory.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}
