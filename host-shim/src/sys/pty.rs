//! A pseudoterminal.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::process::Command;

use nix::fcntl::OFlag;
use nix::pty::{grantpt, posix_openpt, ptsname_r, unlockpt};
use nix::sys::termios::{InputFlags, LocalFlags, SetArg, tcgetattr, tcsetattr};
use nix::unistd::tcgetpgrp;

use super::port::Port;
use super::size::{Pixels, Size};
use super::{process, tty};

pub(crate) struct Pty {
    pub master: Port,
    pub path: PathBuf,
    /// Held open, since the master may otherwise report EIO before the last output.
    slave: File,
}

impl Pty {
    pub fn open(size: Size, pixels: Option<Pixels>) -> io::Result<Self> {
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
        tty::set_window(&master, size, pixels)?;
        Ok(Self { master: Port::new(master.into())?, path, slave })
    }

    /// Makes this the terminal of `command`.
    pub fn connect(&self, command: &mut Command) -> io::Result<()> {
        command.stdin(self.slave.try_clone()?).stdout(self.slave.try_clone()?);
        process::take_terminal(command.stderr(self.slave.try_clone()?));
        Ok(())
    }

    pub fn size(&self) -> io::Result<Size> {
        tty::size(&self.master)
    }

    pub fn resize(&self, size: Size, pixels: Option<Pixels>) -> io::Result<()> {
        tty::set_window(&self.master, size, pixels)
    }

    /// Whether the kernel gathers input into lines.
    pub fn is_canonical(&self) -> bool {
        tcgetattr(&self.master).is_ok_and(|modes| modes.local_flags.contains(LocalFlags::ICANON))
    }

    /// The process group that input goes to.
    pub fn foreground(&self) -> Option<i32> {
        Some(tcgetpgrp(&self.master).ok()?.as_raw())
    }
}
