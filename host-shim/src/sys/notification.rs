//! System calls that a seccomp filter hands over, and the means to look into and answer them.

use std::fs::{self, File};
use std::io::{self, IoSliceMut};
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use nix::errno::Errno;
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use rustix::process::{PidfdGetfdFlags, pidfd_getfd};

use super::process::{Watch, to_pid};

/// Where the calls of all processes under one filter arrive.
pub(crate) struct Calls(Arc<OwnedFd>);

/// A call whose thread waits for an answer.
///
/// Its memory and its descriptors can change at any moment. So a call may be let through only for
/// what its registers say, and otherwise it must be made here.
pub(crate) struct Call {
    listener: Arc<OwnedFd>,
    id: u64,
    thread: u32,
    is_answered: bool,
    pub number: libc::c_long,
    pub arguments: [u64; 6],
}

/// How a call is answered, short of an error.
pub(crate) enum Answer {
    /// The kernel carries it out.
    Proceed,
    /// It returns 0.
    Done,
    /// It returns this descriptor, which is closed on `exec` if `flags` say so.
    Descriptor { file: OwnedFd, flags: i32 },
}

impl Calls {
    pub fn new(listener: OwnedFd) -> Self {
        const WAKE_ON_THIS_CPU: usize = 1;
        // SAFETY: the call takes no pointer. Linux before 6.6 refuses it, and is only slower.
        unsafe {
            libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, WAKE_ON_THIS_CPU)
        };
        Self(Arc::new(listener))
    }
}

/// It blocks, and ends with the last process under the filter.
impl Iterator for Calls {
    type Item = Call;

    fn next(&mut self) -> Option<Call> {
        loop {
            let mut ready = [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)];
            if poll(&mut ready, PollTimeout::NONE).is_ok()
                && ready[0].revents()?.contains(PollFlags::POLLHUP)
            {
                return None;
            }
            // SAFETY: a zeroed notification is valid, and is what the call demands.
            let mut notification: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // It fails if the caller has been interrupted meanwhile.
            if ready[0].any()?
                && control(&self.0, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notification).is_ok()
            {
                let libc::seccomp_notif { id, pid: thread, data, .. } = notification;
                let (listener, number, arguments) = (self.0.clone(), data.nr.into(), data.args);
                return Some(Call { listener, id, thread, is_answered: false, number, arguments });
            }
        }
    }
}

impl Call {
    /// An argument of the type `int`.
    pub fn int(&self, nth: usize) -> i32 {
        self.arguments[nth] as i32
    }

    /// An entry of the caller's directory in `/proc`.
    pub fn proc(&self, entry: impl std::fmt::Display) -> PathBuf {
        format!("/proc/{}/{entry}", self.thread).into()
    }

    /// Up to `length` bytes at the address that an argument gives.
    pub fn read(&self, nth: usize, length: usize) -> io::Result<Vec<u8>> {
        let (mut bytes, base) = (vec![0; length], self.arguments[nth] as usize);
        let (into, from) =
            (&mut [IoSliceMut::new(&mut bytes)], [RemoteIoVec { base, len: length }]);
        let length = process_vm_readv(to_pid(self.thread), into, &from)?;
        bytes.truncate(length);
        Ok(bytes)
    }

    /// Writes at the address that an argument gives.
    pub fn write(&self, nth: usize, bytes: &[u8]) -> io::Result<()> {
        let memory = File::options().write(true).open(self.proc("mem"))?;
        self.check_waiting()?;
        memory.write_all_at(bytes, self.arguments[nth])
    }

    /// The open file that an argument names.
    pub fn descriptor(&self, nth: usize) -> io::Result<OwnedFd> {
        let process = Watch::new(self.thread).or_else(|_| Watch::new(self.process()?))?;
        let file = pidfd_getfd(OwnedFd::from(process), self.int(nth), PidfdGetfdFlags::empty())?;
        self.check_waiting()?;
        Ok(file)
    }

