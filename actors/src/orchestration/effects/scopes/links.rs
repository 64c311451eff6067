//! Where a path leads on the real disk.

use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows in one path.
const MAX_LINKS: u32 = 40;

/// Where a path leads for every process and tool, though its last parts may not exist yet.
pub fn resolve(path: &Path) -> Option<PathBuf> {
    let (mut place, mut links) = (PathBuf::new(), 0);
    for part in path.components() {
        // Some tools drop `link/..` as text, while the kernel follows the link first.
        if part == Component::ParentDir && links > 0 {
            return None;
        }
        step(&mut place, part, &mut links)?;
    }
    // A file's other names may be anywhere, and a device or a pipe leads out by itself.
    let is_alone = |file: Metadata| file.is_dir() || file.is_file() && file.nlink() == 1;
    place.symlink_metadata().map_or(true, is_alone).then_some(place)
}

/// Where the links in `path` lead from `directory`, whether or not anything is there.
pub fn follow(directory: &Path, path: &Path) -> Option<PathBuf> {
    let (mut place, mut links) = (directory.to_owned(), 0);
    path.components().try_for_each(|part| step(&mut place, part, &mut links)).map(|()| place)
}

/// Moves `place` on by one part, as the kernel would.
fn step(place: &mut PathBuf, part: Component, links: &mut u32) -> Option<()> {
    if part == Component::ParentDir {
        return place.is_dir().then(|| _ = place.pop());
    }
    place.push(part);
    match place.symlink_metadata() {
        // Its links lead elsewhere for the agent than they do here.
        _ if place.starts_with("/proc") => None,
        Ok(entry) if entry.is_symlink() => {
            *links += 1;
            let target = place.read_link().ok().filter(|_| *links <= MAX_LINKS)?;
            place.pop();
            target.components().try_for_each(|part| step(place, part, links))
        }
        Ok(_) => Some(()),
        Err(error) => (error.kind() == ErrorKind::NotFound).then_some(()),
    }
}
