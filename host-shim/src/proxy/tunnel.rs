//! Moves bytes both ways between two connections.

use std::io;

use rustix::pipe::{PipeFlags, SpliceFlags, fcntl_setpipe_size, pipe_with, splice};
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};

/// A read that fills this much begins a flood, which is worth a pipe and its two descriptors.
const BUFFER: usize = 16 * 1024;
const PIPE: usize = 1 << 20;

/// Dropping it before both ends are done resets them, so that neither takes a cut for an end.
pub(super) struct Tunnel {
    client: TcpStream,
    server: TcpStream,
    is_whole: bool,
}

impl Tunnel {
    pub fn new(client: TcpStream, server: TcpStream) -> Self {
        Self { client, server, is_whole: false }
    }

    /// Sends `first` to the server, and then whatever either sends, but no more than `limit` of the
    /// client's.
    pub async fn run(mut self, first: &[u8], limit: Option<u64>) {
        let _ = (self.client.set_nodelay(true), self.server.set_nodelay(true));
        let ((from_client, to_client), (from_server, mut to_server)) =
            (self.client.split(), self.server.split());
        let up = async {
            to_server.write_all(first).await?;
            match limit {
                Some(limit) => {
                    tokio::io::copy(&mut from_client.take(limit), &mut to_server).await.map(drop)
                }
                None => pump(from_client, to_server).await,
            }
        };
        // A server may answer and close before it has read everything, and that answer must arrive.
        let up = async {
            up.await.or_else(|error| if is_hang_up(&error) { Ok(()) } else { Err(error) })
        };
        self.is_whole = tokio::try_join!(up, pump(from_server, to_client)).is_ok();
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        for stream in [&self.client, &self.server].into_iter().filter(|_| !self.is_whole) {
            let _ = stream.set_zero_linger();
        }
    }
}

fn is_hang_up(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::NotConnected)
}

async fn pump(mut from: ReadHalf<'_>, mut to: WriteHalf<'_>) -> io::Result<()> {
    let mut buffer = Vec::with_capacity(BUFFER);
    while from.read_buf(&mut buffer).await? > 0 {
        to.write_all(&buffer).await?;
        if buffer.len() == BUFFER
            && let Ok((out, into)) = pipe_with(PipeFlags::CLOEXEC)
        {
            let _ = fcntl_setpipe_size(&into, PIPE);
            let (source, sink, flags) = (from.as_ref(), to.as_ref(), SpliceFlags::NONBLOCK);
            let fill = || Ok(splice(source, None, &into, None, PIPE, flags)?);
            while let mut left @ 1.. = source.async_io(Interest::READABLE, fill).await? {
                while left > 0 {
                    let drain = || Ok(splice(&out, None, sink, None, left, flags)?);
                    left -= sink.async_io(Interest::WRITABLE, drain).await?;
                }
            }
            break;
        }
        buffer.clear();
    }
    to.shutdown().await
}
