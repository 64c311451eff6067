//! The person's terminal, or the pipes that stand in for one.

use std::cell::Cell;
use std::fs::File;
use std::future::pending;
use std::io::{self, BufRead, BufReader, IsTerminal, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::mpsc;
use std::thread;

use nix::libc::{O_NOCTTY, O_NONBLOCK};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::termios::{FlushArg, SetArg, Termios, cfmakeraw, tcflush, tcgetattr, tcsetattr};
use nix::unistd::{getpgrp, tcgetpgrp, ttyname};
use stepin::Size;
use stepin_host::sys::tty;
use tokio::net::unix::pipe;

use crate::cli::input::is_at_a_terminal;

/// How long a terminal that has stopped reading may hold up a write, in milliseconds.
const WRITE_PATIENCE: u16 = 1000;
const END_OF_FILE: u8 = 0x04;
const SAVE_TITLE: &str = "\x1b[22;0t";
const RESTORE_TITLE: &str = "\x1b[23;0t";

/// The size of the terminal that this command runs in, if it has one that is sized.
pub fn window_size() -> Option<Size> {
    let size = tty::size(io::stdout()).or_else(|_| tty::size(io::stdin())).ok()?;
    (size.rows > 0 && size.cols > 0).then(|| size.clamped())
}

pub enum OwnTerminal {
    Real(Raw),
    Piped { keys: PipeReader, output: PipeWriter, printed: mpsc::Receiver<io::Result<()>> },
}

/// A terminal that is in raw mode while the person is attached, and never after this is dropped.
pub struct Raw {
    /// Opened anew, since the shell must not be left with one that is non-blocking.
    file: File,
    before: Termios,
    is_raw: Cell<bool>,
    /// A pipe that carries the keys, for an old host that must not read the terminal itself.
    relay: Option<(PipeReader, PipeWriter)>,
}

impl OwnTerminal {
    /// With `passes_end`, the end of piped keys is typed to the program too.
    pub fn take(reads_keys: bool, passes_end: bool) -> io::Result<Self> {
        if is_at_a_terminal() {
            let flags = O_NOCTTY | O_NONBLOCK;
            let open = |path| File::options().read(true).write(true).custom_flags(flags).open(path);
            // After `su` the device is another user's, and only its alias can be opened.
            let file = open(ttyname(io::stdin()).unwrap_or_default())
                .or_else(|_| open("/dev/tty".into()))?;
            let raw =
                Raw { before: tcgetattr(&file)?, file, is_raw: Cell::new(false), relay: None };
            raw.enter()?;
            return Ok(Self::Real(raw));
        }
        let (keys, mut typist) = io::pipe()?;
        let (mut shown, output) = io::pipe()?;
        if reads_keys {
            thread::spawn(move || {
                // A terminal has no end but this key, which only ends a file at the start of a
                // line.
                if let Some(last) =
                    pump(&mut io::stdin(), &mut typist).ok().flatten().filter(|_| passes_end)
                {
                    let _ = typist.write_all(&[END_OF_FILE; 2][usize::from(last == b'\n')..]);
                }
            });
        }
        let (tell, printed) = mpsc::channel();
        // The result is sent before the pipe closes, since the host lets go as soon as it does.
        thread::spawn(move || tell.send(pump(&mut shown, &mut io::stdout()).map(drop)));
        Ok(Self::Piped { keys, output, printed })
    }

    /// Unless the next host `may_read` a real terminal, this process does, which the kernel holds
    /// to job control.
    pub fn offer(&mut self, may_read: bool) -> io::Result<()> {
        if let Self::Real(raw) = self {
            raw.relay = (!may_read).then(io::pipe).transpose()?;
        }
        Ok(())
    }

    pub fn is_real(&self) -> bool {
        matches!(self, Self::Real(_))
    }

    pub fn keys(&self) -> BorrowedFd<'_> {
        match self {
            Self::Real(raw) => raw.keys(),
            Self::Piped { keys, .. } => keys.as_fd(),
        }
    }

    pub fn output(&self) -> BorrowedFd<'_> {
        match self {
            Self::Real(raw) => raw.file.as_fd(),
            Self::Piped { output, .. } => output.as_fd(),
        }
    }

    /// Undoes the program's modes, or lets the last of its output through the pipe. It fails if
    /// some of that could not be written.
    pub fn give_back(self, undo: &str, mid_screen: bool) -> io::Result<()> {
        match self {
            Self::Real(raw) => {
                raw.leave(undo, mid_screen);
                Ok(())
            }
            Self::Piped { output, printed, .. } => {
                drop(output);
                let printed =
                    if mid_screen { printed.try_recv().ok() } else { printed.recv().ok() };
                if io::stdout().is_terminal() {
                    let _ = pump(&mut undo.as_bytes(), &mut io::stdout());
                }
                printed.unwrap_or(Ok(()))
            }
        }
    }
}

