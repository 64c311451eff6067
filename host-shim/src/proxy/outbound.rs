//! Takes a request through the gate, and makes its connection.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use http::StatusCode;
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::gate::Gate;
use super::refusal::ProxyRefusal;
use super::request::ProxyRequest;
use super::upstream::{Upstream, Via};
use crate::protocol::Destination;
use crate::sys::network::public_and_local;

/// For a lookup, for another proxy's answer, and for all of a host's addresses together.
const CONNECT_TIME: Duration = Duration::from_secs(30);

pub(super) struct Outbound {
    pub server: TcpStream,
    /// What to send before anything that the client does.
    pub head: Vec<u8>,
    /// How much the client may send. Another proxy would take more for a request to any host.
    pub limit: Option<u64>,
    /// Fires when the pass is taken back.
    pub closed: CancellationToken,
}

impl Outbound {
    pub async fn open(
        request: &ProxyRequest,
        gate: &Gate,
        upstream: &Upstream,
    ) -> Result<Self, ProxyRefusal> {
        let ProxyRequest { destination, plain, .. } = request;
        let mut opening = gate.pass(destination).await?;
        if let Some(url) = upstream.url_for(destination, plain.is_some()) {
            let (via, closed) = (in_time(destination, Via::connect(url)).await?, opening.closed);
            let Some(plain) = plain else {
                let server = in_time(destination, via.tunnel(destination)).await?;
                return Ok(Self { server, head: Vec::new(), limit: None, closed });
            };
            let why = "request-invalid: plain HTTP through your proxy needs a Content-Length";
            let length = plain
                .length
                .ok_or_else(|| ProxyRefusal(StatusCode::LENGTH_REQUIRED, why.into()))?;
            let head = plain.head(Some(&via.credentials));
            return Ok(Self { server: via.stream, head, limit: Some(length), closed });
        }
        let Destination { host, port, .. } = destination;
        let mut addresses: Vec<_> =
            in_time(destination, lookup_host((host.as_str(), *port))).await?.collect();
        if !opening.pass.may_be_local && !host.says_where() {
            let local;
            (addresses, local) = public_and_local(addresses);
            if let (None, Some(first)) = (addresses.first(), local.first()) {
                opening = gate.pass(&destination.at(first.ip())).await?;
                addresses.push(*first);
            }
        }
        let server = in_time(destination, connect_to_any(&addresses)).await?;
        let head = plain.as_ref().map(|plain| plain.head(None)).unwrap_or_default();
        Ok(Self { server, head, limit: None, closed: opening.closed })
    }
}

async fn connect_to_any(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let Some((last, others)) = addresses.split_last() else {
        return Err(io::Error::other("it has no address"));
    };
    for address in others {
        // One that is silent, as IPv6 often is, must not use up the time of the rest.
        if let Ok(Ok(stream)) = timeout(Duration::from_secs(2), TcpStream::connect(address)).await {
            return Ok(stream);
        }
    }
    TcpStream::connect(last).await
}

async fn in_time<T>(
    to: &Destination,
    step: impl Future<Output = io::Result<T>>,
) -> Result<T, ProxyRefusal> {
    let done = timeout(CONNECT_TIME, step).await.unwrap_or_else(|late| Err(late.into()));
    done.map_err(|error| ProxyRefusal::unreachable(format_args!("{to}: {error}")))
}
