//! A command in a real PTY, with the test as its terminal.

use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::libc;
use nix::pty::{grantpt, posix_openpt, ptsname_r, unlockpt};
use nix::sys::termios::{Termios, tcgetattr};
use rustix::termios::{Winsize, tcgetwinsize, tcsetwinsize};
use stepin::Size;
use stepin_host::sys::tty;

use super::job::{Transcript, status_of};
use super::until_shown;

pub struct Terminal {
    pub child: Child,
    master: File,
    shown: Transcript,
}

impl Terminal {
    /// Runs a command of [`super::World`]'s in a new terminal.
    pub fn run(command: Command, rows: u32, cols: u32) -> Self {
        Self::with_pixels(command, (rows as u16, cols as u16), (0, 0))
    }

    /// The same, in one that knows its height and width in pixels.
    #[expect(unsafe_code, reason = "std cannot give a child a controlling terminal")]
    pub fn with_pixels(mut command: Command, cells: (u16, u16), pixels: (u16, u16)) -> Self {
        let master = posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC).unwrap();
        grantpt(&master).and(unlockpt(&master)).unwrap();
        let ((ws_row, ws_col), (ws_ypixel, ws_xpixel)) = (cells, pixels);
        tcsetwinsize(&master, Winsize { ws_row, ws_col, ws_xpixel, ws_ypixel }).unwrap();
        let path = ptsname_r(&master).unwrap();
        let slave = || open_terminal(&path);
        command.stdin(slave()).stdout(slave()).stderr(slave());
        // SAFETY: the closure makes one system call, which takes no pointer.
        unsafe {
            command.pre_exec(|| Ok(Errno::result(libc::ioctl(0, libc::TIOCSCTTY, 0)).map(drop)?))
        };
        let master = File::from(OwnedFd::from(master));
        let shown = Transcript::of(master.try_clone().unwrap());
        Self { child: command.spawn().unwrap(), master, shown }
    }

    /// The height and width in pixels of the terminal at `path`.
    pub fn pixels_of(path: &str) -> (u16, u16) {
        let window = tcgetwinsize(open_terminal(path)).unwrap();
        (window.ws_ypixel, window.ws_xpixel)
    }

    pub fn press(&self, keys: impl AsRef<[u8]>) {
        (&self.master).write_all(keys.as_ref()).unwrap();
    }

    pub fn resize(&self, rows: u32, cols: u32) {
        tty::set_size(&self.master, Size::new(rows, cols)).unwrap();
    }

    /// Reads nothing until the result is dropped.
    pub fn stall(&self) -> impl Sized + '_ {
        self.shown.hold()
    }

    /// Reads as over a slow link from now on.
    pub fn read_slowly(&self) {
        self.shown.slow_down();
    }

    /// The settings that `stty` shows.
    pub fn settings(&self) -> Termios {
        tcgetattr(&self.master).unwrap()
    }

    /// The bytes written to it so far, but for the first `length`.
    pub fn written_after(&self, length: usize) -> Vec<u8> {
        self.shown.after(length)
    }

    /// Waits for `wanted` among the bytes written to it, and gives them all.
    #[track_caller]
    pub fn shows(&self, wanted: &str) -> String {
        until_shown(wanted, || self.shown.so_far())
    }

    /// Waits for the command to end with `status`, and gives all that was written to it.
    #[track_caller]
    pub fn exits(&mut self, status: i32) -> String {
        let ended = status_of(&mut self.child);
        let shown = self.shown.whole();
        assert_eq!(ended, status, "after {shown:?}");
        shown
    }

    /// Presses the default detach key, and waits for the command to end well.
    #[track_caller]
    pub fn detach(&mut self) -> String {
        self.press("\x1c");
        self.exits(0)
    }
}

pub fn open_terminal(path: impl AsRef<Path>) -> File {
    File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(path).unwrap()
}