impl Raw {
    /// What the host reads.
    pub fn keys(&self) -> BorrowedFd<'_> {
        self.relay.as_ref().map_or(self.file.as_fd(), |(keys, _)| keys.as_fd())
    }

    /// Copies keys into the relay until the terminal hangs up. With no relay, it never ends.
    pub async fn relay_keys(&self) {
        let Some((_, typist)) = &self.relay else { return pending().await };
        let relay = async {
            let mut from = pipe::Receiver::from_file_unchecked(self.file.try_clone()?)?;
            let mut to = pipe::Sender::from_owned_fd(typist.try_clone()?.into())?;
            tokio::io::copy(&mut from, &mut to).await
        };
        let _ = relay.await;
    }

    /// Writes these keys to the relay, if there is one. It does not wait for room.
    pub fn relay_now(&self, keys: &[u8]) -> Option<io::Result<()>> {
        self.relay.as_ref().map(|(_, typist)| (&*typist).write_all(keys))
    }

    /// Undoes the program's modes and the raw mode, unless that has been done.
    pub fn leave(&self, undo: &str, mid_screen: bool) {
        if self.is_raw.get() {
            self.write(&[undo, RESTORE_TITLE, if mid_screen { "\r\n\x1b[J" } else { "" }].concat());
            self.restore();
        }
    }

    /// Stands still until the terminal is this job's again, and drops what was typed meanwhile.
    pub fn await_return(&self) -> io::Result<()> {
        // In the background, this call has the kernel stop the job until it is brought forward.
        tcflush(&self.file, FlushArg::TCIFLUSH)?;
        if self.is_anothers() {
            return Err(io::Error::other("the terminal belongs to another job"));
        }
        Ok(())
    }

    pub fn enter(&self) -> io::Result<()> {
        let mut raw = self.before.clone();
        cfmakeraw(&mut raw);
        tcsetattr(&self.file, SetArg::TCSANOW, &raw)?;
        self.is_raw.set(true);
        self.write(SAVE_TITLE);
        Ok(())
    }

    /// Writes as much as the terminal takes without a long wait.
    pub fn write(&self, text: &str) {
        let mut rest = text.as_bytes();
        while !rest.is_empty()
            && poll(&mut [PollFd::new(self.file.as_fd(), PollFlags::POLLOUT)], WRITE_PATIENCE)
                == Ok(1)
            && let Ok(written) = (&self.file).write(rest)
        {
            rest = &rest[written..];
        }
    }

    fn restore(&self) {
        // A shell that has taken the terminal back has set it as it wants it.
        if self.is_raw.take() && !self.is_anothers() {
            let _ = tcsetattr(&self.file, SetArg::TCSANOW, &self.before);
        }
    }

    fn is_anothers(&self) -> bool {
        tcgetpgrp(&self.file).is_ok_and(|group| group != getpgrp())
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        self.restore();
    }
}

/// Passes bytes on as they come, and gives the last.
fn pump(from: &mut impl Read, to: &mut impl Write) -> io::Result<Option<u8>> {
    let (mut from, mut last) = (BufReader::with_capacity(64 * 1024, from), None);
    while let Ok(bytes @ &[.., end]) = from.fill_buf() {
        to.write_all(bytes).and_then(|()| to.flush())?;
        let length = bytes.len();
        from.consume(length);
        last = Some(end);
    }
    Ok(last)
}
