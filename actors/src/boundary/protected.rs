//! Finding the protected paths on the disk: by name, through links, and through git's settings.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use stepin_host::protocol::{Bytes, Placeholder};

use super::links::follow;
use super::repository::{
    Checkout, git_directories, is_git_directory, setting, submodule_checkout, text_of,
};
use crate::model::Terms;
use crate::model::scope::{IN_GIT, Owner, Protected};

/// The directories, within a protected one, whose entries people often link to files of their own.
const LINKED: [&str; 8] =
    ["agents", "commands", "extensions", "hooks", "plugin", "plugins", "rules", "skills"];

/// The files there that say what runs.
const SETTINGS: [&str; 4] = ["settings.json", "settings.local.json", "config.toml", "hooks.json"];

type Places = BTreeMap<PathBuf, Option<Placeholder>>;

/// The protected paths for this process's environment, and stepin's `own`.
pub fn protected(own: impl IntoIterator<Item = impl Into<PathBuf>>) -> Protected {
    let mut protected = Protected::new(|name| std::env::var_os(name).map(PathBuf::from));
    own.into_iter().for_each(|path| protected.add(Owner::Stepin, path));
    protected
}

/// Whether `file`, whose own path has no link in it, is protected by any name that the directories
/// above it, or the user's home, give it.
pub fn is_protected(file: &Path, protected: &Protected) -> bool {
    let found = under_all_names(protected, file.ancestors().skip(1));
    found.keeps_from_change(file) || file.ancestors().skip(1).any(is_git_directory)
}

/// The protected paths within what `terms` make writable, whether or not they exist, each with what
/// could hold its place. Those deeper in a project are left out: no program reads them from here.
pub(crate) fn within(terms: &Terms, directory: &Path) -> Places {
    let tops: Vec<_> = terms.writable.iter().map(Bytes::as_path).filter(|it| it.is_dir()).collect();
    // A worktree's git data are writable by themselves, and have only git's own names.
    let checkout = Checkout::all_around(directory).next();
    let own = [directory].into_iter().chain(checkout.as_ref().map(|it| it.top.as_path()));
    let projects: BTreeSet<_> =
        tops.iter().copied().filter(|top| !top.ends_with(".git")).chain(own).collect();

    let mut known = protected(None::<PathBuf>);
    terms.protected.iter().for_each(|path| known.add(Owner::Unknown, path.as_path()));
    let known = under_all_names(&known, projects.iter().copied());
    let mut found: Places = known.places().map(|(_, place)| (place.to_owned(), None)).collect();
    // A `HEAD` there would make git take the directory itself for a repository.
    found.insert(directory.join("HEAD"), None);
    for top in projects.into_iter().chain(std::env::home_dir().as_deref()) {
        let names = Protected::names().filter(|(_, name)| !name.starts_with(".git"));
        found.extend(names.map(|(_, name)| (top.join(name), None)));
        match top.join(".git") {
            git if git.symlink_metadata().is_ok_and(|it| it.is_dir()) => add_git(&mut found, &git),
            // As a file or a link, it leads git elsewhere.
            git => drop(found.insert(git, None)),
        }
    }
    let repositories = tops.iter().copied().chain(checkout.as_ref().map(|it| it.common.as_path()));
    repositories.filter(|it| is_git_directory(it)).for_each(|git| add_git(&mut found, git));
    // A person who opens an agent program's directory means its state.
    for top in
        tops.iter().filter(|top| Protected::agents_directories().any(|name| top.ends_with(name)))
    {
        found.extend(LINKED.iter().chain(&SETTINGS).map(|name| (top.join(name), None)));
    }
    // Programs that make a new project refuse a directory that is not empty.
    if directory.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        let agents = Protected::agents_directories().map(|name| directory.join(name));
        found.extend(agents.map(|path| (path, Some(Placeholder::Directory))));
    }
    // One that a person has named as writable is so.
    found.retain(|path, _| {
        tops.iter().any(|top| path.starts_with(top)) && !terms.writable.contains(&path.into())
    });
    found
}

