//! Where a path leads on the real disk, if that is the same for the agent as it is here.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use stepin_host::sys::path::{Hop, resolve_if};

/// Where a path leads for every process and tool, though its last parts may not exist yet.
pub fn resolve(path: &Path) -> Option<PathBuf> {
    // Some tools drop `link/..` as text, while the kernel follows the link first.
    let is_ambiguous =
        |hop: Hop| hop.part == Component::ParentDir && hop.is_after_link && !hop.is_in_link;
    let place = resolve_if(Path::new(""), path, |hop| is_sure(hop) && !is_ambiguous(hop)).ok()?;
    // A file's other names may be anywhere, and a device or a pipe leads out by itself.
    let is_alone = |file: Metadata| file.is_dir() || file.is_file() && file.nlink() == 1;
    place.symlink_metadata().map_or(true, is_alone).then_some(place)
}

/// Where the links in `path` lead from `directory`, whether or not anything is there.
pub fn follow(directory: &Path, path: &Path) -> Option<PathBuf> {
    resolve_if(directory, path, is_sure).ok()
}

fn is_sure(hop: Hop) -> bool {
    match hop.part {
        // What is missing now could be made a link.
        Component::ParentDir => hop.from.is_dir(),
        // The links in `/proc` lead elsewhere for the agent than they do here.
        part => !hop.from.join(part).starts_with("/proc"),
    }
}
