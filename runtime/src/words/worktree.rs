//! Plain words for what became of a worktree.

use super::phrases::{counted, listed};
use super::worker::short_path;
use crate::{BranchFate, Cleanup, Remainder, RemainderKind, WorktreeFate, escape};

/// That the worker `name` is removed, and what became of its worktree. It is safe for a terminal.
pub fn removal_in_words(name: &str, cleanup: Option<&Cleanup>) -> String {
    let Some(cleanup) = cleanup else { return format!("Removed {name}.") };
    let (directory, branch) = (short_path(&cleanup.directory), escape(&cleanup.branch));
    let worktree = match cleanup.fate {
        WorktreeFate::Removed => format!("Removed {name} and its worktree."),
        WorktreeFate::Gone => format!("Removed {name}. Its worktree was gone already."),
        WorktreeFate::Kept => {
            let why = listed(cleanup.remains.iter().map(remainder_in_words));
            return format!("Removed {name}, but kept its worktree: {why}.\nIt is in {directory}.");
        }
    };
    let branch = match (cleanup.branch_fate, cleanup.own_commits) {
        (BranchFate::Gone, _) => String::new(),
        (BranchFate::Deleted, _) => {
            format!(" Deleted the branch {branch}, which had no commit of its own.")
        }
        (BranchFate::Kept, Some(own @ 1..)) => {
            format!(" Kept the branch {branch}, with {} of its own.", counted(own, "commit"))
        }
        (BranchFate::Kept, _) => format!(" Kept the branch {branch}."),
    };
    let leftover = cleanup.leftover.as_ref().map(short_path);
    let leftover = leftover.map(|path| format!("\nSome files in {path} could not be deleted."));
    worktree + &branch + &leftover.unwrap_or_default()
}

fn remainder_in_words(Remainder { kind, count, examples, .. }: &Remainder) -> String {
    let more = (*count > examples.len() as u64).then(|| "…".into());
    let which =
        listed(examples.iter().map(|it| escape(&it.as_os_str().to_string_lossy())).chain(more));
    let some = |thing, after| format!("{}{after} ({which})", counted(*count, thing));
    match kind {
        RemainderKind::Worker => some("other worker", " in it"),
        RemainderKind::UnderWay => format!("a {which} under way"),
        RemainderKind::Changed => some("changed file", ""),
        RemainderKind::Untracked => some("untracked path", ""),
        RemainderKind::Ignored => some("ignored path", ""),
        RemainderKind::Overlooked => some("file", " whose changes git overlooks"),
        RemainderKind::Commit => some("commit", " on no branch"),
        RemainderKind::Submodule => some("submodule", " with commits that are not pushed"),
        RemainderKind::Locked => "it is locked".into(),
        RemainderKind::Failure => which,
    }
}