    /// The inode number of the socket that an argument names.
    pub fn socket_inode(&self, nth: usize) -> io::Result<u32> {
        let link = fs::read_link(self.proc(format_args!("fd/{}", self.int(nth))))?;
        let number = link.to_str().and_then(|it| it.strip_prefix("socket:[")?.strip_suffix(']'));
        Ok(number.and_then(|it| it.parse().ok()).ok_or(Errno::ENOTSOCK)?)
    }

    /// The flags with which the file that an argument names is open.
    pub fn flags_of(&self, nth: usize) -> io::Result<i32> {
        let about = fs::read_to_string(self.proc(format_args!("fdinfo/{}", self.int(nth))))?;
        let flags = member(&about, "flags").and_then(|it| i32::from_str_radix(it, 8).ok());
        Ok(flags.ok_or(Errno::EBADF)?)
    }

    /// Gives the caller a descriptor, in place of `replacing` if that is given.
    pub fn give(&self, file: impl AsFd, flags: i32, replacing: Option<RawFd>) -> io::Result<RawFd> {
        let how = replacing.map_or(0, |_| libc::SECCOMP_ADDFD_FLAG_SETFD);
        self.add(file, flags, how, replacing.unwrap_or(0))
    }

    pub fn answer(mut self, answer: io::Result<Answer>) {
        self.is_answered = true;
        self.respond(answer);
    }

    fn respond(&self, answer: io::Result<Answer>) {
        let mut response = libc::seccomp_notif_resp { id: self.id, val: 0, error: 0, flags: 0 };
        let negated = |error: io::Error| -error.raw_os_error().unwrap_or(libc::EACCES);
        match answer {
            Ok(Answer::Done) => {}
            Ok(Answer::Proceed) => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as _,
            Ok(Answer::Descriptor { file, flags }) => {
                match self.add(file, flags, libc::SECCOMP_ADDFD_FLAG_SEND, 0) {
                    Ok(_) => return,
                    Err(error) => response.error = negated(error),
                }
            }
            Err(error) => response.error = negated(error),
        }
        // The caller may have been killed.
        let _ = control(&self.listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response);
    }

    fn add(&self, file: impl AsFd, flags: i32, how: libc::c_ulong, at: RawFd) -> io::Result<RawFd> {
        let mut addition = libc::seccomp_notif_addfd {
            id: self.id,
            flags: how as _,
            srcfd: file.as_fd().as_raw_fd() as _,
            newfd: at as _,
            newfd_flags: (flags & libc::O_CLOEXEC) as _,
        };
        control(&self.listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut addition)
    }

    /// While the caller waits, its pid is not another's.
    fn check_waiting(&self) -> io::Result<()> {
        control(&self.listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { self.id }).map(drop)
    }

    fn process(&self) -> io::Result<u32> {
        let status = fs::read_to_string(self.proc("status"))?;
        Ok(member(&status, "Tgid").and_then(|pid| pid.parse().ok()).ok_or(Errno::ESRCH)?)
    }
}

/// Its thread would otherwise wait for ever.
impl Drop for Call {
    fn drop(&mut self) {
        if !self.is_answered {
            self.respond(Err(Errno::EAGAIN.into()));
        }
    }
}

/// Whether [`Call::descriptor`] can work. Docker's own filter refuses it.
pub(crate) fn can_take_descriptors() -> io::Result<()> {
    let own = OwnedFd::from(Watch::new(std::process::id())?);
    pidfd_getfd(&own, own.as_raw_fd(), PidfdGetfdFlags::empty())?;
    Ok(())
}

/// The value in the line `name: value` of a file in `/proc`.
pub(crate) fn member<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
}

fn control<T>(listener: &OwnedFd, request: libc::Ioctl, argument: &mut T) -> io::Result<i32> {
    // SAFETY: each caller in this file passes the type that its request takes.
    Ok(Errno::result(unsafe {
        libc::ioctl(listener.as_raw_fd(), request, std::ptr::from_mut(argument))
    })?)
}
