//! A non-blocking descriptor that the host's one task polls.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::task::{Context, Poll, ready};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use parking_lot::Mutex;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

/// A write this short is an echo or a key, so any flood is over.
const TRICKLE: usize = 256;

pub(crate) struct Port {
    file: AsyncFd<File>,
    /// Watches for room, only since a write has been refused. A terminal reports room each time
    /// that it is read, which would wake the host twice more for every key.
    room: Mutex<Option<AsyncFd<File>>>,
}

impl Port {
    pub fn new(descriptor: OwnedFd) -> io::Result<Self> {
        fcntl(&descriptor, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok(Self { file: watch(descriptor.into(), Interest::READABLE)?, room: Mutex::default() })
    }

    pub fn poll_read(&self, cx: &mut Context<'_>, into: &mut [u8]) -> Poll<io::Result<usize>> {
        loop {
            if let Ok(result) =
                ready!(self.file.poll_read_ready(cx))?.try_io(|_| self.read_now(into))
            {
                return Poll::Ready(result);
            }
        }
    }

    pub fn poll_write(&self, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let mut room = self.room.lock();
        let result = loop {
            match &*room {
                Some(room) => {
                    match ready!(room.poll_write_ready(cx))?.try_io(|_| self.write_now(bytes)) {
                        Ok(result) => break result,
                        Err(_would_block) => {}
                    }
                }
                None => match self.write_now(bytes) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                        *room = Some(watch(self.file.get_ref().try_clone()?, Interest::WRITABLE)?);
                    }
                    result => break result,
                },
            }
        };
        room.take_if(|_| bytes.len() < TRICKLE);
        Poll::Ready(result)
    }

    /// Asks the kernel, whatever the reactor last heard.
    pub fn read_now(&self, into: &mut [u8]) -> io::Result<usize> {
        self.file.get_ref().read(into)
    }

    /// Asks the kernel, whatever the reactor last heard.
    pub fn write_now(&self, bytes: &[u8]) -> io::Result<usize> {
        self.file.get_ref().write(bytes)
    }
}

impl AsFd for Port {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

fn watch(file: File, interest: Interest) -> io::Result<AsyncFd<File>> {
    // SAFETY: the file owns its descriptor, and is never replaced while it is registered.
    Ok(unsafe { AsyncFd::register_with_interest(file, interest) }?)
}