fn add_git(found: &mut Places, repository: &Path) {
    if found.contains_key(&repository.join("gitdir")) {
        return;
    }
    let (directories, unseen) = git_directories(repository);
    found.extend(unseen.into_iter().map(|path| (path, None)));
    for git in directories {
        found.extend(IN_GIT.iter().map(|name| (git.join(name), in_git_placeholder(&git, name))));
        found.extend(submodule_checkout(&git).map(|checkout| (checkout.join(".git"), None)));
    }
}

fn in_git_placeholder(git: &Path, name: &str) -> Option<Placeholder> {
    let is_shared = git.join("objects").exists();
    match name {
        "hooks" if is_shared => Some(Placeholder::Directory),
        // Git takes its settings from wherever this file leads, and `.` leads nowhere else.
        "commondir" if is_shared => Some(Placeholder::File(".\n".into())),
        _ => None,
    }
}

/// `protected`, and the places that links and git's settings give it in these `directories`.
fn under_all_names<'a>(
    protected: &Protected,
    directories: impl Iterator<Item = &'a Path> + Clone,
) -> Protected {
    let (home, mut found) = (std::env::home_dir(), protected.clone());
    for (owner, place) in protected.places() {
        add_targets(&mut found, owner, Path::new("/"), place);
    }
    let mut holders: Vec<_> = directories.clone().map(Path::to_owned).chain(home.clone()).collect();
    holders.dedup();
    for directory in holders {
        // Nearly all are missing, and so lead nowhere.
        let is_there = |name: &Path| {
            name.iter().next().is_some_and(|it| directory.join(it).symlink_metadata().is_ok())
        };
        for (owner, name) in Protected::names().filter(|(_, name)| is_there(name)) {
            add_targets(&mut found, owner, &directory, &name);
        }
    }
    let mut checkouts: Vec<_> = directories.flat_map(Checkout::all_around).collect();
    checkouts.sort_by(|one, other| one.top.cmp(&other.top));
    checkouts.dedup_by(|one, other| one.top == other.top);
    for place in checkouts.iter().flat_map(|checkout| named_by_git(checkout, home.as_deref())) {
        add_targets(&mut found, Owner::Git, Path::new("/"), &place);
        found.add(Owner::Git, follow(Path::new("/"), &place).unwrap_or(place));
    }
    found
}

/// Adds where `name` leads from `directory`, and where the links in it do.
fn add_targets(found: &mut Protected, owner: Owner, directory: &Path, name: &Path) {
    let Some(place) = follow(directory, name) else { return };
    let within = LINKED
        .iter()
        .map(|name| place.join(name))
        .chain([place.clone()])
        .take_while(|_| place.is_dir());
    for inner in within.filter_map(|inner| fs::read_dir(inner).ok()) {
        let links = inner.flatten().filter(|it| it.file_type().is_ok_and(|it| it.is_symlink()));
        for target in links.filter_map(|link| follow(Path::new("/"), &link.path())) {
            found.add(owner, target);
        }
    }
    if place != directory.join(name) {
        found.add(owner, place);
    }
}

/// The hooks' directories and the further settings that git's settings name, for one checkout.
pub(super) fn named_by_git(checkout: &Checkout, home: Option<&Path>) -> Vec<PathBuf> {
    let Checkout { top, git, common } = checkout;
    let users =
        home.iter().flat_map(|home| [".gitconfig", ".config/git/config"].map(|it| home.join(it)));
    let mut named = Vec::new();
    for file in users.chain([common.join("config"), git.join("config.worktree")]) {
        for (key, value) in text_of(&file).lines().filter_map(setting) {
            let (from, path) = match (key.to_ascii_lowercase().as_str(), value.strip_prefix("~/")) {
                ("hookspath" | "path", Some(rest)) => (home, rest),
                ("hookspath", None) => (Some(top.as_path()), value),
                ("path", None) => (file.parent(), value),
                _ => continue,
            };
            named.extend(from.map(|from| from.join(path)));
        }
    }
    named
}
