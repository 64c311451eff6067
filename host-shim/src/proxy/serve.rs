//! Takes the worker's connections, a bounded number at once.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use rustix::net::SendFlags;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::entrance::{Entrance, Expected};
use super::outbound::Outbound;
use super::refusal::ProxyRefusal;
use super::request::ProxyRequest;
use super::tunnel::Tunnel;
use super::upstream::Upstream;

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
            let to = proxy
                .entrance
                .take(from)
                .or((!proxy.entrance.is_shared).then_some(Expected::Asking))?;
            if !has_room && to == Expected::Asking {
                let why = format!("this worker has {MAX_CONNECTIONS} connections open already");
                let response = ProxyRefusal::overloaded(why).response();
                let _ = rustix::net::send(&client, response.as_bytes(), SendFlags::NOSIGNAL);
            }
            Some(proxy.clone().carry(client, to))
        })
        .await;
    }

    async fn carry(self: Arc<Self>, mut client: TcpStream, expected: Expected) {
        let is_asking = expected == Expected::Asking;
        match self.open(&mut client, expected).await {
            Ok((request, outbound)) => {
                if is_asking && request.plain.is_none() {
                    let _ = client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await;
                }
                let (Outbound { server, head, limit, closed }, mut early) =
                    (outbound, request.early);
                early.truncate(limit.and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX));
                let limit = limit.map(|limit| limit - early.len() as u64);
                let first = [head, early].concat();
                closed.run_until_cancelled(Tunnel::new(client, server).run(&first, limit)).await;
            }
            Err(refusal) if is_asking => {
                let _ = client.write_all(refusal.response().as_bytes()).await;
                let _ = client.shutdown().await;
                let _ = timeout(LINGER, tokio::io::copy(&mut client, &mut tokio::io::sink())).await;
            }
            Err(_) => drop(client.set_zero_linger()),
        }
    }

    async fn open(
        &self,
        client: &mut TcpStream,
        expected: Expected,
    ) -> Result<(ProxyRequest, Outbound), ProxyRefusal> {
        let (gate, is_asking) = (&self.entrance.gate, expected == Expected::Asking);
        let request = match expected {
            Expected::Asking => ProxyRequest::read(client).await?,
            Expected::Direct(destination) => {
                ProxyRequest { destination, plain: None, early: Vec::new() }
            }
        };
        let may_wait = is_asking && !gate.is_open(&request.destination);
        let outbound = tokio::select! {
            biased;
            outbound = Outbound::open(&request, gate, &self.upstream) => outbound?,
            () = has_left(client), if may_wait => return Err(ProxyRefusal::invalid("it has left")),
        };
        Ok((request, outbound))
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
