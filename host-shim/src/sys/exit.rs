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

/// Finds an end, and leaves it to be found again.
const ENDED: libc::c_int = libc::WEXITED | libc::WNOWAIT;

/// Finds a child that has ended, and leaves it unreaped. Fails if there is no child.
pub(super) fn peek_ended() -> Result<Option<u32>, Errno> {
    let (pid, _) = find(libc::P_ALL, 0, ENDED | libc::WNOHANG)?;
    Ok((pid != 0).then_some(pid))
}

/// Waits for the child `pid` to end, and leaves it unreaped. Calls `on_stop` each time it stops.
pub(super) fn await_ended(pid: u32, on_stop: impl Fn()) -> Result<Exit, Errno> {
    loop {
        match find(libc::P_PID, pid, ENDED | libc::WSTOPPED) {
            Err(Errno::EINTR) => {}
            Err(error) => return Err(error),
            Ok((_, Some(exit))) => return Ok(exit),
            Ok((_, None)) => {
                // This takes the stop away, and could not take an end.
                let _ = find(libc::P_PID, pid, libc::WSTOPPED | libc::WNOHANG);
                on_stop();
            }
        }
    }
}

/// Gives a child's pid, and its end unless it has only stopped.
fn find(kind: libc::idtype_t, id: u32, flags: libc::c_int) -> Result<(u32, Option<Exit>), Errno> {
    // SAFETY: a zeroed `siginfo_t` is valid, and `waitid` fills in the members read here. The
    // wrapper in `nix` fails on a real-time signal.
    let (pid, code, status) = unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        Errno::result(libc::waitid(kind, id, &raw mut info, flags))?;
        (info.si_pid() as u32, info.si_code, info.si_status() as u8)
    };
    let exit = match code {
        libc::CLD_EXITED => Some(Exit::Code(status)),
        libc::CLD_KILLED | libc::CLD_DUMPED => Some(Exit::Signal(status)),
        _ => None,
    };
    Ok((pid, exit))
}
