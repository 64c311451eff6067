//! What a new process inherits, and what a process sets for itself.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use std::time::Duration;

use nix::errno::Errno;
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::prctl;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::SigSet;
use nix::unistd::{ForkResult, Pid, dup2_stdin, fork, setsid};

/// Makes `command` start in a session of its own, with default signals and with no descriptor
/// but its standard three.
pub fn detach(command: &mut Command) {
    let prepare = || {
        setsid()?;
        // A signal that is blocked or ignored would stay so after `exec`.
        SigSet::empty().thread_set_mask()?;
        // SAFETY: these calls take no pointers. Descriptors are only flagged, so none is closed
        // under its owner.
        unsafe {
            for signal in 1..=libc::SIGRTMAX() {
                libc::signal(signal, libc::SIG_DFL);
            }
            let flags = libc::CLOSE_RANGE_CLOEXEC;
            Errno::result(libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, flags))?;
        }
        Ok(())
    };
    // SAFETY: the closure makes only async-signal-safe calls, and allocates nothing.
    unsafe { command.pre_exec(prepare) };
}

/// This process's file mode mask.
pub fn current_umask() -> Option<u32> {
    procfs::process::Process::myself().ok()?.status().ok()?.umask
}

/// This process's soft limit on open files.
pub fn open_files() -> Option<u64> {
    Some(getrlimit(Resource::RLIMIT_NOFILE).ok()?.0)
}

/// Sets the soft limit on open files to `wanted`, or as near as the hard limit allows.
pub fn set_open_files(wanted: u64) -> io::Result<()> {
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    if soft == wanted.min(hard) {
        return Ok(());
    }
    Ok(setrlimit(Resource::RLIMIT_NOFILE, wanted.min(hard), hard)?)
}

/// Names this process in `ps`, which would otherwise call one started from `/proc/self/exe` "exe".
pub fn set_name() {
    let _ = prctl::set_name(c"stepin");
}

/// Forks, so that the host is no child of its launcher, and adopts every orphan below it.
pub(crate) fn become_host() -> io::Result<()> {
    dup2_stdin(File::open("/dev/null")?)?;
    // SAFETY: `run_if_host` is documented to run before any other thread exists.
    if let ForkResult::Parent { .. } = unsafe { fork() }? {
        std::process::exit(0);
    }
    set_name();
    Ok(prctl::set_child_subreaper(true)?)
}

/// Makes the standard input of a detached `command` its controlling terminal.
pub(crate) fn take_terminal(command: &mut Command) {
    // SAFETY: the closure makes one system call, which takes no pointer.
    unsafe {
        command.pre_exec(|| Ok(Errno::result(libc::ioctl(0, libc::TIOCSCTTY, 0)).map(drop)?))
    };
}

/// The means to wait for one process to end, whatever becomes of its pid.
#[derive(Debug)]
pub struct Watch(OwnedFd);

impl Watch {
    /// Watches the process `pid`.
    pub fn new(pid: u32) -> io::Result<Self> {
        // SAFETY: the call takes no pointer, and returns a new descriptor that nothing else owns.
        Ok(Self(unsafe {
            OwnedFd::from_raw_fd(
                Errno::result(libc::syscall(libc::SYS_pidfd_open, pid, 0))? as RawFd
            )
        }))
    }

    /// Says whether it ended within `limit`.
    pub fn wait(&self, limit: Duration) -> bool {
        let limit = PollTimeout::try_from(limit).unwrap_or(PollTimeout::MAX);
        poll(&mut [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)], limit) == Ok(1)
    }
}

impl From<Watch> for OwnedFd {
    fn from(watch: Watch) -> Self {
        watch.0
    }
}

pub(crate) fn to_pid(pid: u32) -> Pid {
    Pid::from_raw(pid as i32)
}

/// Returns freed memory to the system. glibc would keep what lies below anything still in use.
pub fn return_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: the call takes no pointer, and touches no memory that is in use.
    unsafe {
        libc::malloc_trim(0);
    }
}
