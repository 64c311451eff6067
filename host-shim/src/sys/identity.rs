//! Who is at the other end of a socket, as the kernel tells it.
//!
//! Every worker inherits a *mark*: a hard `RLIMIT_LOCKS` below its world's threshold. Linux does
//! not enforce that limit, it survives `fork`, `exec` and `setsid`, and only root can raise it.

use std::io;
use std::os::fd::{AsFd, AsRawFd};

use nix::errno::Errno;
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::socket::{UnixAddr, bind, getpeername, getsockopt, sockopt};
use nix::unistd::geteuid;
use procfs::process::{LimitValue, Process};

use super::proc;

/// The threshold of a world that was made outside any worker.
const OUTERMOST: u64 = 1 << 40;
const FOR_A_WORKER: &str = "stepin-worker-";

/// The line between a world's people and its agents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark(u64);

/// Who made a connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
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
    /// Why it may be a person's all the same, unless it plainly bears a worker's mark.
    pub doubt: Option<Doubt>,
}

/// Why a process cannot be told from a worker's. In words, it gives the cause and the cure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    /// Its limit is below the threshold, but is not the one that workers are given.
    #[error(
        "the caller's hard limit on file locks is {limit}, and this world takes any below \
         {threshold} for a worker's; raise it (`locks` in limits.conf, or LimitLOCKS in systemd) \
         and log in again, or use a new STEPIN_HOME"
    )]
    LimitLowered {
        /// The lowest limit among the process and its ancestors.
        limit: u64,
        /// The world's threshold.
        threshold: u64,
    },
    /// The kernel gives no pid for it.
    #[error(
        "the caller is outside the daemon's process namespace; run the command where the daemon \
         runs, or send the daemon SIGTERM and let the next command start one here"
    )]
    OtherNamespace,
    /// `/proc` is missing, or numbers processes otherwise.
    #[error(
        "the daemon has no /proc of its own process namespace; mount one, as \
         `unshare --mount-proc` does, and start the daemon again"
    )]
    NoProc,
    /// It is hidden, or has ended.
    #[error(
        "the caller has ended, or /proc does not show it to the daemon; under hidepid, run the \
         command with the daemon's group and privileges"
    )]
    Unreadable,
}

impl Mark {
    /// The mark of the world with this threshold.
    pub fn new(threshold: u64) -> Self {
        // No limit is below 0, so every worker would pass for a person.
        Self(threshold.max(1))
    }

    /// The mark for a world made by this process, which will count as a person's there.
    pub fn for_new_world() -> Self {
        Self::new(own_limit().min(OUTERMOST))
    }

    /// The limit below which a process is not a person's.
    pub fn threshold(self) -> u64 {
        self.0
    }

    /// Whether this process bears the mark.
    pub fn is_borne(self) -> bool {
        own_limit() < self.0
    }

    /// If this process bears the mark, why it may be a person's all the same.
    pub fn own_doubt(self) -> Option<Doubt> {
        self.doubt_of(&[own_limit()])
    }

    /// Says who made this connection. When in doubt, it is not a person.
    pub fn identify(self, connection: &impl AsFd) -> Origin {
        let doubted = |doubt| Origin::NotPerson(Lineage { pids: Vec::new(), doubt: Some(doubt) });
        let Ok(peer) = getsockopt(connection, sockopt::PeerCredentials) else {
            return doubted(Doubt::Unreadable);
        };
        if peer.uid() != own_uid() {
            return Origin::OtherUser;
        } else if peer.pid() == 0 {
            return doubted(Doubt::OtherNamespace);
        } else if !*proc::IS_OURS {
            return doubted(Doubt::NoProc);
        }
        // The pid of a caller that has ended may be another's by now.
        match trace(peer.pid()).filter(|_| !has_ended(connection)) {
            None => doubted(Doubt::Unreadable),
            Some((_, limits)) if limits.iter().all(|limit| *limit >= self.0) => {
                match connected_for(connection) {
                    Ok(None) => Origin::Person,
                    Ok(Some(pid)) => Origin::NotPerson(Lineage { pids: vec![pid], doubt: None }),
                    Err(_) => doubted(Doubt::Unreadable),
                }
            }
            Some((pids, limits)) => {
                Origin::NotPerson(Lineage { pids, doubt: self.doubt_of(&limits) })
            }
        }
    }

    /// Fails, with the cause and the cure, on a system where no process can be marked.
    pub fn check_settable() -> io::Result<()> {
        let set_again = |(soft, hard)| setrlimit(Resource::RLIMIT_LOCKS, soft, hard);
        getrlimit(Resource::RLIMIT_LOCKS).and_then(set_again).map_err(|errno| {
            io::Error::other(format!(
                "this system refuses to set RLIMIT_LOCKS ({}), by which a worker is told from a \
                 person; run stepin outside gVisor, or whichever sandbox forbids that",
                errno.desc()
            ))
        })
    }

    /// Marks this process. It is safe between `fork` and `exec`.
    pub(crate) fn take(self) -> io::Result<()> {
        let limit = own_limit().min(self.0 - 1);
        Ok(setrlimit(Resource::RLIMIT_LOCKS, limit, limit)?)
    }

    fn doubt_of(self, limits: &[u64]) -> Option<Doubt> {
        let (limit, threshold) = (*limits.iter().min()?, self.0);
        // Under the lowest threshold, a limit of 0 is as likely an administrator's as the mark.
        let is_marked = threshold > 1 && limits.contains(&(threshold - 1));
        (limit < threshold && !is_marked).then_some(Doubt::LimitLowered { limit, threshold })
    }
}

/// The [`Lineage::pids`] of a process that can be read, and its and its ancestors' limits.
fn trace(mut pid: i32) -> Option<(Vec<u32>, Vec<u64>)> {
    let (mut pids, mut limits) = (Vec::new(), Vec::new());
    while let Ok(stat) = proc::stat(pid) {
        // An ancestor may end while it is read.
        limits.extend(limit_of(pid));
        limits.first()?;
        pids.extend([pid as u32, stat.session as u32]);
        pid = stat.ppid;
    }
    (!pids.is_empty()).then_some((pids, limits))
}

/// Says, in a socket's own address, that it will be connected for the worker whose program is
/// `pid`.
///
/// A host connects on its worker's behalf, and one that runs within an embedder bears no mark.
pub(crate) fn label_for_worker(socket: impl AsFd, pid: u32) -> io::Result<()> {
    let name = format!("{FOR_A_WORKER}{pid}-{}", uuid::Uuid::new_v4().simple());
    Ok(bind(socket.as_fd().as_raw_fd(), &UnixAddr::new_abstract(name.as_bytes())?)?)
}

/// Reads what [`label_for_worker`] wrote.
fn connected_for(connection: &impl AsFd) -> io::Result<Option<u32>> {
    let address: UnixAddr = getpeername(connection.as_fd().as_raw_fd())?;
    let name = address.as_abstract().and_then(|name| str::from_utf8(name).ok());
    Ok(name.and_then(|name| name.strip_prefix(FOR_A_WORKER)?.split('-').next()?.parse().ok()))
}

/// Whether this process bears the mark of any world, as far as it can tell with no daemon to ask.
pub fn is_in_a_worker() -> bool {
    // Each world within a worker lowers the limit by one. One far below is an administrator's.
    (OUTERMOST - 1024..OUTERMOST).contains(&own_limit())
}

/// The process that made a connection, or that listens for it. It is 0 for one outside this
/// process namespace.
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
