//! What a new process inherits, and how its end is learned.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use nix::errno::Errno;
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::prctl;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::SigSet;
use nix::sys::stat::{Mode, umask};
use nix::unistd::{ForkResult, Pid, dup2_stdin, fork, setsid};

use super::identity::Mark;
use super::restrictions::Restrictions;
use crate::protocol::{Bytes, Exit, Program};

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

/// Leaves the launcher's family, and adopts every orphan below.
pub(crate) fn become_host() -> io::Result<()> {
    dup2_stdin(File::open("/dev/null")?)?;
    // SAFETY: `run_if_host` is documented to run before any other thread exists.
    if let ForkResult::Parent { .. } = unsafe { fork() }? {
        std::process::exit(0);
    }
    set_name();
    Ok(prctl::set_child_subreaper(true)?)
}

/// The command for one of a worker's processes: detached, marked and, if so ruled, confined.
pub(crate) fn worker_command(
    program: &Program,
    mark: Mark,
    restrictions: Option<Arc<Restrictions>>,
) -> io::Result<Command> {
    let (name, arguments) =
        program.argv.split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
    let mut command = Command::new(name.as_os_str());
    command.args(arguments.iter().map(Bytes::as_os_str));
    command.current_dir(program.directory.as_path()).env_clear();
    command.envs(program.environment.iter().map(|(k, v)| (k.as_os_str(), v.as_os_str())));
    detach(&mut command);
    let (mask, open_files) = (program.umask, program.open_files);
    let prepare = move || {
        mark.take()?;
        if let Some(mask) = mask {
            umask(Mode::from_bits_truncate(mask));
        }
        open_files.map_or(Ok(()), set_open_files)?;
        restrictions.as_deref().map_or(Ok(()), Restrictions::enforce)
    };
    // SAFETY: the closure makes only async-signal-safe calls, and allocates nothing.
    unsafe { command.pre_exec(prepare) };
    Ok(command)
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

pub(crate) fn to_pid(pid: u32) -> Pid {
    Pid::from_raw(pid as i32)
}

/// Finds a child that has ended, and leaves it unreaped. Fails if there is no child.
pub(super) fn peek_ended() -> Result<Option<u32>, Errno> {
    let (pid, _) = find_ended(libc::P_ALL, 0, libc::WNOHANG)?;
    Ok((pid != 0).then_some(pid))
}

/// Waits for the child `pid` to end, and leaves it unreaped.
pub(super) fn await_ended(pid: u32) -> Result<Exit, Errno> {
    loop {
        match find_ended(libc::P_PID, pid, 0) {
            Err(Errno::EINTR) => {}
            found => return found.map(|(_, exit)| exit),
        }
    }
}

fn find_ended(kind: libc::idtype_t, id: u32, flags: libc::c_int) -> Result<(u32, Exit), Errno> {
    let flags = flags | libc::WEXITED | libc::WNOWAIT;
    // SAFETY: a zeroed `siginfo_t` is valid, and `waitid` fills in the members read here. The
    // wrapper in `nix` fails on a real-time signal.
    let (pid, code, status) = unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        Errno::result(libc::waitid(kind, id, &raw mut info, flags))?;
        (info.si_pid() as u32, info.si_code, info.si_status() as u8)
    };
    Ok((pid, if code == libc::CLD_EXITED { Exit::Code(status) } else { Exit::Signal(status) }))
}

/// Returns freed memory to the system. glibc would keep what lies below anything still in use.
pub(crate) fn return_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: the call takes no pointer, and touches no memory that is in use.
    unsafe {
        libc::malloc_trim(0);
    }
}
