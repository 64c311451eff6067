//! A non-blocking descriptor that wakes its task only for what that is waiting on.
//!
//! A terminal or a socket reports room each time that its other end reads. Watching for that all
//! the time would wake a process once more for every message, so a port does only once a write has
//! been refused.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use parking_lot::Mutex;
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};

/// A write this short is an echo or a key. Any flood is then over, so room is no longer watched.
const TRICKLE: usize = 256;

pub(crate) struct Port<T: AsRawFd = File> {
    file: AsyncFd<T>,
    room: Mutex<Option<AsyncFd<OwnedFd>>>,
}

impl<T: AsRawFd + AsFd + From<OwnedFd>> Port<T>
where
    for<'a> &'a T: Read + Write,
{
    pub fn new(descriptor: OwnedFd) -> io::Result<Self> {
        let file = watch(T::from(descriptor), Interest::READABLE)?;
        fcntl(file.get_ref(), FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok(Self { file, room: Mutex::default() })
    }

    pub fn poll_read(&self, cx: &mut Context<'_>, into: &mut [u8]) -> Poll<io::Result<usize>> {
        self.poll_read_if(cx, into, || true)
    }

    /// [`Self::poll_read`], which fails unless `may_read` just before each read.
    pub fn poll_read_if(
        &self,
        cx: &mut Context<'_>,
        into: &mut [u8],
        mut may_read: impl FnMut() -> bool,
    ) -> Poll<io::Result<usize>> {
        loop {
            let mut ready = ready!(self.file.poll_read_ready(cx))?;
            if !may_read() {
                return Poll::Ready(Err(io::ErrorKind::PermissionDenied.into()));
            } else if let Ok(result) = ready.try_io(|_| self.read_now(into)) {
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
                        *room =
                            Some(watch(self.as_fd().try_clone_to_owned()?, Interest::WRITABLE)?);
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

impl<T: AsRawFd> AsFd for Port<T> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

/// A connected socket that wakes its task as seldom as a `Port`. One clone can read while another
/// writes.
#[derive(Clone)]
pub struct SharedStream(Arc<Port<UnixStream>>);

impl SharedStream {
    /// Takes over `stream`.
    pub fn new(stream: tokio::net::UnixStream) -> io::Result<Self> {
        Ok(Self(Arc::new(Port::new(stream.into_std()?.into())?)))
    }
}

impl AsyncRead for SharedStream {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        loop {
            let mut ready = ready!(self.0.file.poll_read_ready(cx))?;
            if let Ok(length) = ready.try_io(|_| self.0.read_now(into.initialize_unfilled())) {
                into.advance(length?);
                // A short read has emptied a socket, so there is no need to be told so.
                if into.remaining() > 0 {
                    ready.clear_ready();
                }
                return Poll::Ready(Ok(()));
            }
        }
    }
}

impl AsyncWrite for SharedStream {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.0.poll_write(cx, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        // The message is whole, so room is of no more interest.
        *self.0.room.lock() = None;
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(self.0.file.get_ref().shutdown(Shutdown::Write))
    }
}

pub(super) fn watch<T: AsRawFd>(file: T, interest: Interest) -> io::Result<AsyncFd<T>> {
    // SAFETY: the file owns its descriptor, and is never replaced while it is registered.
    Ok(unsafe { AsyncFd::register_with_interest(file, interest) }?)
}
