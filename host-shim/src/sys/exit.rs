//! How a process ended, and the calls that learn it without reaping the process.

use nix::errno::Errno;
use nix::libc;
use serde::{Deserialize, Serialize};

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exit {
    /// It exited with this code.
    Code(u8),
    /// This signal ended it.
    Signal(u8),
}

impl Exit {
    /// The status as a shell reports it: the code, or 128 plus the signal.
    pub fn status(self) -> u8 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => signal.saturating_add(128),
        }
    }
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
