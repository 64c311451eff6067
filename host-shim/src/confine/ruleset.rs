//! Turns a confinement into Landlock's rules.
//!
//! Landlock can only allow, so "all but the home" is spelled as a rule for each sibling of the home
//! and of its ancestors.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
};

use super::filter;
use super::protections::Protections;
use crate::protocol::{Bytes, Confinement};
use crate::sys::restrictions::Restrictions;

/// Devices that ordinary programs write to.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/urandom"];
/// Other people's keystrokes can be read there.
const TERMINALS: &str = "/dev/pts";

/// The rules for a worker whose own terminal is `terminal`. It blocks.
pub(crate) fn restrictions(confinement: &Confinement, terminal: &Path) -> io::Result<Restrictions> {
    if !Protections::of_this_kernel().files {
        return Err(io::Error::other("confinement needs Landlock from Linux 6.2 or later"));
    }
    let mut writable = real_paths(&confinement.writable)?;
    let mut hidden = real_paths(&confinement.hidden)?;
    for (given, open) in confinement.writable.iter().zip(&writable) {
        check_writable(given.as_path(), open, &hidden)?;
    }
    writable.extend(DEVICES.iter().map(PathBuf::from).chain([terminal.to_owned()]));
    hidden.push(TERMINALS.into());
    let mut readable = Vec::new();
    all_but(&hidden, Path::new("/"), &mut readable);

    // Later versions only add rights over sockets and devices, which stay as they are.
    let all = AccessFs::from_all(ABI::V3);
    let make_device = AccessFs::MakeChar | AccessFs::MakeBlock;
    let build = || {
        landlock::Ruleset::default()
            .handle_access(all)?
            .scope(Scope::Signal)?
            .create()?
            .add_rules(path_beneath_rules(["/"], BitFlags::from(AccessFs::ReadDir)))?
            .add_rules(path_beneath_rules(&readable, AccessFs::from_read(ABI::V3)))?
            .add_rules(path_beneath_rules(&writable, all & !make_device))
    };
    let descriptor: Option<OwnedFd> = build().map_err(io::Error::other)?.into();
    let landlock = descriptor.ok_or_else(|| io::Error::other("Landlock is not enabled"))?;
    Ok(Restrictions { landlock, seccomp: filter::compile().map_err(io::Error::other)? })
}

fn real_paths(paths: &[Bytes]) -> io::Result<Vec<PathBuf>> {
    let real = |path: &Path| {
        let named = |error: io::Error| io::Error::other(format!("{}: {error}", path.display()));
        path.canonicalize().map_err(named)
    };
    paths.iter().map(|path| real(path.as_path())).collect()
}

/// Refuses a path that has been moved by a link, or that overlaps what is hidden.
fn check_writable(given: &Path, real: &Path, hidden: &[PathBuf]) -> io::Result<()> {
    let overlaps = |secret: &&PathBuf| secret.starts_with(real) || real.starts_with(secret);
    let why = match hidden.iter().find(overlaps) {
        _ if given != real => format!("it has become a link to {}", real.display()),
        Some(secret) => format!("that would expose stepin's own files in {}", secret.display()),
        None => return Ok(()),
    };
    Err(io::Error::other(format!("a confined worker cannot be given {}: {why}", given.display())))
}

/// Gathers the largest subtrees of `directory` that hold nothing hidden.
fn all_but(hidden: &[PathBuf], directory: &Path, found: &mut Vec<PathBuf>) {
    for entry in directory.read_dir().into_iter().flatten().flatten() {
        let path = entry.path();
        // A rule on a link would cover its target, which may hold what is hidden. A disk's device
        // holds every file.
        let indirect = |kind: std::fs::FileType| {
            kind.is_symlink() || std::os::unix::fs::FileTypeExt::is_block_device(&kind)
        };
        if hidden.contains(&path) || entry.file_type().map_or(true, indirect) {
            continue;
        }
        if hidden.iter().any(|secret| secret.starts_with(&path)) {
            all_but(hidden, &path, found);
        } else {
            found.push(path);
        }
    }
}
