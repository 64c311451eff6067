//! Git's repositories, found as git finds them, but with no trust in files that a worker can write.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use nix::libc::O_NONBLOCK;
use stepin_host::sys::identity::own_uid;

const MAX_TEXT: u64 = 1 << 20;
/// A submodule's name is a path, and submodules nest.
const MAX_DEPTH: usize = 12;
const MAX_DIRECTORIES: usize = 2048;

/// One checkout, and where its files say that its git data are.
#[derive(Clone, PartialEq)]
pub(crate) struct Checkout {
    pub top: PathBuf,
    /// Its own git directory.
    pub git: PathBuf,
    /// The one that it shares with the repository's other worktrees.
    pub common: PathBuf,
}

impl Checkout {
    /// Each that holds `directory`, the nearest first.
    pub fn all_around(directory: &Path) -> impl Iterator<Item = Self> {
        directory.ancestors().filter_map(|top| {
            let git = top.join(".git");
            let git = led_to(&git).or_else(|| git.canonicalize().ok())?;
            let common = git.join(text_of(&git.join("commondir")).trim()).canonicalize().ok()?;
            Some(Self { top: top.into(), git, common })
        })
    }

    /// The nearest, if its git data are the user's and agree that they are that checkout's. A
    /// worker could otherwise name another repository, and be given that at its next run.
    pub fn trusted(directory: &Path, user_home: Option<&Path>) -> Option<Self> {
        let Self { top, git, common } = &Self::all_around(directory).next()?;
        let leads_to =
            |from: &str, place: &Path| git.join(from).canonicalize().is_ok_and(|it| it == place);
        let is_own = *git == top.join(".git") && git == common;
        let is_worktree = git.parent() == Some(&common.join("worktrees"))
            && leads_to(text_of(&git.join("gitdir")).trim(), &top.join(".git"));
        let is_submodule = git == common && submodule_checkout(git).is_some_and(|it| it == *top);
        // Settings kept in git under the home directory do not make all below it one project.
        let is_home = user_home.is_some_and(|home| home.starts_with(top));
        let is_users = own_uid() == 0 || common.metadata().is_ok_and(|it| it.uid() == own_uid());
        let is_sound = (is_own || is_worktree || is_submodule) && is_git_directory(common);
        (is_sound && is_users && !is_home).then(|| Self {
            top: top.clone(),
            git: git.clone(),
            common: common.clone(),
        })
    }
}

/// The name of the project that `directory` is in: its repository's first checkout, or else itself.
pub(crate) fn project_of(directory: &Path, user_home: Option<&Path>) -> PathBuf {
    match Checkout::trusted(directory, user_home) {
        Some(Checkout { common, .. }) if common.ends_with(".git") => {
            common.parent().unwrap_or(&common).into()
        }
        Some(Checkout { common, .. }) => submodule_checkout(&common).unwrap_or(common),
        None => directory.into(),
    }
}

/// A bare repository, or one that a `.git` file leads to, may have any name.
pub(super) fn is_git_directory(directory: &Path) -> bool {
    let has = |name| directory.join(name).symlink_metadata().is_ok();
    has("HEAD") && (has("objects") || has("commondir"))
}

/// `git` itself and the git directories of the worktrees and submodules in it, and then the
/// directories that could hide more: those that cannot be listed, or lie past the limits.
pub(crate) fn git_directories(git: &Path) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let (mut found, mut unseen, mut left) = (Vec::new(), Vec::new(), vec![(git.to_owned(), 0)]);
    let lists = |git: &Path| ["worktrees", "modules"].map(|name| git.join(name));
    for _ in 0..MAX_DIRECTORIES {
        let Some((directory, depth)) = left.pop() else { return (found, unseen) };
        let is_one = depth == 0 || is_git_directory(&directory);
        found.extend(is_one.then(|| directory.clone()));
        for holder in if is_one { lists(&directory).into() } else { vec![directory] } {
            match holder.read_dir() {
                Ok(entries) if depth < MAX_DEPTH && !holder.is_symlink() => {
                    let below =
                        entries.flatten().filter(|it| it.file_type().is_ok_and(|it| !it.is_file()));
                    left.extend(below.map(|it| (it.path(), depth + 1)));
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                _ => unseen.push(holder),
            }
        }
    }
    (found, lists(git).into())
}

/// The git directory that a `.git` file names.
pub(super) fn led_to(file: &Path) -> Option<PathBuf> {
    let named = text_of(file).strip_prefix("gitdir: ")?.trim_end_matches(['\r', '\n']).to_owned();
    file.parent()?.join(named).canonicalize().ok()
}

/// Where a submodule's git directory says that its files are.
pub(super) fn submodule_checkout(git: &Path) -> Option<PathBuf> {
    let config = text_of(&git.join("config"));
    let (_, path) = config.lines().filter_map(setting).find(|(key, _)| *key == "worktree")?;
    git.join(path).canonicalize().ok()
}

/// Both files of a user's settings as one that can lie anywhere, if they have a `.gitconfig`.
pub(super) fn users_settings(home: &Path, config_home: &Path) -> Option<String> {
    let path = |file: PathBuf| Some(format!("path = {}", serde_json::to_string(&file).ok()?));
    // A link may lead through what a worker can write, and so to any secret.
    let own = Some(home.join(".gitconfig")).filter(|it| !it.is_symlink())?;
    let own = String::from_utf8(bytes_of(&own)?).ok()?;
    let (mut lines, mut is_include) =
        (vec!["[include]".into(), path(config_home.join("git/config"))?], false);
    for line in own.trim_start_matches('\u{feff}').lines() {
        if line.trim_start().starts_with('[') {
            is_include = line.trim_start().to_ascii_lowercase().starts_with("[include");
        }
        let (heading, rest) = line.split_at(line.rfind(']').map_or(0, |at| at + 1));
        lines.push(match setting(rest) {
            Some(("path", file)) if is_include && !file.starts_with('~') => {
                format!("{heading}{}", path(home.join(file))?)
            }
            _ => line.into(),
        });
    }
    Some(lines.join("\n") + "\n")
}

/// The key and the value in a line of git's settings.
pub(super) fn setting(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once('=')?;
    let value = match value.trim().strip_prefix('"') {
        Some(quoted) => quoted.split('"').next()?,
        None => value.split(['#', ';']).next()?.trim(),
    };
    Some((key.rsplit(']').next()?.trim(), value)).filter(|_| !value.is_empty())
}

/// What can be read of a file, as text.
pub(super) fn text_of(path: &Path) -> String {
    String::from_utf8_lossy(&bytes_of(path).unwrap_or_default()).into_owned()
}

/// A whole file, if it is small. An agent may have put anything there, so no pipe is waited for.
pub(crate) fn bytes_of(path: &Path) -> Option<Vec<u8>> {
    path.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_TEXT)?;
    let (file, mut bytes) =
        (File::options().read(true).custom_flags(O_NONBLOCK).open(path).ok()?, Vec::new());
    file.take(MAX_TEXT + 1)
        .read_to_end(&mut bytes)
        .ok()
        .filter(|length| *length as u64 <= MAX_TEXT)?;
    Some(bytes)
}
