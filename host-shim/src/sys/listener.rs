//! A listening socket that knows its own file, which anyone may remove or replace under it.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net;
use std::path::Path;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::net::{UnixListener, UnixStream};

use super::aside::aside;
use super::socket;

/// A file's device and inode. A socket's are not reused while it is open.
type FileId = (u64, u64);

/// Takes connections at a path.
#[derive(Debug)]
pub struct Listener {
    socket: UnixListener,
    file: Option<FileId>,
}

impl Listener {
    /// Listens at `path`, in place of any socket that was left there. It blocks.
    pub fn bind(path: &Path) -> io::Result<Self> {
        Self::new(socket::bind(path)?, file_id(path))
    }

    /// Takes over a socket that was bound by someone else, at whatever file.
    pub(crate) fn inherit(socket: net::UnixListener) -> io::Result<Self> {
        Self::new(socket, None)
    }

    fn new(socket: net::UnixListener, file: Option<FileId>) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self { socket: UnixListener::from_std(socket)?, file })
    }

    /// The next connection.
    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<UnixStream>> {
        self.socket.poll_accept(cx).map_ok(|(stream, _)| stream)
    }

    /// Whether `path` still leads to this socket. It blocks.
    pub fn is_at(&self, path: &Path) -> bool {
        self.file.is_some() && self.file == file_id(path)
    }

    /// Listens at `path` anew, if nobody does. It fails if another may be listening there.
    pub async fn mend(&mut self, path: &Path) -> io::Result<()> {
        let (path, file) = (path.to_owned(), self.file);
        let bind = move || {
            if file.is_some() && file == file_id(&path) {
                return Ok(None);
            }
            match socket::connect_within(&path, Duration::from_millis(1)) {
                Err(error) if socket::nobody_listens(&error) => {
                    Ok(Some((socket::bind(&path)?, file_id(&path))))
                }
                Err(error) => Err(error),
                Ok(_) => Err(io::ErrorKind::AddrInUse.into()),
            }
        };
        if let Some((socket, file)) = aside(bind).await?? {
            *self = Self::new(socket, file)?;
        }
        Ok(())
    }
}

fn file_id(path: &Path) -> Option<FileId> {
    fs::metadata(path).ok().map(|file| (file.dev(), file.ino()))
}
