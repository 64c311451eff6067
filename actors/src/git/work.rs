//! What has changed in a checkout since a worker's work began: committed, uncommitted and new.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use nix::libc::{O_NOFOLLOW, O_NONBLOCK};
use serde::{Deserialize, Serialize};
use stepin_host::protocol::Bytes;

use super::command::{Git, GitMeans, failed, fields};
use crate::boundary::Checkout;
use crate::model::{Recipe, Refusal, Worktree};

const MAX_INDEX: u64 = 1 << 30;
const SHORT_COMMIT: usize = 7;

/// Unlike `git diff`, this never writes the index, and no setting changes the form of its patch.
const DIFF: [&str; 5] =
    ["diff-index", "--find-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"];

/// How much a worker's checkout has changed since its work began.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Work {
    /// Its branch, or else its commit. This is the agent's text.
    pub branch: String,
    /// The lines that were added, committed or not, with those of new files.
    pub added: u64,
    /// The lines that were removed.
    pub removed: u64,
}

/// How a worker's checkout has changed since its work began. All its text is the agent's.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diff {
    /// The sums.
    #[serde(flatten)]
    pub work: Work,
    /// The top of the checkout, where each path starts.
    pub directory: Bytes,
    /// The commit that it is compared with, or the empty tree if it has none.
    pub base: String,
    /// Each file that differs.
    pub files: Vec<ChangedFile>,
    /// New directories that are repositories of their own, and that no patch can hold.
    pub repositories: Vec<Bytes>,
    /// The patch, if one was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<Bytes>,
    /// Whether git ran confined. If this machine cannot do that, git's filters were off.
    pub confined: bool,
}

/// One file of a [`Diff`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChangedFile {
    /// Its path.
    pub path: Bytes,
    /// The path that it had, if it was renamed.
    pub from: Option<Bytes>,
    /// The lines added. A binary file has none.
    pub added: Option<u64>,
    /// The lines removed.
    pub removed: Option<u64>,
}

/// How much a [`Diff`] is to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Detail {
    /// The files, and no patch.
    Files,
    /// A patch to read, which only names binary files.
    Text,
    /// A patch for `git apply`.
    Patch,
}

impl Diff {
    /// Of the checkout that a run was started in, if it was in one.
    pub(crate) fn of(
        run: &Recipe,
        detail: Detail,
        means: &GitMeans,
    ) -> Result<Option<Self>, Refusal> {
        let Some(checkout) = checkout_of(run, means) else { return Ok(None) };
        let mut git = means.reading(&checkout)?;
        let (branch, base) = branch_and_base(&git, run.worktree.as_ref())?;
        let repositories = show_new_files(&mut git, &base)?;
        let diff = |form: &[&str]| git.run(&[&DIFF, form, &[&base, "--"]].concat());
        let files = changed_files(&diff(&["--numstat", "-z"])?);
        let patch = match detail {
            Detail::Files => None,
            Detail::Text => Some(Bytes(diff(&["--patch"])?)),
            Detail::Patch => Some(Bytes(diff(&["--patch", "--binary"])?)),
        };
        let added = files.iter().filter_map(|file| file.added).fold(0, u64::saturating_add);
        let removed = files.iter().filter_map(|file| file.removed).fold(0, u64::saturating_add);
        let (work, directory) = (Work { branch, added, removed }, checkout.top.into());
        Ok(Some(Self {
            work,
            directory,
            base,
            files,
            repositories,
            patch,
            confined: git.is_confined(),
        }))
    }
}

fn checkout_of(run: &Recipe, means: &GitMeans) -> Option<Checkout> {
    if let Some(worktree) = &run.worktree {
        return worktree.exists().then(|| worktree.checkout());
    }
    Checkout::trusted(&run.directory.as_path().canonicalize().ok()?, means.user_home().as_deref())
}

fn branch_and_base(git: &Git, worktree: Option<&Worktree>) -> Result<(String, String), Refusal> {
    let both = git.ask(&["rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--"])?;
    let mut both = both.iter().flat_map(|both| both.lines());
    let (Some(head), Some(name)) = (both.next(), both.next()) else {
        let branch = git.branch()?.ok_or_else(|| failed("git cannot read the checkout's HEAD"))?;
        return Ok((branch, git.text(&["hash-object", "-t", "tree", "--stdin"])?));
    };
    let branch = name.strip_prefix("refs/heads/").or(head.get(..SHORT_COMMIT)).unwrap_or(head);
    let base = match worktree.filter(|worktree| worktree.start != head) {
        Some(worktree) => branching_point(git, worktree)?,
        None => head.into(),
    };
    Ok((branch.into(), base))
}

/// That moves on as the worktree takes in its parent branch, whose commits are not its work.
fn branching_point(
    git: &Git,
    Worktree { start, parent, .. }: &Worktree,
) -> Result<String, Refusal> {
    let Some(parent) = parent else { return Ok(start.clone()) };
    let point = git.ask(&["merge-base", "HEAD", start, &format!("refs/heads/{parent}")])?;
    Ok(point.unwrap_or_else(|| start.clone()))
}

/// Lists the new files in a copy of the index. Gives the new repositories, which cannot be listed.
fn show_new_files(git: &mut Git, any_id: &str) -> Result<Vec<Bytes>, Refusal> {
    let new = git.run(&["ls-files", "--others", "--exclude-standard", "-z"])?;
    let (repositories, files): (Vec<_>, Vec<_>) = fields(&new).partition(|it| it.ends_with(b"/"));
    if !files.is_empty() {
        let copy = git.scratch().join("index");
        copy_index(&git.checkout.git.join("index"), &copy)
            .map_err(|error| failed(format_args!("git's index could not be copied: {error}")))?;
        git.use_index(&copy);
        // An entry with no times is out of date, so git reads the file, and never looks for the id.
        let entry = |path| [b"100644 ", any_id.as_bytes(), b"\t", path, b"\0"].concat();
        let entries = Vec::from_iter(files.into_iter().flat_map(entry));
        git.feed(&["update-index", "-z", "--index-info"], &entries)?;
    }
    Ok(repositories.into_iter().map(|path| Bytes(path.into())).collect())
}

fn copy_index(index: &Path, copy: &Path) -> io::Result<()> {
    let index = match File::options().read(true).custom_flags(O_NOFOLLOW | O_NONBLOCK).open(index) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        index => index?,
    };
    let (written, mut copy) = (index.metadata()?.modified()?, File::create_new(copy)?);
    io::copy(&mut index.take(MAX_INDEX), &mut copy)?;
    // Git trusts a file's times only if they are older than the index.
    copy.set_modified(written)
}

fn changed_files(numstat: &[u8]) -> Vec<ChangedFile> {
    let mut fields = fields(numstat);
    let next = || {
        let mut columns = fields.next()?.splitn(3, |byte| *byte == b'\t');
        let mut count = || str::from_utf8(columns.next()?).ok()?.parse().ok();
        let (added, removed) = (count(), count());
        let (from, path) = match columns.next()? {
            [] => (fields.next(), fields.next()?),
            path => (None, path),
        };
        let (from, path) = (from.map(|from| Bytes(from.into())), Bytes(path.into()));
        Some(ChangedFile { path, from, added, removed })
    };
    std::iter::from_fn(next).collect()
}
