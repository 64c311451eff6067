//! The client's end of a viewer's connection.

use std::io;
use std::os::fd::BorrowedFd;
use std::path::Path;

use tokio::io::BufReader;
use tokio::net::UnixStream;
use tokio::net::unix::OwnedWriteHalf;
use tokio::sync::{Mutex, watch};
use tokio_util::task::AbortOnDropHandle;

use super::frame::{self, MAX_FRAME, MAX_MESSAGE};
use super::hello::{Hello, Welcome};
use super::picture::Picture;
use super::viewing::{ViewerAsk, ViewerOptions, ViewerState, Visit};
use crate::sys::size::Size;
use crate::sys::socket;

/// The client's end of a viewer's connection. Dropping it detaches.
#[derive(Debug)]
pub struct Viewer {
    number: u64,
    asks: Mutex<OwnedWriteHalf>,
    state: watch::Receiver<ViewerState>,
    _reader: AbortOnDropHandle<()>,
}

impl Viewer {
    /// Attaches to the host at `socket`. The host makes both descriptors non-blocking, so they
    /// should share their open file with nothing else. Each is a terminal, a pipe or a socket.
    pub async fn attach(
        socket: &Path,
        options: ViewerOptions,
        keys: BorrowedFd<'_>,
        output: BorrowedFd<'_>,
    ) -> io::Result<Self> {
        Self::visit(socket, (options, None), keys, output).await
    }

    /// The same, with what a [`Visit`] adds. That takes a host of version 2.
    pub async fn visit(
        socket: &Path,
        (mut options, visit): (ViewerOptions, Option<Visit>),
        keys: BorrowedFd<'_>,
        output: BorrowedFd<'_>,
    ) -> io::Result<Self> {
        // A host of version 1 does not survive a size that no terminal has.
        options.size = options.size.map(Size::clamped);
        let hello = match visit {
            Some(visit) => Hello::Visitor(options, visit),
            None => Hello::Viewer(options),
        };
        let mut stream = socket::connect(socket).await?;
        // A host that refuses may have closed by now, and its reason matters more than these.
        let _ = frame::write(&mut stream, &hello).await;
        let _ = socket::send_descriptors(&stream, [keys, output]).await;
        let number = welcomed(&mut stream).await?;
        let (states, asks) = stream.into_split();
        let (publish, state) = watch::channel(ViewerState::default());
        let reader = tokio::spawn(async move {
            let mut states = BufReader::new(states);
            while let Ok(state) = frame::read(&mut states, MAX_FRAME).await {
                publish.send_replace(state);
            }
        });
        Ok(Self { number, asks: Mutex::new(asks), state, _reader: AbortOnDropHandle::new(reader) })
    }

    /// The number by which a span is opened for this viewer.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Follows the viewer's state. The channel closes when the host lets go or dies.
    pub fn state(&self) -> watch::Receiver<ViewerState> {
        self.state.clone()
    }

    /// Asks something of the host. If that has died, [`Self::state`] says so.
    pub async fn ask(&self, mut ask: ViewerAsk) {
        if let ViewerAsk::Resized(size) = &mut ask {
            *size = size.clamped();
        }
        let _ = frame::write(&mut *self.asks.lock().await, &ask).await;
    }
}

/// Looks at a worker's screen. That resizes nothing, and the program cannot tell.
#[derive(Debug)]
pub struct Watcher(BufReader<UnixStream>);

impl Watcher {
    /// Connects to the host at `socket`, which must be of version 2.
    pub async fn connect(socket: &Path) -> io::Result<Self> {
        let mut stream = socket::connect(socket).await?;
        let _ = frame::write(&mut stream, &Hello::Watcher).await;
        welcomed(&mut stream).await?;
        Ok(Self(BufReader::new(stream)))
    }

    /// The screen: at once the first time, and later as soon as it may have changed. Cancelling
    /// this spoils the connection.
    pub async fn next(&mut self) -> io::Result<Picture> {
        frame::write(self.0.get_mut(), &()).await?;
        frame::read(&mut self.0, MAX_MESSAGE).await.map_err(io::Error::other)
    }
}

async fn welcomed(stream: &mut UnixStream) -> io::Result<u64> {
    match frame::read(stream, MAX_FRAME).await.map_err(io::Error::other)? {
        Welcome::Viewing(number) => Ok(number),
        Welcome::Refused(why) => Err(io::Error::new(io::ErrorKind::PermissionDenied, why)),
        _ => Err(io::Error::other("the host did not take the viewer")),
    }
}

/// Asks the host at `socket` for its version of the protocol. The answer also shows that it runs.
pub async fn host_version(socket: &Path) -> io::Result<u32> {
    let mut stream = socket::connect(socket).await?;
    let _ = frame::write(&mut stream, &Hello::Version).await;
    match frame::read(&mut stream, MAX_FRAME).await.map_err(io::Error::other)? {
        Welcome::Version(version) => Ok(version),
        Welcome::Refused(why) if why.starts_with("frame-invalid") => Ok(1),
        Welcome::Refused(why) => Err(io::Error::new(io::ErrorKind::PermissionDenied, why)),
        _ => Err(io::Error::other("the host did not give its version")),
    }
}
