//! The calls by which a process gives up rights for good. `confine` decides which rights.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use nix::errno::Errno;
use nix::libc;
use nix::sys::prctl;
use seccompiler::BpfProgram;

/// Rules that are made ahead, since nothing may be allocated between `fork` and `exec`.
pub(crate) struct Restrictions {
    pub landlock: OwnedFd,
    pub seccomp: BpfProgram,
}

impl Restrictions {
    /// Confines this process. It is safe between `fork` and `exec`.
    pub(super) fn enforce(&self) -> io::Result<()> {
        prctl::set_no_new_privs()?;
        // SAFETY: the call takes an open descriptor and no pointer.
        Errno::result(unsafe {
            libc::syscall(libc::SYS_landlock_restrict_self, self.landlock.as_raw_fd(), 0)
        })?;
        seccompiler::apply_filter(&self.seccomp).map_err(|error| match error {
            seccompiler::Error::Prctl(error) | seccompiler::Error::Seccomp(error) => error,
            _ => Errno::EINVAL.into(),
        })
    }
}

/// The version of this kernel's Landlock interface, or 0 without Landlock.
pub(crate) fn landlock_version() -> u32 {
    const VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call reads no memory and only returns a number.
    let abi = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, VERSION) };
    abi.try_into().unwrap_or(0)
}
