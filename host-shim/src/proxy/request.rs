//! What a program asks of the proxy: a tunnel, or one request in plain HTTP.

use std::time::Duration;

use http::{StatusCode, Uri};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::time::timeout;

use super::refusal::ProxyRefusal;
use crate::protocol::Destination;

pub(super) const MAX_HEAD: usize = 64 * 1024;
pub(super) const MAX_HEADERS: usize = 128;
const HEAD_TIME: Duration = Duration::from_secs(10);
/// These are about the connection to the proxy. `Host` is made anew, from what was allowed.
const NOT_PASSED_ON: [&str; 5] =
    ["connection", "host", "keep-alive", "proxy-authorization", "proxy-connection"];

#[derive(Debug, PartialEq)]
pub(super) struct ProxyRequest {
    pub destination: Destination,
    /// Absent for a tunnel.
    pub plain: Option<Plain>,
    /// What came after the head.
    pub early: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Plain {
    method: String,
    authority: String,
    path: String,
    /// The rest of the head, from the version on.
    rest: Vec<u8>,
    /// Of its body, unless that is chunked.
    pub length: Option<u64>,
}

impl ProxyRequest {
    pub async fn read(client: &mut (impl AsyncRead + Unpin)) -> Result<Self, ProxyRefusal> {
        let mut bytes = Vec::with_capacity(1024);
        let read = async {
            while bytes.len() < MAX_HEAD {
                if !matches!(client.read_buf(&mut bytes).await, Ok(1..)) {
                    return Err(ProxyRefusal::invalid("the request was cut short"));
                } else if let Some(request) = Self::parse(&bytes)? {
                    return Ok(request);
                }
            }
            let why =
                format!("input-too-large: a request's head is at most {} KiB", MAX_HEAD >> 10);
            Err(ProxyRefusal(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, why))
        };
        let late = |_| {
            let why = format!("request-invalid: its head took over {} s", HEAD_TIME.as_secs());
            ProxyRefusal(StatusCode::REQUEST_TIMEOUT, why)
        };
        timeout(HEAD_TIME, read).await.map_err(late)?
    }

    /// `None` while the head is not complete.
    fn parse(bytes: &[u8]) -> Result<Option<Self>, ProxyRefusal> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        let not_http =
            |error| ProxyRefusal::invalid(format_args!("this is an HTTP proxy: {error}"));
        let httparse::Status::Complete(length) = head.parse(bytes).map_err(not_http)? else {
            return Ok(None);
        };
        let (target, early) = (head.path.unwrap_or_default(), bytes[length..].to_vec());
        if head.method == Some("CONNECT") {
            let destination = Destination::parse(target, None).map_err(ProxyRefusal::invalid)?;
            return Ok(Some(Self { destination, plain: None, early }));
        }
        let plain = Plain::of(&head, &target.parse().map_err(ProxyRefusal::invalid)?)?;
        let destination =
            Destination::parse(&plain.authority, Some(80)).map_err(ProxyRefusal::invalid)?;
        Ok(Some(Self { destination, plain: Some(plain), early }))
    }
}

impl Plain {
    fn of(head: &httparse::Request<'_, '_>, url: &Uri) -> Result<Self, ProxyRefusal> {
        let (Some("http"), Some(authority)) = (url.scheme_str(), url.authority()) else {
            return Err(ProxyRefusal::invalid("give a whole http:// URL, or use CONNECT"));
        };
        let named = |name: &str| head.headers.iter().find(|it| it.name.eq_ignore_ascii_case(name));
        let length = match (named("transfer-encoding"), named("content-length")) {
            (Some(_), _) => None,
            (None, None) => Some(0),
            (None, Some(length)) => String::from_utf8_lossy(length.value).parse().ok(),
        };
        // The next request on this connection could be for another host.
        let connection = if named("upgrade").is_some() { "upgrade, close" } else { "close" };
        let version = head.version.unwrap_or(1);
        let mut rest =
            format!("HTTP/1.{version}\r\nHost: {authority}\r\nConnection: {connection}\r\n")
                .into_bytes();
        for header in head.headers.iter() {
            if !NOT_PASSED_ON.iter().any(|name| header.name.eq_ignore_ascii_case(name)) {
                rest.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
            }
        }
        let path =
            format!("{}{}", url.path(), url.query().map(|it| format!("?{it}")).unwrap_or_default());
        let (method, authority) = (head.method.unwrap_or_default().into(), authority.to_string());
        Ok(Self { method, authority, path, rest, length })
    }

    /// The head to send to the host itself, or with `credentials` to another proxy.
    pub fn head(&self, credentials: Option<&str>) -> Vec<u8> {
        let Self { method, authority, path, rest, .. } = self;
        let origin = credentials.map(|_| format!("http://{authority}")).unwrap_or_default();
        let line = format!("{method} {origin}{path} ");
        [line.as_bytes(), rest, credentials.unwrap_or_default().as_bytes(), b"\r\n"].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_request_goes_on_for_the_host_of_its_url_alone() {
        let sent = b"PUT http://A.org:81?x HTTP/1.1\r\nHost: b.org\r\nProxy-Authorization: x\r\n\
                     Content-Length: 2\r\n\r\nab";
        let ProxyRequest { destination, plain, early } =
            ProxyRequest::parse(sent).unwrap().unwrap();
        assert_eq!((destination.to_string(), early), ("a.org:81".into(), b"ab".into()));
        let head =
            "PUT /?x HTTP/1.1\r\nHost: A.org:81\r\nConnection: close\r\nContent-Length: 2\r\n\r\n";
        assert_eq!(plain.unwrap().head(None), head.as_bytes());
    }

    #[test]
    fn no_bytes_make_it_panic_and_what_names_no_host_is_refused() {
        for line in
            ["CONNECT a.org", "CONNECT a@b:1", "GET /", "GET https://a.org/", "GET http://u@a.org/"]
        {
            let sent = format!("{line} HTTP/1.1\r\n\r\n");
            assert_eq!(ProxyRequest::parse(sent.as_bytes()).unwrap_err().0, 400, "{line}");
        }
        let mut random = fastrand::Rng::with_seed(1);
        let whole = b"POST http://[::1]:8/a?b HTTP/1.1\r\nContent-Length: 1\r\n\r\na";
        let parsed = (0..20_000).filter(|_| {
            let mut bytes = whole.to_vec();
            (0..2).for_each(|_| bytes[random.usize(..whole.len())] = random.u8(..));
            matches!(ProxyRequest::parse(&bytes), Ok(Some(_)))
        });
        assert!((1..20_000).contains(&parsed.count()));
    }
}
