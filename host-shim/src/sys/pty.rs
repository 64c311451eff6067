//! A pseudoterminal, and descriptors that the host's one task polls.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::task::{Context, Poll, ready};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::pty::{grantpt, posix_openpt, ptsname_r, unlockpt};
use nix::sys::termios::{InputFlags, LocalFlags, SetArg, tcgetattr, tcsetattr};
use nix::unistd::tcgetpgrp;
use tokio::io::unix::AsyncFd;

use super::{process, tty};
use crate::protocol::Size;

/// A non-blocking descriptor.
pub(crate) struct Port(AsyncFd<File>);

impl Port {
    pub fn new(descriptor: OwnedFd) -> io::Result<Self> {
        fcntl(&descriptor, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        // SAFETY: the file owns its descriptor, and is never replaced while it is registered.
        Ok(Self(unsafe { AsyncFd::register(File::from(descriptor)) }?))
    }

    pub fn poll_read(&self, cx: &mut Context<'_>, into: &mut [u8]) -> Poll<io::Result<usize>> {
        loop {
            if let Ok(result) = ready!(self.0.poll_read_ready(cx))?.try_io(|_| self.read_now(into))
            {
                return Poll::Ready(result);
            }
        }
    }

    pub fn poll_write(&self, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        loop {
            if let Ok(result) =
                ready!(self.0.poll_write_ready(cx))?.try_io(|_| self.write_now(bytes))
            {
                return Poll::Ready(result);
            }
        }
    }

    /// Asks the kernel, whatever the reactor last heard.
    pub fn read_now(&self, into: &mut [u8]) -> io::Result<usize> {
        self.0.get_ref().read(into)
    }

    /// Asks the kernel, whatever the reactor last heard.
    pub fn write_now(&self, bytes: &[u8]) -> io::Result<usize> {
        self.0.get_ref().write(bytes)
    }
}

pub(crate) struct Pty {
    pub master: Port,
    pub path: PathBuf,
    /// Held open, since the master may otherwise report EIO before the last output.
    slave: File,
}

impl Pty {
    pub fn open(size: Size) -> io::Result<Self> {
        let master = posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC)?;
        grantpt(&master)?;
        unlockpt(&master)?;
        let path = PathBuf::from(ptsname_r(&master)?);
        let mut options = File::options();
        let slave = options.read(true).write(true).custom_flags(nix::libc::O_NOCTTY).open(&path)?;
        // Without this, a backspace in canonical mode erases one byte of a character.
        let mut modes = tcgetattr(&slave)?;
        modes.input_flags |= InputFlags::IUTF8;
        tcsetattr(&slave, SetArg::TCSANOW, &modes)?;
        tty::set_size(&master, size)?;
        Ok(Self { master: Port::new(master.into())?, path, slave })
    }

    /// Makes this the terminal of `command`.
    pub fn connect(&self, command: &mut Command) -> io::Result<()> {
        command.stdin(self.slave.try_clone()?).stdout(self.slave.try_clone()?);
        process::take_terminal(command.stderr(self.slave.try_clone()?));
        Ok(())
    }

    pub fn size(&self) -> io::Result<Size> {
        tty::size(self.master.0.as_fd())
    }

    pub fn resize(&self, size: Size) -> io::Result<()> {
        tty::set_size(self.master.0.as_fd(), size)
    }

    /// Whether the kernel gathers input into lines.
    pub fn is_canonical(&self) -> bool {
        tcgetattr(&self.master.0).is_ok_and(|modes| modes.local_flags.contains(LocalFlags::ICANON))
    }

    /// The process group that input goes to.
    pub fn foreground(&self) -> Option<i32> {
        Some(tcgetpgrp(&self.master.0).ok()?.as_raw())
    }
}
