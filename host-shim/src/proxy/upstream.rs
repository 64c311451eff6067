//! The proxy that the person's own environment names.

use std::io;
use std::net::IpAddr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Uri;
use percent_encoding::percent_decode_str;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::request::{MAX_HEAD, MAX_HEADERS};
use crate::protocol::{Destination, HostName, Program};

/// The usual variables, as the person had them at the launch.
pub(crate) struct Upstream {
    for_plain: Option<String>,
    for_tunnels: Option<String>,
    exceptions: String,
}

/// A connection to that proxy.
pub(super) struct Via {
    pub stream: TcpStream,
    /// A header, or nothing.
    pub credentials: String,
}

impl Upstream {
    pub fn of(program: &Program) -> Self {
        let variable = |name: &str| {
            let set = |name: &str| program.variable(name)?.to_str().filter(|it| !it.is_empty());
            set(name).or_else(|| set(&name.to_ascii_uppercase())).map(String::from)
        };
        Self {
            for_plain: variable("http_proxy").or_else(|| variable("all_proxy")),
            for_tunnels: variable("https_proxy").or_else(|| variable("all_proxy")),
            exceptions: variable("no_proxy").unwrap_or_default().to_ascii_lowercase(),
        }
    }

    /// The URL of the proxy by which the person would reach `destination`.
    pub(super) fn url_for(&self, destination: &Destination, is_plain: bool) -> Option<&str> {
        let Destination { host, port, .. } = destination;
        let excepts = |entry: &str| {
            let mut forms = [entry].into_iter().chain(entry.strip_suffix(&format!(":{port}")));
            entry == "*" || forms.any(|it| covers(it.trim_start_matches(['*', '.']), host))
        };
        let is_direct = host.is_loopback() || self.exceptions.split([',', ' ']).any(excepts);
        if is_plain { &self.for_plain } else { &self.for_tunnels }.as_deref().filter(|_| !is_direct)
    }
}

/// Whether a domain, an address or a network such as `10.0.0.0/8` holds `host`.
fn covers(entry: &str, host: &HostName) -> bool {
    let Some(address) = host.address() else {
        let below = host.as_str().strip_suffix(entry).filter(|_| !entry.is_empty());
        return below.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    };
    let bits = |address| match address {
        IpAddr::V4(v4) => (false, u128::from(v4.to_bits()) << 96),
        IpAddr::V6(v6) => (true, v6.to_bits()),
    };
    let (network, length) = entry.split_once('/').unwrap_or((entry, "128"));
    let network = network.parse::<HostName>().ok().and_then(|it| it.address()).map(bits);
    network.zip(length.parse().ok()).is_some_and(|((is_v6, network), length)| {
        is_v6 == bits(address).0 && (network ^ bits(address).1).leading_zeros() >= length
    })
}

impl Via {
    pub async fn connect(url: &str) -> io::Result<Self> {
        // The URL may hold a password, so no error repeats it.
        let unusable = || io::Error::other("your proxy's variable is not an http:// URL");
        let url: Uri = url.parse().map_err(|_| unusable())?;
        let authority = url.authority().filter(|_| matches!(url.scheme_str(), None | Some("http")));
        let authority = authority.ok_or_else(unusable)?;
        let credentials = authority.as_str().rsplit_once('@').map(|(user, _)| {
            let user = BASE64_STANDARD.encode(percent_decode_str(user).collect::<Vec<_>>());
            format!("Proxy-Authorization: Basic {user}\r\n")
        });
        let address =
            (authority.host().trim_matches(['[', ']']), authority.port_u16().unwrap_or(80));
        let failed = |error| io::Error::other(format!("your proxy cannot be reached: {error}"));
        let stream = TcpStream::connect(address).await.map_err(failed)?;
        Ok(Self { stream, credentials: credentials.unwrap_or_default() })
    }

    /// Has the proxy open a tunnel.
    pub async fn tunnel(mut self, to: &Destination) -> io::Result<TcpStream> {
        let head = format!("CONNECT {to} HTTP/1.1\r\nHost: {to}\r\n{}\r\n", self.credentials);
        self.stream.write_all(head.as_bytes()).await?;
        let mut head = Vec::new();
        // Byte by byte, since what follows is the host's.
        while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") && head.len() < MAX_HEAD {
            head.push(self.stream.read_u8().await?);
        }
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut response = httparse::Response::new(&mut headers);
        response.parse(&head).map_err(io::Error::other)?;
        match response.code.unwrap_or(0) {
            200..300 => Ok(self.stream),
            status => Err(io::Error::other(format!("your proxy answered {status}"))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exceptions_are_read_as_curl_reads_them() {
        let exceptions = ".a.org, b.org,c.org:81,10.0.0.0/8,fd00::1,".into();
        let upstream = Upstream { for_plain: None, for_tunnels: Some("p".into()), exceptions };
        let is_direct = |to: &&str| {
            upstream.url_for(&Destination::parse(to, Some(1)).unwrap(), false).is_none()
        };
        let direct =
            ["a.org", "x.a.org", "x.b.org", "c.org:81", "10.9.9.9", "[fd00::1]", "localhost"];
        assert_eq!(direct.into_iter().find(|to| !is_direct(to)), None);
        assert_eq!(["xa.org", "c.org", "11.0.0.1", "[a00::1]"].into_iter().find(is_direct), None);
    }
}
