//! Keeps the protected paths from change at `full`, with a read-only mount over each.
//!
//! Such a mount ends when its file is replaced from another namespace, as `git config` does
//! outside. So the runtime watches these paths at this level too, and has them covered again.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use super::paths::{about, paths};
use crate::protocol::{Bytes, Placeholder, Policy};
use crate::sys::mounts::{Mount, is_covered, locate};

/// A protected path, and the device and inode of the mount that was put over it.
#[derive(Clone)]
pub(super) struct Cover {
    pub path: Bytes,
    file: (u64, u64),
}

/// Keeps each directory above a protected path from being renamed, with all that is in it.
///
/// A mount does that wherever in the namespace it is. These lie under the writable layers, where
/// they make no move between two directories fail.
pub(super) fn pin_directories(policy: &Policy) -> io::Result<()> {
    let is_movable =
        |path: &&Path| paths(&policy.writable).any(|top| path.starts_with(top) && *path != top);
    let existing = policy
        .protected
        .iter()
        .map(|it| it.path.as_path())
        .filter(|it| it.symlink_metadata().is_ok());
    let above: BTreeSet<_> =
        existing.flat_map(|it| it.ancestors().skip(1).take_while(is_movable)).collect();
    for directory in above {
        let place = locate(directory).map_err(about(directory))?;
        Mount::copy(&place)?.attach(place)?;
    }
    Ok(())
}

/// Covers each protected path that exists, and gives them.
pub(super) fn cover_all(policy: &Policy) -> io::Result<Vec<Cover>> {
    let mut covered = Vec::new();
    for protected in &policy.protected {
        let path = protected.path.as_path();
        let Ok(place) = locate(path) else { continue };
        let is_empty = || path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        match protected.placeholder {
            Some(Placeholder::Directory) if is_empty() => cover_as_ignored(&place, path),
            _ => cover(&place),
        }
        .map_err(about(path))?;
        covered.push(Cover { path: protected.path.clone(), file: identity(&locate(path)?)? });
    }
    Ok(covered)
}

/// Covers again the paths that have lost their cover, and gives those that have their first one.
pub(super) fn renew(covers: &[Cover]) -> Vec<Bytes> {
    let is_intact = |Cover { path, file }: &Cover| {
        let place = locate(path.as_path())?;
        if !is_covered(&place)? {
            return cover(&place).map(|()| false);
        }
        // A mount goes along with a file that is renamed, so it may be another path's.
        Ok(identity(&place)? == *file)
    };
    covers.iter().filter(|it| is_intact(it).unwrap_or(false)).map(|it| it.path.clone()).collect()
}

fn identity(place: &OwnedFd) -> io::Result<(u64, u64)> {
    Ok(rustix::fs::fstat(place).map(|it| (it.st_dev, it.st_ino))?)
}

pub(super) fn cover(place: &OwnedFd) -> io::Result<()> {
    let same = Mount::copy(place)?;
    same.make_read_only()?;
    same.attach(place)
}

/// `git clean` and `git stash -u` would fail to remove an empty directory, but leave one alone that
/// has only ignored files.
fn cover_as_ignored(place: &OwnedFd, path: &Path) -> io::Result<()> {
    let ignored = Mount::new("tmpfs", &[("mode", "0755")])?;
    ignored.attach(place)?;
    std::fs::write(path.join(".gitignore"), "*\n")?;
    ignored.make_read_only()
}
