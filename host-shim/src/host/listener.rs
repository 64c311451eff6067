//! Where connections to a host come from: its socket, and a runtime in the same process.

use std::future::poll_fn;
use std::io;
use std::os::unix::net;
use std::path::Path;
use std::task::Poll;

use tokio::io::DuplexStream;
use tokio::net::UnixStream;
use tokio::sync::mpsc;

use crate::sys::listener::Listener;

pub(super) struct HostListener {
    socket: Listener,
    /// Links from a runtime in this same process.
    links: Option<mpsc::UnboundedReceiver<DuplexStream>>,
}

/// A new connection.
pub(super) enum Arrival {
    /// Its caller has yet to be identified.
    Socket(UnixStream),
    /// From a runtime in this process, which needs no hello.
    InProcess(DuplexStream),
}

impl HostListener {
    pub fn new(
        listener: net::UnixListener,
        links: Option<mpsc::UnboundedReceiver<DuplexStream>>,
    ) -> io::Result<Self> {
        Ok(Self { socket: Listener::inherit(listener)?, links })
    }

    /// Sees to it that somebody listens at `path`.
    pub async fn mend(&mut self, path: &Path) -> io::Result<()> {
        match self.socket.mend(path).await {
            // That may well be this host: it does not know the file of a socket that it inherited.
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => Ok(()),
            mended => mended,
        }
    }

    pub fn next(&mut self) -> impl Future<Output = io::Result<Arrival>> {
        poll_fn(|cx| match self.links.as_mut().map(|links| links.poll_recv(cx)) {
            Some(Poll::Ready(Some(link))) => Poll::Ready(Ok(Arrival::InProcess(link))),
            _ => self.socket.poll_accept(cx).map_ok(Arrival::Socket),
        })
    }
}
