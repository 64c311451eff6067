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
        let mut writable = resolve(&confinement.writable)?;
        let mut hidden = resolve(&confinement.hidden)?;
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
        forbid_limiting_others()
    }
}

/// Refuses `prlimit` on another process, by seccomp. Landlock lets that through, and a CPU limit of
/// zero kills as surely as a signal.
fn forbid_limiting_others() -> io::Result<()> {
    use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
    const IS_64_BIT: u32 = 0x8000_0000;
    const IS_X32: u32 = 0x4000_0000;
    const NATIVE: u32 = libc::SYS_prlimit64 as u32;
    /// The call's number in a 32-bit program.
    const NARROW: u32 = match () {
        () if cfg!(target_arch = "x86_64") => 340,
        () if cfg!(target_arch = "aarch64") => 369,
        () => NATIVE,
    };
    // Offsets in `seccomp_data`.
    let (number, arch, limit) = (0, 4, 32);
    let pid = if cfg!(target_endian = "big") { 20 } else { 16 };
    let op = |code: u32, k, jt, jf| libc::sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| op(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let skip_if = |value, equal, other| op(BPF_JMP | BPF_JEQ, value, equal, other);
    let mut filter = [
        load(arch),
        op(BPF_JMP | BPF_JSET, IS_64_BIT, 2, 0),
        load(number),
        skip_if(NARROW, 3, 10),
        load(number),
        op(BPF_ALU | BPF_AND, !IS_X32, 0, 0),
        skip_if(NATIVE, 0, 7),
        // Its own limits are its to set, and anyone's to read.
        load(pid),
        skip_if(0, 5, 0),
        load(limit),
        skip_if(0, 0, 2),
        load(limit + 4),
        skip_if(0, 1, 0),
        op(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0, 0),
        op(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
    ];
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // SAFETY: the kernel copies the program, which outlives the call.
    Errno::result(unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, 0, &raw const program)
    })?;
    Ok(())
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
        if hidden.iter().any(|secret| secret.starts_with(&path)) {
            all_but(hidden, &path, found);
        } else {
            found.push(path);
        }
    }
}
