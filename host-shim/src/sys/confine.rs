//! Confinement, by Landlock.
//!
//! Landlock can only allow, so "all but the home" is spelled as a rule for each sibling of the home
//! and of its ancestors.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use landlock::{
    ABI, Access, AccessFs, BitFlags, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
};
use nix::errno::Errno;
use nix::libc;
use nix::sys::prctl;
use serde::{Deserialize, Serialize};

use crate::protocol::{Bytes, Confinement};

/// Devices that ordinary programs write to.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/urandom"];
/// Other people's keystrokes can be read there.
const TERMINALS: &str = "/dev/pts";

/// What this kernel's Landlock can enforce.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Protections {
    /// The version of Landlock's interface, or 0 without Landlock.
    pub abi: u32,
    /// Hidden files cannot be read, and only listed paths written or truncated.
    pub files: bool,
    /// Processes outside the worker cannot be traced, nor their memory read.
    pub tracing: bool,
    /// Processes outside the worker cannot be signalled.
    pub signals: bool,
}

impl Protections {
    /// Asks the kernel.
    pub fn of_this_kernel() -> Self {
        const VERSION: libc::c_uint = 1;
        // SAFETY: with this flag the call reads no memory and only returns a number.
        let abi =
            unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, VERSION) };
        let abi = abi.try_into().unwrap_or(0);
        Self { abi, files: abi >= 3, tracing: abi >= 1, signals: abi >= 6 }
    }
}

/// Rules that the kernel has taken, ready for a new process to put on.
#[derive(Clone)]
pub(crate) struct Ruleset(Arc<OwnedFd>);

impl Ruleset {
    pub fn new(confinement: &Confinement, terminal: &Path) -> io::Result<Self> {
        if !Protections::of_this_kernel().files {
            return Err(io::Error::other("confinement needs Landlock from Linux 6.2 or later"));
        }
        let (mut writable, mut hidden) =
            (resolve(&confinement.writable)?, resolve(&confinement.hidden)?);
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
        Ok(Self(Arc::new(descriptor.ok_or_else(|| io::Error::other("Landlock is not enabled"))?)))
    }

    /// Confines this process. It is safe between `fork` and `exec`.
    pub fn enforce(&self) -> io::Result<()> {
        prctl::set_no_new_privs()?;
        // SAFETY: the call takes an open descriptor and no pointer.
        Errno::result(unsafe {
            libc::syscall(libc::SYS_landlock_restrict_self, self.0.as_raw_fd(), 0)
        })?;
        Ok(())
    }
}

fn resolve(paths: &[Bytes]) -> io::Result<Vec<PathBuf>> {
    let resolve = |path: &Path| {
        let named = |error: io::Error| io::Error::other(format!("{}: {error}", path.display()));
        path.canonicalize().map_err(named)
    };
    paths.iter().map(|path| resolve(path.as_path())).collect()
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
        match hidden.iter().any(|secret| secret.starts_with(&path)) {
            true => all_but(hidden, &path, found),
            false => found.push(path),
        }
    }
}
