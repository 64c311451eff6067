//! Who is at the other end of a socket, as the kernel tells it.
//!
//! Every worker inherits a *mark*: a hard `RLIMIT_LOCKS` below its world's threshold. Linux does
//! not enforce that limit, it survives `fork`, `exec` and `setsid`, and only root can raise it.

use std::io;
use std::os::fd::AsFd;

use nix::errno::Errno;
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::socket::{getsockopt, sockopt};
use nix::unistd::geteuid;
use procfs::process::{LimitValue, Process};

use super::proc;

/// The threshold of a world that was made outside any worker.
const OUTERMOST: u64 = 1 << 40;

/// The line between a world's people and its agents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark(u64);

/// Who made a connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Caller {
    /// The same user, outside every worker.
    Person,
    /// The same user, but marked or in doubt. The lineage says which worker, if any still does.
    NotPerson(Lineage),
    /// Another user.
    OtherUser,
}

/// Where a process stands among the others.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lineage {
    /// The process and its ancestors, nearest first, each followed by its session's leader.
    pub pids: Vec<u32>,
}

impl Mark {
    /// The mark of the world with this threshold.
    pub fn new(threshold: u64) -> Self {
        Self(threshold)
    }

    /// The mark for a world made by this process, which will count as a person's there.
    pub fn for_new_world() -> Self {
        Self(own_limit().min(OUTERMOST))
    }

    /// The limit below which a process is not a person's.
    pub fn threshold(self) -> u64 {
        self.0
    }

    /// Whether this process bears the mark.
    pub fn is_borne(self) -> bool {
        own_limit() < self.0
    }

    /// Says who made this connection. When in doubt, it is not a person.
    pub fn identify(self, connection: &impl AsFd) -> Caller {
        let Ok(peer) = getsockopt(connection, sockopt::PeerCredentials) else {
            return Caller::NotPerson(Lineage::default());
        };
        if peer.uid() != own_uid() {
            return Caller::OtherUser;
        }
        let (lineage, marked) = self.trace(peer.pid());
        if lineage.pids.is_empty() || has_ended(connection) {
            // Its pid may be another's by now.
            Caller::NotPerson(Lineage::default())
        } else if marked {
            Caller::NotPerson(lineage)
        } else {
            Caller::Person
        }
    }

    /// Marks this process. It is safe between `fork` and `exec`.
    pub(crate) fn take(self) -> io::Result<()> {
        let limit = own_limit().min(self.0.saturating_sub(1));
        Ok(setrlimit(Resource::RLIMIT_LOCKS, limit, limit)?)
    }

    fn trace(self, mut pid: i32) -> (Lineage, bool) {
        let (mut lineage, mut marked) = (Lineage::default(), false);
        while let Some(stat) = proc::stat(pid) {
            // An ancestor may end while it is read. The caller itself must be readable.
            marked =
                marked || limit_of(pid).map_or(lineage.pids.is_empty(), |limit| limit < self.0);
            lineage.pids.extend([pid as u32, stat.session as u32]);
            pid = stat.ppid;
        }
        (lineage, marked)
    }
}

/// Whether this process bears the mark of any world, as far as it can tell with no daemon to ask.
pub fn is_in_a_worker() -> bool {
    // Each world within a worker lowers the limit by one. One far below is an administrator's.
    (OUTERMOST - 1024..OUTERMOST).contains(&own_limit())
}

/// The process that made a connection, or that listens for it.
pub fn peer_pid(connection: &impl AsFd) -> io::Result<u32> {
    Ok(getsockopt(connection, sockopt::PeerCredentials)?.pid() as u32)
}

/// Whether the other end of a connection is this user's.
pub fn is_own_user(connection: &impl AsFd) -> io::Result<bool> {
    Ok(getsockopt(connection, sockopt::PeerCredentials)?.uid() == own_uid())
}

fn own_limit() -> u64 {
    getrlimit(Resource::RLIMIT_LOCKS).map_or(0, |(_, hard)| hard)
}

fn limit_of(pid: i32) -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: no new limit is given, and `limit` is what the call writes to.
    if unsafe { libc::prlimit(pid, libc::RLIMIT_LOCKS, std::ptr::null(), &raw mut limit) } == 0 {
        return Some(limit.rlim_max);
    }
    // That call is refused for a process of another group, as after `newgrp`. This is slower.
    match Process::new(pid).ok()?.limits().ok()?.max_file_locks.hard_limit {
        LimitValue::Value(limit) => Some(limit),
        LimitValue::Unlimited => Some(u64::MAX),
    }
}

fn has_ended(connection: &impl AsFd) -> bool {
    match getsockopt(connection, sockopt::PeerPidfd) {
        Ok(peer) => {
            poll(&mut [PollFd::new(peer.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) != Ok(0)
        }
        // Linux before 6.5 cannot tell.
        Err(errno) => errno != Errno::ENOPROTOOPT,
    }
}

/// The user that this process acts as.
pub fn own_uid() -> u32 {
    geteuid().as_raw()
}
