//! Finding a protected path under its other names: through links, and through git's settings.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::libc::O_NONBLOCK;

use super::links::follow;
use crate::model::scope::{Owner, Protected};

/// The directories, within a protected one, whose entries people often link to files of their own.
const LINKED: [&str; 8] =
    ["agents", "commands", "extensions", "hooks", "plugin", "plugins", "rules", "skills"];
const MAX_SETTINGS_BYTES: u64 = 1 << 20;

/// The protected paths for this process's environment, and stepin's `own`.
pub fn protected(own: impl IntoIterator<Item = impl Into<PathBuf>>) -> Protected {
    let mut protected = Protected::new(|name| std::env::var_os(name).map(PathBuf::from));
    own.into_iter().for_each(|path| protected.add(Owner::Stepin, path));
    protected
}

/// Whether `file`, whose own path has no link in it, is protected by any name that the directories
/// above it, or the user's home, give it.
pub fn is_protected(file: &Path, protected: &Protected) -> bool {
    let above = || file.ancestors().skip(1);
    let home = std::env::home_dir();
    let mut found = protected.clone();
    for (owner, place) in protected.places() {
        add_targets(&mut found, owner, Path::new("/"), place);
    }
    for directory in above().chain(home.as_deref()) {
        for (owner, name) in Protected::names() {
            add_targets(&mut found, owner, directory, &name);
        }
    }
    for checkout in above().filter(|directory| directory.join(".git").exists()) {
        for place in named_by_git(checkout, home.as_deref()) {
            add_targets(&mut found, Owner::Git, Path::new("/"), &place);
        }
    }
    found.keeps_from_change(file) || above().any(is_git_directory)
}

/// A bare repository, or one that a `.git` file leads to, may have any name.
fn is_git_directory(directory: &Path) -> bool {
    let has = |name| directory.join(name).symlink_metadata().is_ok();
    has("HEAD") && (has("objects") || has("commondir"))
}

/// Adds where `name` leads from `directory`, and where the links in it do.
fn add_targets(found: &mut Protected, owner: Owner, directory: &Path, name: &Path) {
    let Some(place) = follow(directory, name) else { return };
    let within = LINKED.iter().map(|name| place.join(name)).take_while(|_| place.is_dir());
    for inner in within.chain([place.clone()]).filter_map(|inner| fs::read_dir(inner).ok()) {
        let links = inner.flatten().filter(|it| it.file_type().is_ok_and(|it| it.is_symlink()));
        for target in links.filter_map(|link| follow(Path::new("/"), &link.path())) {
            found.add(owner, target);
        }
    }
    if found.owner_of(&place).is_none() {
        found.add(owner, place);
    }
}

/// The hooks' directories and the further settings that git's settings name, for one checkout.
fn named_by_git(checkout: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let mut git = checkout.join(".git");
    if let Some(elsewhere) = text_of(&git).strip_prefix("gitdir:") {
        git = checkout.join(elsewhere.trim());
    }
    let common = git.join(text_of(&git.join("commondir")).trim());
    let users =
        home.iter().flat_map(|home| [".gitconfig", ".config/git/config"].map(|it| home.join(it)));
    let mut named = Vec::new();
    for file in users.chain([common.join("config"), git.join("config.worktree")]) {
        for (key, value) in text_of(&file).lines().filter_map(setting) {
            let (from, path) = match (key.to_ascii_lowercase().as_str(), value.strip_prefix("~/")) {
                ("hookspath" | "path", Some(rest)) => (home, rest),
                ("hookspath", None) => (Some(checkout), value),
                ("path", None) => (file.parent(), value),
                _ => continue,
            };
            named.extend(from.map(|from| from.join(path)));
        }
    }
    named
}

/// The key and the value in a line of git's settings.
fn setting(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once('=')?;
    let value = match value.trim().strip_prefix('"') {
        Some(quoted) => quoted.split('"').next()?,
        None => value.split(['#', ';']).next()?.trim(),
    };
    Some((key.rsplit(']').next()?.trim(), value)).filter(|_| !value.is_empty())
}

/// What can be read of a file. An agent may have put anything there, so a pipe is not waited for.
fn text_of(path: &Path) -> String {
    let mut bytes = Vec::new();
    if path.is_file()
        && let Ok(file) = File::options().read(true).custom_flags(O_NONBLOCK).open(path)
    {
        let _ = file.take(MAX_SETTINGS_BYTES).read_to_end(&mut bytes);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
