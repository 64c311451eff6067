//! Landlock's rules: for a worker at `basic`, and for a command that runs outside.
//!
//! Landlock can only allow, so "all but the home" is spelled as a rule for each sibling of the home
//! and of its ancestors.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope,
};

use super::paths::{about, paths};
use super::view::DEVICES;
use crate::protocol::{Bytes, Policy};
use crate::sys::mounts::locate;
use crate::sys::restrictions::{Restrictions, landlock_version};

/// The first version that can refuse to truncate a file. Later ones add rights over sockets and
/// devices, which the supervisor and the list of devices keep on any kernel.
pub(super) const FILES_SINCE: u32 = 3;
pub(super) const SIGNALS_SINCE: u32 = 6;

/// The rules for a worker whose own terminal is `terminal`. It blocks.
pub(super) fn for_worker(policy: &Policy, terminal: &Path) -> io::Result<OwnedFd> {
    // Other people's keystrokes can be read from many devices.
    let hidden: Vec<_> = paths(&policy.hidden).chain([Path::new("/dev")]).collect();
    // A link among these gets a rule of its own, which opens nothing.
    let opened =
        paths(&policy.readable).filter(|path| !hidden.iter().any(|it| it.starts_with(path)));
    let readable = all_but(&hidden).into_iter().chain(opened.map(Path::to_owned));
    let read =
        readable.filter_map(|path| locate(&path).ok()).map(|it| (it, AccessFs::from_read(ABI::V3)));

    let devices = DEVICES.into_iter().chain(["ptmx", "pts/ptmx", "shm"]);
    let devices = devices.filter_map(|name| locate(&Path::new("/dev").join(name)).ok());
    let own = paths(&policy.writable).chain([policy.scratch.as_path(), terminal]);
    let own = own.map(|path| locate(path).map_err(about(path))).collect::<io::Result<Vec<_>>>()?;
    let write = devices.chain(own).map(|it| (it, everything()));
    build(Ruleset::default().scope(Scope::Signal), read.chain(write))
}

/// What keeps a command that runs outside from stepin's `private` files. It blocks.
pub(crate) fn for_outside(private: &[Bytes]) -> io::Result<Restrictions> {
    if landlock_version() < FILES_SINCE {
        let why = "only the Landlock of Linux 6.2 can keep it out of stepin's home";
        return Err(io::Error::new(io::ErrorKind::Unsupported, why));
    }
    let open = all_but(&paths(private).collect::<Vec<_>>()).into_iter();
    let rules = open.filter_map(|path| locate(&path).ok()).map(|it| (it, everything()));
    let landlock = Some(build(Ok(Ruleset::default()), rules)?.into());
    Ok(Restrictions { landlock, ..Restrictions::default() })
}

fn everything() -> BitFlags<AccessFs> {
    AccessFs::from_all(ABI::V3) & !(AccessFs::MakeChar | AccessFs::MakeBlock)
}

fn build(
    ruleset: Result<Ruleset, RulesetError>,
    rules: impl Iterator<Item = (OwnedFd, BitFlags<AccessFs>)>,
) -> io::Result<OwnedFd> {
    let rules = rules.chain([(locate(Path::new("/"))?, AccessFs::ReadDir.into())]);
    let rules = rules.map(|(place, rights)| Ok::<_, RulesetError>(PathBeneath::new(place, rights)));
    let built =
        (|| ruleset?.handle_access(AccessFs::from_all(ABI::V3))?.create()?.add_rules(rules))();
    let descriptor: Option<OwnedFd> = built.map_err(io::Error::other)?.into();
    descriptor.ok_or_else(|| io::Error::other("Landlock is not enabled"))
}

/// The largest subtrees that hold nothing hidden.
fn all_but(hidden: &[&Path]) -> Vec<PathBuf> {
    let (mut found, mut left) = (Vec::new(), vec![PathBuf::from("/")]);
    while let Some(directory) = left.pop() {
        let below: Vec<_> =
            hidden.iter().filter_map(|it| it.strip_prefix(&directory).ok()).collect();
        // These are known by name, since a directory such as `/home` may not be listable.
        let next: BTreeSet<_> = below.iter().filter_map(|secret| secret.iter().next()).collect();
        let holders = next.iter().filter(|name| !below.contains(&Path::new(name)));
        left.extend(holders.map(|name| directory.join(name)).filter(|it| !it.is_symlink()));
        for entry in directory.read_dir().into_iter().flatten().flatten() {
            // A link has the rules of its target. A disk's device holds every file.
            let is_direct =
                entry.file_type().is_ok_and(|it| !it.is_symlink() && !it.is_block_device());
            found.extend((is_direct && !next.contains(&*entry.file_name())).then(|| entry.path()));
        }
    }
    found
}
