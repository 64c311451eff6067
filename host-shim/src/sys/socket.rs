//! Unix sockets at paths of any length, and descriptors passed over them.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::sys::socket::{
    AddressFamily, ControlMessage, ControlMessageOwned, MsgFlags, SockFlag, SockType, UnixAddr,
    recvmsg, sendmsg, socket,
};
use tokio::io::Interest;
use tokio::net::UnixStream;

pub use super::port::SharedStream;

/// The longest path that `sockaddr_un` holds.
const MAX_ADDRESS: usize = 107;

/// Listens at `path`, in place of any socket that was left there.
pub fn bind(path: &Path) -> io::Result<net::UnixListener> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => net::UnixListener::bind(&ShortPath::of(path)?.path),
    }
}

/// Connects to `path`.
pub async fn connect(path: &Path) -> io::Result<UnixStream> {
    UnixStream::connect(&ShortPath::of(path)?.path).await
}

/// [`connect`], for a program with no async runtime.
pub fn connect_blocking(path: &Path) -> io::Result<net::UnixStream> {
    net::UnixStream::connect(&ShortPath::of(path)?.path)
}

/// [`connect_blocking`], which gives up on a listener whose queue stays full.
pub fn connect_within(path: &Path, patience: Duration) -> io::Result<net::UnixStream> {
    let socket = socket(AddressFamily::Unix, SockType::Stream, SockFlag::SOCK_CLOEXEC, None)?;
    let stream = net::UnixStream::from(socket);
    let address = ShortPath::of(path)?;
    stream.set_write_timeout(Some(patience))?;
    nix::sys::socket::connect(stream.as_raw_fd(), &UnixAddr::new(&address.path)?)?;
    Ok(stream)
}

/// Whether an error of [`connect`] proves that nothing listens there.
pub fn nobody_listens(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused)
}

/// A path that fits a socket address: a long one goes through its open directory.
struct ShortPath {
    path: PathBuf,
    _directory: Option<File>,
}

impl ShortPath {
    fn of(path: &Path) -> io::Result<Self> {
        match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) if path.as_os_str().len() > MAX_ADDRESS => {
                let directory = File::open(parent)?;
                let path = Path::new("/proc/self/fd").join(directory.as_raw_fd().to_string());
                Ok(Self { path: path.join(name), _directory: Some(directory) })
            }
            _ => Ok(Self { path: path.to_owned(), _directory: None }),
        }
    }
}

pub(crate) async fn send_descriptors(
    over: &UnixStream,
    pair: [BorrowedFd<'_>; 2],
) -> io::Result<()> {
    let pair = pair.map(|descriptor| descriptor.as_raw_fd());
    let send = || {
        let rights = [ControlMessage::ScmRights(&pair)];
        sendmsg::<()>(
            over.as_raw_fd(),
            &[IoSlice::new(b"\0")],
            &rights,
            MsgFlags::MSG_NOSIGNAL,
            None,
        )?;
        Ok(())
    };
    over.async_io(Interest::WRITABLE, send).await
}

pub(crate) async fn receive_descriptors(over: &UnixStream) -> io::Result<[OwnedFd; 2]> {
    let received = over.async_io(Interest::READABLE, || take_descriptors(over)).await?;
    received.try_into().map_err(|_| io::Error::other("a viewer must pass two descriptors"))
}

/// Reads one byte, and the one or two descriptors that come with it.
pub(crate) fn take_descriptors(over: &impl AsRawFd) -> io::Result<Vec<OwnedFd>> {
    let mut byte = [0];
    let mut space = nix::cmsg_space!([RawFd; 2]);
    let mut data = [IoSliceMut::new(&mut byte)];
    let flags = MsgFlags::MSG_CMSG_CLOEXEC;
    let message = recvmsg::<()>(over.as_raw_fd(), &mut data, Some(&mut space), flags)?;
    let mut received = Vec::new();
    for control in message.cmsgs()? {
        if let ControlMessageOwned::ScmRights(raw) = control {
            // SAFETY: the kernel has just made these descriptors, and nothing else knows them.
            received.extend(raw.into_iter().map(|raw| unsafe { OwnedFd::from_raw_fd(raw) }));
        }
    }
    Ok(received)
}
