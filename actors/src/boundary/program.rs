//! What a command would really run, so that a person approves that and not only its name.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use stepin_host::protocol::{Bytes, Program};

use super::caches::is_a_projects_cache;
use super::policy::SCRATCH;
use super::triggers::{Trigger, Triggers};
use crate::model::{Digest, Terms};

/// What `execvp` searches when there is no `PATH`.
const USUAL_PATH: &str = "/bin:/usr/bin";

/// The file that `program` would run, if there is one, as a process whose root is at `root` finds
/// it.
pub(crate) fn locate(
    program: &Program,
    search_path: Option<&OsStr>,
    root: &Path,
) -> Option<PathBuf> {
    let (name, directory) = (program.argv.first()?, program.directory.as_path());
    let whole = |path: &Path| directory.join(path).components().collect::<PathBuf>();
    if name.0.contains(&b'/') {
        return Some(whole(name.as_path()));
    }
    let runs = |file: &Path| file.metadata().is_ok_and(|it| it.is_file() && it.mode() & 0o111 != 0);
    std::env::split_paths(search_path.unwrap_or(USUAL_PATH.as_ref()))
        .map(|entry| whole(&entry.join(name.as_path())))
        .find(|file| runs(&root.join(file.strip_prefix("/").unwrap_or(file))))
}

/// What a worker can write, for one who decides on a command that is to run outside.
pub(crate) struct Writable {
    /// `None` if it is not confined, and so can write anything.
    pub terms: Option<Terms>,
    /// The protected paths that it cannot have changed.
    pub intact: Vec<Bytes>,
}

impl Writable {
    /// Those among the program at `file` and git's hooks and settings that the worker could have
    /// written. Each has a hash, so that a change to it changes the list.
    pub fn among(&self, file: &Path, program: &Program) -> Vec<String> {
        let names =
            self.terms.iter().flat_map(|_| [Some(file.to_owned()), file.canonicalize().ok()]);
        let own = Triggers::of(names.flatten()).found;
        let is_git = file.file_name().is_some_and(|name| name == "git" || name == "gh");
        let hooks = if is_git {
            Triggers::of_git(&git_directory(program)).found
        } else {
            Default::default()
        };
        let mut by_file = BTreeMap::<Bytes, String>::new();
        for Trigger(item, hash) in own.into_iter().chain(hooks) {
            by_file.entry(item.path).or_default().push_str(&hash.to_string());
        }
        by_file.retain(|path, _| self.holds(path.as_path()));
        let line = |(path, hashes): (Bytes, String)| {
            format!("{} {}", path.as_path().display(), Digest::of(hashes.as_bytes()))
        };
        by_file.into_iter().map(line).collect()
    }

    fn holds(&self, path: &Path) -> bool {
        let Some(terms) = &self.terms else { return true };
        let can_write = |path: &Path| {
            (terms.make_writable(path) || is_a_workers_own(path))
                && !self.intact.iter().any(|top| path.starts_with(top.as_path()))
        };
        // A link on the way can be written too.
        path.ancestors().any(|it| {
            it.canonicalize().is_ok_and(|real| can_write(&real) && (it == path || it != real))
        }) || can_write(path)
    }
}

/// Whether it may be in a worker's temporary directory, or among its caches.
fn is_a_workers_own(path: &Path) -> bool {
    let is_scratch = path.as_os_str().as_encoded_bytes().starts_with(SCRATCH.as_bytes());
    is_scratch || path.starts_with("/dev/shm") || path.ancestors().any(is_a_projects_cache)
}

/// Where git would look for its repository, after its own `-C` and `--git-dir`.
fn git_directory(program: &Program) -> PathBuf {
    let (mut directory, mut words) =
        (program.directory.as_path().to_owned(), program.argv.iter().skip(1));
    while let Some(word) = words.next().map(|it| String::from_utf8_lossy(&it.0)) {
        match &*word {
            "-C" | "--git-dir" => directory.extend(words.next().map(Bytes::as_path)),
            "-c" | "--work-tree" | "--namespace" => drop(words.next()),
            option if option.starts_with('-') => {
                directory.extend(option.strip_prefix("--git-dir="));
            }
            _ => break,
        }
    }
    directory.canonicalize().unwrap_or(directory)
}
