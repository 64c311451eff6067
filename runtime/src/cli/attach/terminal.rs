//! The person's terminal, or the pipes that stand in for one.

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::thread::{self, JoinHandle};

use nix::libc::O_NOCTTY;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::termios::{SetArg, Termios, cfmakeraw, tcgetattr, tcsetattr};
use nix::unistd::ttyname;
use stepin::Size;
use stepin_host::sys::tty;

/// How long a terminal that has stopped reading may hold up the leaving, in milliseconds.
const LEAVING_PATIENCE: u16 = 1000;
const END_OF_FILE: u8 = 0x04;
const SAVE_TITLE: &str = "\x1b[22;0t";
const RESTORE_TITLE: &str = "\x1b[23;0t";

/// The size of the terminal that this command runs in, if it has one that is sized.
pub fn window_size() -> Option<Size> {
    let size = tty::size(io::stdout()).or_else(|_| tty::size(io::stdin())).ok()?;
    (size.rows > 0 && size.cols > 0).then(|| size.clamped())
}

pub enum Terminal {
    Real(Raw),
    Piped { keys: PipeReader, output: PipeWriter, printer: JoinHandle<Option<u8>> },
}

/// A terminal in raw mode, until this is dropped.
pub struct Raw {
    /// Opened anew: the host makes it non-blocking, which the shell must not be left with.
    file: File,
    before: Termios,
}

impl Terminal {
    /// With `passes_end`, the end of piped keys is typed to the program too.
    pub fn take(reads_keys: bool, passes_end: bool) -> io::Result<Self> {
        if io::stdin().is_terminal() && io::stdout().is_terminal() {
            let open =
                |path| File::options().read(true).write(true).custom_flags(O_NOCTTY).open(path);
            // After `su` the device is another user's, and only its alias can be opened.
            let file = open(ttyname(io::stdin()).unwrap_or_default())
                .or_else(|_| open("/dev/tty".into()))?;
            let before = tcgetattr(&file)?;
            (&file).write_all(SAVE_TITLE.as_bytes())?;
            let mut raw = before.clone();
            cfmakeraw(&mut raw);
            tcsetattr(&file, SetArg::TCSANOW, &raw)?;
            return Ok(Self::Real(Raw { file, before }));
        }
        let (keys, mut typist) = io::pipe()?;
        let (mut shown, output) = io::pipe()?;
        if reads_keys {
            thread::spawn(move || {
                // A terminal has no end but this key, which only ends a file at the start of a
                // line.
                if let Some(last) = pump(&mut io::stdin(), &mut typist).filter(|_| passes_end) {
                    let _ = typist.write_all(&[END_OF_FILE; 2][usize::from(last == b'\n')..]);
                }
            });
        }
        let printer = thread::spawn(move || pump(&mut shown, &mut io::stdout()));
        Ok(Self::Piped { keys, output, printer })
    }

    pub fn is_real(&self) -> bool {
        matches!(self, Self::Real(_))
    }

    pub fn keys(&self) -> BorrowedFd<'_> {
        match self {
            Self::Real(raw) => raw.file.as_fd(),
            Self::Piped { keys, .. } => keys.as_fd(),
        }
    }

    pub fn output(&self) -> BorrowedFd<'_> {
        match self {
            Self::Real(raw) => raw.file.as_fd(),
            Self::Piped { output, .. } => output.as_fd(),
        }
    }

    /// Undoes the program's modes, or lets the last of its output through the pipe.
    pub fn give_back(self, undo: &str, mid_screen: bool) {
        match self {
            Self::Real(mut raw) => {
                let farewell =
                    [undo, RESTORE_TITLE, if mid_screen { "\r\n\x1b[J" } else { "" }].concat();
                let mut rest = farewell.as_bytes();
                while !rest.is_empty()
                    && poll(
                        &mut [PollFd::new(raw.file.as_fd(), PollFlags::POLLOUT)],
                        LEAVING_PATIENCE,
                    ) == Ok(1)
                    && let Ok(written) = raw.file.write(rest)
                {
                    rest = &rest[written..];
                }
            }
            Self::Piped { output, printer, .. } => {
                drop(output);
                if !mid_screen {
                    let _ = printer.join();
                }
                if io::stdout().is_terminal() {
                    pump(&mut undo.as_bytes(), &mut io::stdout());
                }
            }
        }
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        let _ = tcsetattr(&self.file, SetArg::TCSANOW, &self.before);
    }
}

/// Passes bytes on as they come, and gives the last.
fn pump(from: &mut impl Read, to: &mut impl Write) -> Option<u8> {
    let (mut buffer, mut last) = (vec![0; 64 * 1024], None);
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        to.write_all(&buffer[..length]).and_then(|()| to.flush()).ok()?;
        last = Some(buffer[length - 1]);
    }
    last
}
