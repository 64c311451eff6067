//! What would run unasked: the contents of the protected paths, as far as they can make that
//! happen.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use stepin_host::protocol::Bytes;

use super::git_config::{Doubtful, doubtful_lines};
use super::protected::{named_by_git, within};
use super::repository::{Checkout, bytes_of, is_git_directory, led_to, text_of};
use crate::model::scope::Protected;
use crate::model::{Digest, Terms};

/// Below one protected path. That there are more counts as a trigger itself.
const MAX_ENTRIES: usize = 4096;

/// A protected file, or one of git's settings in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProtectedItem {
    /// The file.
    pub path: Bytes,
    /// Such as `core.editor`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setting: Option<String>,
}

/// Something that can make a program run, and a hash of what it says.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Trigger(pub ProtectedItem, pub Digest);

/// One look at some protected paths.
#[derive(Default)]
pub(crate) struct Triggers {
    pub found: BTreeSet<Trigger>,
    /// A change at, above or below one of these could add to them.
    pub paths: Vec<PathBuf>,
    /// The directories in which that would show.
    pub directories: BTreeSet<PathBuf>,
}

impl Triggers {
    /// Those that a worker with these terms could change.
    pub fn within(terms: &Terms, directory: &Path) -> Self {
        Self::of(within(terms, directory).into_keys())
    }

    /// Those that git would run in `directory`.
    pub fn of_git(directory: &Path) -> Self {
        let bare = || {
            let git = directory.ancestors().find(|it| is_git_directory(it))?.to_owned();
            Some(Checkout { top: git.clone(), common: git.clone(), git })
        };
        let checkouts = Checkout::all_around(directory).next().into_iter().chain(bare());
        Self::of(checkouts.flat_map(|checkout| {
            let Checkout { git, common, .. } = &checkout;
            let own = [common.join("hooks"), common.join("config"), git.join("config.worktree")];
            own.into_iter().chain(named_by_git(&checkout, std::env::home_dir().as_deref()))
        }))
    }

    pub fn of(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let (mut triggers, paths) = (Self::default(), BTreeSet::from_iter(paths));
        for path in &paths {
            triggers
                .directories
                .extend(path.ancestors().skip(1).find(|it| it.is_dir()).map(Path::to_owned));
            triggers.look_at(path, &paths);
            if path.ends_with("commondir") {
                // A new worktree or submodule brings protected paths of its own.
                let more = ["worktrees", "modules"].map(|name| path.with_file_name(name).join("?"));
                triggers
                    .directories
                    .extend(more.iter().filter_map(|it| Some(it.parent()?.to_owned())));
                triggers.paths.extend(more);
            }
        }
        triggers.paths.extend(paths);
        triggers
    }

    fn look_at(&mut self, path: &Path, all: &BTreeSet<PathBuf>) {
        let (Ok(about), Some(git)) = (path.symlink_metadata(), path.parent()) else { return };
        // A new directory is seen into at the next look, and a submodule's is watched already.
        let is_watched = |git: PathBuf| all.contains(&git.join("config")) && is_in_module(&git);
        if path.ends_with(".git") && (about.is_dir() || led_to(path).is_some_and(is_watched)) {
            return;
        }
        let is_in_git =
            about.is_file() && (git.iter().any(|it| it == ".git") || is_git_directory(git));
        match path.file_name().and_then(|name| name.to_str()).filter(|_| is_in_git) {
            Some("config" | "config.worktree") if bytes_of(path).is_some() => {
                for Doubtful { setting, text } in doubtful_lines(&text_of(path)) {
                    if !names_its_checkout(git, &text) {
                        self.add(path, Some(setting), text.as_bytes());
                    }
                }
            }
            Some("commondir") if leads_home(git, text_of(path).trim_end_matches(['\r', '\n'])) => {}
            // It tells git where a worktree is, and nothing runs by it.
            Some("gitdir") => {}
            _ => self.walk(path),
        }
    }

    fn walk(&mut self, top: &Path) {
        let (mut left, by_name) = (vec![top.to_owned()], Protected::default());
        let has_checkouts = by_name.owner_of(top).is_some();
        for _ in 0..MAX_ENTRIES {
            let Some(path) = left.pop() else { return };
            let Ok(about) = path.symlink_metadata() else { continue };
            let is_sample =
                top.ends_with("hooks") && path.extension().is_some_and(|it| it == "sample");
            if is_sample || has_checkouts && by_name.owner_of(&path).is_none() {
                continue;
            } else if about.is_dir()
                && let Ok(entries) = path.read_dir()
            {
                let mut entries: Vec<_> =
                    entries.flatten().take(MAX_ENTRIES + 1).map(|it| it.path()).collect();
                entries.sort();
                left.extend(entries);
                self.directories.insert(path);
                continue;
            }
            let target =
                || path.read_link().ok().map(|it| it.into_os_string().into_encoded_bytes());
            // One that has gone since says nothing.
            let stamp = |now: Metadata| {
                format!("{:?}", (now.ino(), now.ctime(), now.ctime_nsec())).into_bytes()
            };
            let says = target()
                .or_else(|| bytes_of(&path))
                .or_else(|| path.symlink_metadata().ok().map(stamp));
            // Nor does one that git has made, and is about to fill.
            let Some(mut says) = says.filter(|it| !it.is_empty()) else { continue };
            says.push(u8::from(about.mode() & 0o111 != 0));
            self.add(&path, None, &says);
        }
        self.add(top, None, b"too many entries");
    }

    fn add(&mut self, path: &Path, setting: Option<String>, says: &[u8]) {
        self.found.insert(Trigger(ProtectedItem { path: path.into(), setting }, Digest::of(says)));
    }
}

/// Whether the `commondir` of `git` names the repository that this lies in.
fn leads_home(git: &Path, named: &str) -> bool {
    git.join(named)
        .canonicalize()
        .is_ok_and(|it| it == git || git.parent() == Some(&it.join("worktrees")))
}

/// Whether `git` lies where a repository keeps the git directories of its submodules.
fn is_in_module(git: &Path) -> bool {
    git.ancestors().any(|it| it.ends_with("modules") && it.parent().is_some_and(is_git_directory))
}

/// Whether this line of a submodule's settings names a checkout that leads back to `git`.
fn names_its_checkout(git: &Path, line: &str) -> bool {
    let is_plain =
        |named: &&str| !named.contains(|it: char| "\"\\#;".contains(it) || it.is_control());
    let named =
        line.strip_prefix("[core] worktree = ").filter(|it| is_plain(it) && is_in_module(git));
    named.and_then(|it| led_to(&git.join(it.trim()).join(".git"))).is_some_and(|it| it == git)
}
