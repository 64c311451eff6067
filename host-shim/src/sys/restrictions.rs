//! The calls by which a new process gives up rights for good. `confine` decides which rights.
//!
//! All that they need is made ahead, since nothing may be allocated between `fork` and `exec`.

use std::io::{self, IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;

use nix::errno::Errno;
use nix::libc;
use nix::sys::prctl;
use nix::sys::wait::waitpid;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};
use seccompiler::BpfProgram;

use super::keeper::{Keeper, NAMESPACES};
use super::process::to_pid;

/// What root keeps: enough to work on files of any owner, as in a container.
const KEPT: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE)
    // Without it, root can make no user namespace of its own.
    .union(CapabilitySet::SETFCAP);

/// What one process is to give up, besides its other capabilities.
#[derive(Default)]
pub(crate) struct Restrictions {
    pub namespaces: Option<Arc<Keeper>>,
    pub landlock: Option<Arc<OwnedFd>>,
    /// With the socket over which the filter's listener is sent.
    pub seccomp: Option<(Arc<BpfProgram>, UnixStream)>,
}

impl Restrictions {
    /// It is safe between `fork` and `exec`.
    pub(super) fn enforce(&self) -> io::Result<()> {
        prctl::set_no_new_privs()?;
        let permitted = capabilities(None)?.permitted & KEPT;
        let inheritable = CapabilitySet::empty();
        set_capabilities(None, CapabilitySets { effective: permitted, permitted, inheritable })?;
        if let Some(rules) = &self.landlock {
            // SAFETY: the call takes an open descriptor and no pointer.
            Errno::result(unsafe {
                libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0)
            })?;
        }
        let Some((filter, supervisor)) = &self.seccomp else { return Ok(()) };
        let listener = apply_filter(filter)?;
        let (mut space, rights) =
            ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [listener.as_fd()]);
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&rights));
        rustix::net::sendmsg(
            supervisor,
            &[IoSlice::new(b"\0")],
            &mut control,
            SendFlags::NOSIGNAL,
        )?;
        Ok(())
    }
}

/// Filters this thread's calls, and gives the listener for those that are handed over.
pub(crate) fn apply_filter(filter: &BpfProgram) -> io::Result<OwnedFd> {
    let program =
        libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
    let apply = |flags: libc::c_ulong| {
        // Without this flag, some kernels slow every filtered process down against Spectre.
        let flags =
            flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // SAFETY: the kernel copies the filter, and returns a descriptor that nothing else owns.
        unsafe {
            let listener = libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const program,
            );
            Errno::result(listener).map(|listener| OwnedFd::from_raw_fd(listener as RawFd))
        }
    };
    // Before Linux 5.19 a signal can interrupt a call that is already being made for its caller.
    match apply(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV) {
        Err(Errno::EINVAL) => Ok(apply(0)?),
        listener => Ok(listener?),
    }
}

/// Learns the pid of a process that was started in a keeper's namespaces.
pub(super) struct Entrant(UnixStream);

impl Entrant {
    /// Makes `command` start there. It must come before all else that the command is to do first.
    ///
    /// A process can put only its children in another process namespace. So the forked one makes a
    /// sibling, which goes on to the program, and ends.
    pub fn prepare(command: &mut Command, keeper: Arc<Keeper>) -> io::Result<Self> {
        let (hear, tell) = UnixStream::pair()?;
        hear.set_nonblocking(true)?;
        let enter = move || {
            // Until its `exec` it has the host's memory and descriptors, within the worker's sight.
            prctl::set_dumpable(false)?;
            // SAFETY: these calls take no pointers, and this `clone` is a `fork`.
            unsafe {
                Errno::result(libc::setns(keeper.as_fd().as_raw_fd(), NAMESPACES))?;
                let flags = (libc::CLONE_PARENT | libc::SIGCHLD) as usize;
                match Errno::result(libc::syscall(
                    libc::SYS_clone,
                    flags,
                    0usize,
                    0usize,
                    0usize,
                    0usize,
                ))? {
                    0 => Ok(()),
                    pid => {
                        libc::_exit((&tell).write_all(&(pid as u32).to_ne_bytes()).is_err().into())
                    }
                }
            }
        };
        // SAFETY: the closure makes only async-signal-safe calls, and allocates nothing.
        unsafe { command.pre_exec(enter) };
        Ok(Self(hear))
    }

    /// The program's pid, given how the start of the forked process went.
    pub fn pid(mut self, forked: io::Result<u32>) -> io::Result<u32> {
        let mut pid = [0; 4];
        let pid = self.0.read_exact(&mut pid).map(|()| u32::from_ne_bytes(pid));
        if let Ok(ended) = forked.as_ref().or(pid.as_ref()) {
            let _ = waitpid(to_pid(*ended), None);
        }
        forked.and(pid)
    }
}

/// The version of this kernel's Landlock interface, or 0 without Landlock.
pub(crate) fn landlock_version() -> u32 {
    const VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call reads no memory and only returns a number.
    let abi = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, VERSION) };
    abi.try_into().unwrap_or(0)
}
