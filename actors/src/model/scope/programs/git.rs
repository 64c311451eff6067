//! git's commands, and their options that reach no remote, discard no work, change no setting,
//! and name no program and no file to write.

use super::usage::{Program, Usage};
use crate::model::scope::script::could_be_option;

pub(super) const ALL: &[Program] = &[
    ("git status", with(STATUS)),
    ("git diff", with(HISTORY)),
    ("git log", with(HISTORY)),
    ("git show", with(HISTORY)),
    ("git rev-list", with(HISTORY)),
    ("git shortlog", with("-ens --all --no-merges --since=")),
    ("git blame", with("-elsw -CM* -L= --date= --line-porcelain --porcelain")),
    ("git grep", with(GREP)),
    ("git ls-files", with(LS_FILES)),
    ("git ls-tree", with("-dlrtz --full-tree --long --name-only")),
    ("git cat-file", with("-epst")),
    ("git check-ignore", with("-nqv --verbose")),
    ("git rev-parse", with(REV_PARSE)),
    ("git merge-base", with("--all --fork-point --is-ancestor")),
    ("git describe", with("--abbrev --all --always --dirty --long --tags")),
    ("git remote", Usage::Options("-v --verbose", |operands| operands.is_empty())),
    ("git worktree list", with("-v --porcelain")),
    ("git add", with("-AnNuv --all --dry-run --intent-to-add --update --verbose")),
    ("git commit", with(COMMIT)),
    ("git branch", with(BRANCH)),
    ("git switch", with("-dq -c= --create= --detach --quiet")),
    // Without `-b`, a name may be a file's, whose changes are then lost.
    ("git checkout -b", with("-q --quiet")),
    ("git stash", Usage::Options(STASH, keeps_the_stash)),
];

const STATUS: &str = "-bsvz -u* --ahead-behind --branch --ignored --long --no-renames --porcelain \
    --short --show-stash --untracked-files --verbose";

const HISTORY: &str = "-0123456789abEFipPRsuwWz -BCMU* -GLnS= --abbrev --abbrev-commit --after= \
    --all --author= --before= --branches --cached --check --color --color-words \
    --compact-summary --count --date= --date-order --decorate --diff-filter= --dirstat \
    --exit-code --find-copies --find-renames --first-parent --follow --format --full-history \
    --function-context --graph --grep= --histogram --ignore-all-space --ignore-blank-lines \
    --ignore-space-change --left-right --max-count= --merge-base --merges --minimal --name-only \
    --name-status --no-color --no-decorate --no-ext-diff --no-index --no-merges --no-patch \
    --no-prefix --no-renames --no-textconv --not --numstat --oneline --patch --patience --pretty \
    --quiet --raw --relative --remotes --reverse --shortstat --since= --skip= --staged --stat \
    --summary --tags --topo-order --unified --until= --word-diff";

const GREP: &str = "-0123456789acEFhHiIlLnopPqvwWz -ABCem= --and --break --cached --color --count \
    --extended-regexp --files-with-matches --fixed-strings --heading --ignore-case \
    --line-number --name-only --no-color --not --or --untracked --word-regexp";

const LS_FILES: &str = "-cdimostuz --cached --deleted --directory --error-unmatch \
    --exclude-standard --full-name --ignored --modified --others --stage --unmerged";

const REV_PARSE: &str = "-q --abbrev-ref --git-common-dir --git-dir --is-inside-work-tree --quiet \
    --short --show-cdup --show-prefix --show-toplevel --symbolic-full-name --verify";

/// Not `--amend`, which replaces a commit, nor `--no-verify`, which skips the project's checks.
const COMMIT: &str = "-aqsv -Fm= --all --allow-empty --dry-run --file= --message= --no-edit \
    --quiet --signoff --verbose";

const BRANCH: &str = "-alqrv --all --contains= --format= --list --merged= --no-color --no-merged= \
    --remotes --show-current --sort= --verbose";

const STASH: &str = "-kpqu -m= --include-untracked --index --keep-index --message= --name-only \
    --oneline --patch --quiet --staged --stat";

const fn with(options: &'static str) -> Usage {
    Usage::Options(options, are_plain)
}

/// Some commands drop a `--`, and hand what follows it to another.
fn are_plain(operands: &[&str]) -> bool {
    !operands.iter().any(|it| could_be_option(it))
}

fn keeps_the_stash(operands: &[&str]) -> bool {
    let keeps = |action| ["apply", "list", "pop", "push", "save", "show"].contains(action);
    operands.first().is_none_or(keeps) && are_plain(operands)
}
