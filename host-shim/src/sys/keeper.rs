//! The first process of a worker's namespaces. It adopts their orphans, and does the host's work
//! in there.
//!
//! It is a thread in all but name. Linux puts no thread in another user or process namespace, a
//! fork of a threaded program may not allocate, and an embedder has no program of ours to run. So
//! it shares the host's memory and descriptors, and borrows the identity of a real thread, which
//! does nothing but wait for it. The worker has none of its capabilities, and so cannot trace it.

use std::ffi::{c_int, c_void};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, ptr};

use nix::libc;
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::{getegid, geteuid};

use super::process::Watch;

/// The namespaces that it begins.
pub(super) const NAMESPACES: c_int = libc::CLONE_NEWUSER
    | libc::CLONE_NEWNS
    | libc::CLONE_NEWPID
    | libc::CLONE_NEWNET
    | libc::CLONE_NEWIPC
    | libc::CLONE_NEWCGROUP;

/// Only the pages that are used take memory.
const STACK: usize = 1 << 20;

type Job = Box<dyn FnOnce() + Send>;

/// Dropping it kills every process in its namespaces.
pub(crate) struct Keeper {
    pid: u32,
    process: OwnedFd,
    jobs: mpsc::Sender<Job>,
}

struct Birth {
    /// Its pid as the host sees it, which the kernel writes before it runs.
    pid: AtomicI32,
    host: Watch,
    tell: mpsc::Sender<io::Result<u32>>,
    jobs: mpsc::Receiver<Job>,
}

impl Keeper {
    /// It blocks.
    pub fn start() -> io::Result<Self> {
        let ((jobs, inbox), (tell, told)) = (mpsc::channel(), mpsc::channel());
        let host = Watch::new(std::process::id())?;
        let birth = Birth { pid: AtomicI32::new(0), host, tell, jobs: inbox };
        std::thread::Builder::new().spawn(move || lend_this_thread(&birth))?;
        let pid = told.recv().map_err(io::Error::other)??;
        map_users(pid)?;
        Ok(Self { pid, process: Watch::new(pid)?.into(), jobs })
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Does `work` in its namespaces, with every capability there. It blocks. The work can start no
    /// thread, and must not leave this one's stack.
    pub fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let (tell, told) = mpsc::channel();
        let _ = self.jobs.send(Box::new(move || drop(tell.send(work()))));
        told.recv().map_err(|_| io::Error::other("the worker's namespaces have ended"))?
    }
}

impl AsFd for Keeper {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.process.as_fd()
    }
}

fn lend_this_thread(birth: &Birth) {
    // The host's signal handlers must never run in the keeper.
    let _ = SigSet::all().thread_block();
    let mut stack = Vec::<u128>::with_capacity(STACK / size_of::<u128>());
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end.cast();
    // With no signal for its end, no ordinary wait for children sees it.
    let flags = NAMESPACES | libc::CLONE_VM | libc::CLONE_FILES | libc::CLONE_PARENT_SETTID;
    // SAFETY: the stack and `birth` outlive the keeper, since this thread waits for its end. It
    // does so in one bare system call that no signal interrupts, so meanwhile only the keeper uses
    // this thread's local storage, and `birth`.
    unsafe {
        let argument = ptr::from_ref(birth).cast_mut().cast();
        match libc::clone(keep, top, flags, argument, birth.pid.as_ptr()) {
            -1 => drop(birth.tell.send(Err(io::Error::last_os_error()))),
            pid => _ = libc::syscall(libc::SYS_wait4, pid, 0usize, libc::__WALL, 0usize),
        }
    }
}

extern "C" fn keep(birth: *mut c_void) -> c_int {
    // SAFETY: `lend_this_thread` passed a `Birth`. The keeper has signal actions of its own, and
    // this one has the kernel reap its orphans.
    let birth = unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_IGN);
        &*birth.cast::<Birth>()
    };
    let bound = prctl::set_pdeathsig(Signal::SIGKILL);
    let pid = bound.map(|()| birth.pid.load(Ordering::Relaxed) as u32);
    if !birth.host.wait(Duration::ZERO) && birth.tell.send(pid.map_err(Into::into)).is_ok() {
        birth.jobs.iter().for_each(|job| drop(catch_unwind(AssertUnwindSafe(job))));
    }
    0
}

/// Gives each user its own number in the new namespace. Only root may do that for others.
fn map_users(pid: u32) -> io::Result<()> {
    let write = |file: &str, text: &str| fs::write(format!("/proc/{pid}/{file}"), text);
    let map_all = |file: &str| {
        let range = |line: &str| {
            let mut numbers = line.split_whitespace();
            let (first, count) = (numbers.next()?, numbers.nth(1)?);
            Some(format!("{first} {first} {count}\n"))
        };
        let own = fs::read_to_string(format!("/proc/self/{file}"))?;
        write(file, &own.lines().filter_map(range).collect::<String>())
    };
    let (user, group) = (geteuid(), getegid());
    if !user.is_root() || map_all("gid_map").is_err() {
        write("setgroups", "deny")?;
        write("gid_map", &format!("{group} {group} 1"))?;
    }
    if !user.is_root() || map_all("uid_map").is_err() {
        write("uid_map", &format!("{user} {user} 1"))?;
    }
    Ok(())
}
