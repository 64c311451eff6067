//! A viewer's connection to a host.
//!
//! The viewer hands over two descriptors, for keys and for output, and the host reads and writes
//! them itself, so no third process is on the path of a keystroke. The connection then carries only
//! the viewer's [`ViewerState`], each time that it changes, and its [`ViewerAsk`]s.

use std::io;
use std::os::fd::BorrowedFd;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tokio::io::BufReader;
use tokio::net::unix::OwnedWriteHalf;
use tokio::sync::{Mutex, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::frame::{self, MAX_FRAME};
use crate::host::{Keys, Notice};
use crate::protocol::{Bytes, Exit, Hello, Size, Welcome};
use crate::sys::socket;

/// How a viewer attaches.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ViewerOptions {
    /// Whether its keys may reach the program.
    pub writer: bool,
    /// Whether a terminal is at the other end, which will answer the program's queries.
    pub terminal: bool,
    /// Its size, if it knows one.
    pub size: Option<Size>,
    /// The control character that detaches it.
    pub detach_key: Option<u8>,
}

/// What a viewer's client needs to know.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ViewerState {
    /// The PTY's size, while this viewer is the writer who decides it.
    pub owns_size: Option<Size>,
    /// Set while keys wait for a span, to the count of spans that this viewer has had.
    pub wants_span: Option<u64>,
    /// Whether keys have a span, and wait because the program has stopped reading.
    #[serde(default)]
    pub unread: bool,
    /// Whether the worker is frozen.
    pub frozen: bool,
    /// What to write to the terminal afterwards, to undo the modes that the program has set.
    pub undo: String,
    /// Whether some keys never reached the program.
    pub keys_lost: bool,
    /// Whether some output was left out, because the viewer had stopped reading.
    #[serde(default)]
    pub output_lost: bool,
    /// Whether the host let go because the client was stopped, or its shell had the terminal.
    #[serde(default)]
    pub suspended: bool,
    /// Why the host has let go of the descriptors, once it has.
    pub end: Option<ViewerEnd>,
}

/// Why viewing ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ViewerEnd {
    /// The viewer left.
    Detached,
    /// The program ended, and all its output was written.
    Exited(Exit),
}

/// What a viewer's client can ask.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ViewerAsk {
    /// Shows a line over the bottom row, or takes it away.
    Notice(Option<String>),
    /// Tells the host that the viewer's window has this size now.
    Resized(Size),
    /// Hands over keys that the client read while the host did not answer. Since version 2.
    Keys(Bytes),
    /// Leaves.
    Detach,
}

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
        mut options: ViewerOptions,
        keys: BorrowedFd<'_>,
        output: BorrowedFd<'_>,
    ) -> io::Result<Self> {
        // A host of version 1 does not survive a size that no terminal has.
        options.size = options.size.map(Size::clamped);
        let mut stream = socket::connect(socket).await?;
        // A host that refuses may have closed by now, and its reason matters more than these.
        let _ = frame::write(&mut stream, &Hello::Viewer(options)).await;
        let _ = socket::send_descriptors(&stream, [keys, output]).await;
        let number = match frame::read(&mut stream, MAX_FRAME).await.map_err(io::Error::other)? {
            Welcome::Viewing(number) => number,
            Welcome::Refused(why) => {
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, why));
            }
            _ => return Err(io::Error::other("the host did not take the viewer")),
        };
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

/// What a client needs to do a host's work at a terminal, while that host does not answer.
pub struct StandIn(Keys);

impl StandIn {
    /// For a viewer with this detach key.
    pub fn new(detach_key: Option<u8>) -> Self {
        Self(Keys::new(detach_key))
    }

    /// Whether `keys`, after all before them, hold the detach key in any of its forms.
    pub fn detaches(&mut self, keys: &[u8]) -> bool {
        self.0.detaches(keys)
    }

    /// What draws a notice over the bottom row, as a host would.
    pub fn notice(text: &str, window: Size) -> String {
        Notice::new(text).draw(window.cols).unwrap_or_default()
    }
}
