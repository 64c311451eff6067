//! Takes the worker's connections, a bounded number at once.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use rustix::net::SendFlags;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::entrance::Entrance;
use super::outbound::Outbound;
use super::refusal::ProxyRefusal;
use super::request::ProxyRequest;
use super::tunnel::Tunnel;
use super::upstream::Upstream;
use crate::protocol::Destination;

const MAX_CONNECTIONS: usize = 512;
/// How long a refused client may go on sending. Closing on unread input could lose it the answer.
const LINGER: Duration = Duration::from_secs(1);

pub(crate) struct Proxy {
    pub entrance: Arc<Entrance>,
    pub upstream: Upstream,
}

impl Proxy {
    /// Dropping it closes every connection.
    pub async fn serve(self, listener: TcpListener) {
        let proxy = Arc::new(self);
        accept(listener, |client, from, has_room| {
            let to = proxy.entrance.take(from).or((!proxy.entrance.is_shared).then_some(None))?;
            if !has_room && to.is_none() {
                let why = format!("this worker has {MAX_CONNECTIONS} connections open already");
                let response = ProxyRefusal::overloaded(why).response();
                let _ = rustix::net::send(&client, response.as_bytes(), SendFlags::NOSIGNAL);
            }
            Some(proxy.clone().carry(client, to))
        })
        .await;
    }

    /// With `direct`, the client thinks that it has reached that place itself.
    async fn carry(self: Arc<Self>, mut client: TcpStream, direct: Option<Destination>) {
        let is_direct = direct.is_some();
        let opened = async {
            let request = match direct {
                Some(destination) => ProxyRequest { destination, plain: None, early: Vec::new() },
                None => ProxyRequest::read(&mut client).await?,
            };
            let may_wait = !is_direct && !self.entrance.gate.is_open(&request.destination);
            tokio::select! {
                biased;
                outbound = Outbound::open(&request, &self.entrance.gate, &self.upstream) => Ok(Some((outbound?, request))),
                () = has_left(&client), if may_wait => Ok::<_, ProxyRefusal>(None),
            }
        };
        match opened.await {
            Ok(Some((
                Outbound { server, head, limit, closed },
                ProxyRequest { plain, mut early, .. },
            ))) => {
                if plain.is_none() && !is_direct {
                    let _ = client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await;
                }
                early.truncate(limit.and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX));
                let limit = limit.map(|limit| limit - early.len() as u64);
                let first = [head, early].concat();
                closed.run_until_cancelled(Tunnel::new(client, server).run(&first, limit)).await;
            }
            Ok(None) => {}
            Err(_) if is_direct => drop(client.set_zero_linger()),
            Err(refusal) => {
                let _ = client.write_all(refusal.response().as_bytes()).await;
                let _ = client.shutdown().await;
                let _ = timeout(LINGER, tokio::io::copy(&mut client, &mut tokio::io::sink())).await;
            }
        }
    }
}

/// Runs what `serve` makes of each connection. It is told whether there is room for that.
pub(super) async fn accept<F: Future<Output = ()> + Send + 'static>(
    listener: TcpListener,
    mut serve: impl FnMut(TcpStream, SocketAddr, bool) -> Option<F>,
) {
    let mut connections = JoinSet::new();
    loop {
        let Ok((client, from)) = listener.accept().await else {
            // Out of descriptors: the connection stays queued, so do not spin on it.
            sleep(Duration::from_millis(25)).await;
            continue;
        };
        while connections.try_join_next().is_some() {}
        let has_room = connections.len() < MAX_CONNECTIONS;
        if let Some(task) = serve(client, from, has_room).filter(|_| has_room) {
            connections.spawn(task);
        }
    }
}

/// Ready once a client that waits has closed its connection.
async fn has_left(client: &TcpStream) {
    if let Ok(1..) = client.peek(&mut [0]).await {
        std::future::pending::<()>().await;
    }
}
