//! Scopes over HTTP requests. URLs are read with `http::Uri`, as the client reads them.

use http::{HeaderName, Uri};
use serde::{Deserialize, Serialize};

use super::ScopeError;

/// The methods that act only on what their URL names. WebDAV's `MOVE`, for one, does not.
const KNOWN_METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];

/// Headers that are known to change neither the destination nor the method. Proxies and frameworks
/// have no end of those that do.
const KNOWN_HEADERS: &str = "accept accept-charset accept-encoding accept-language \
    anthropic-version api-key authorization cache-control content-encoding content-language \
    content-type cookie idempotency-key if-match if-modified-since if-none-match if-range \
    if-unmodified-since prefer private-token range traceparent user-agent x-api-key x-auth-token \
    x-correlation-id x-github-api-version x-request-id";

/// All that format 1 kept out: headers by which a request reaches another host or path than its
/// URL names, or carries a second request in its body.
const REROUTING_HEADERS: [&str; 9] = [
    "host",
    "forwarded",
    "x-host",
    "x-forwarded-host",
    "x-forwarded-prefix",
    "x-original-url",
    "x-rewrite-url",
    "content-length",
    "transfer-encoding",
];

/// An origin, and the whole path segments with which a URL must begin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct UrlPrefix {
    written: String,
    destination: Destination,
}

impl UrlPrefix {
    /// The prefix as it was written.
    pub fn as_str(&self) -> &str {
        &self.written
    }

    pub(super) fn holds(&self, destination: &Destination) -> bool {
        let prefix = self.destination.path.as_str();
        let below = destination.path.strip_prefix(prefix.strip_suffix('/').unwrap_or(prefix));
        destination.origin == self.destination.origin
            && below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl TryFrom<String> for UrlPrefix {
    type Error = ScopeError;

    fn try_from(written: String) -> Result<Self, ScopeError> {
        let destination = Destination::of(&written).filter(|_| !written.contains(['?', '*']));
        let destination = destination.ok_or(ScopeError::Url)?;
        Ok(Self { written, destination })
    }
}

impl From<UrlPrefix> for String {
    fn from(prefix: UrlPrefix) -> Self {
        prefix.written
    }
}

/// Whether the method and every header are known to keep a request at its URL.
pub(super) fn is_known(method: &str, headers: &[String]) -> bool {
    let is_listed =
        |name: &String| KNOWN_HEADERS.split(' ').any(|it| it.eq_ignore_ascii_case(name));
    KNOWN_METHODS.contains(&method) && headers.iter().all(is_listed)
}

/// Where a request goes, if its URL alone decides that.
pub(super) fn destination(method: &str, url: &str, headers: &[String]) -> Option<Destination> {
    let is_inert = |name: &String| {
        HeaderName::try_from(name).is_ok_and(|name| !REROUTING_HEADERS.contains(&name.as_str()))
    };
    let is_direct = !method.eq_ignore_ascii_case("CONNECT") && headers.iter().all(is_inert);
    Destination::of(url).filter(|_| is_direct)
}

/// A URL that clients and servers cannot read in two ways.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Destination {
    origin: String,
    path: String,
}

impl Destination {
    fn of(url: &str) -> Option<Self> {
        if !url.is_ascii() || url.contains(['\\', '#']) {
            return None;
        }
        let uri: Uri = url.parse().ok()?;
        let scheme = uri.scheme_str()?;
        let host = uri.host()?;
        let default_port = match scheme {
            "http" => 80,
            "https" => 443,
            _ => return None,
        };
        // `Uri` passes over a user, and over a port that it cannot read.
        let authority = uri.authority()?.as_str();
        if host.is_empty() || authority.contains('@') {
            return None;
        }
        let port: u16 = match authority.strip_prefix(host)? {
            "" => default_port,
            rest => rest.strip_prefix(':')?.parse().ok()?,
        };
        uri.path().split('/').all(stays_in_place).then(|| Self {
            origin: format!("{scheme}://{}:{port}", host.to_ascii_lowercase()),
            path: uri.path().to_owned(),
        })
    }
}

/// Whether a segment stays one ordinary segment, however a server decodes it.
fn stays_in_place(segment: &str) -> bool {
    decode(segment).is_some_and(|name| {
        // Some servers drop `;parameters` or trailing spaces before they resolve dots.
        let stem = name.split(';').next().unwrap_or_default().trim_end();
        let is_dots = !stem.is_empty() && stem.chars().all(|c| c == '.');
        !is_dots && !name.contains(char::is_control)
    })
}

/// Undoes percent-encoding, unless it is malformed or hides a character that shapes a path.
fn decode(segment: &str) -> Option<String> {
    let mut pieces = segment.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (code, rest) = piece.split_at_checked(2)?;
        let mut byte = [0];
        const_hex::decode_to_slice(code, &mut byte).ok()?;
        if b"./\\%?#".contains(&byte[0]) {
            return None;
        }
        bytes.extend(byte.iter().chain(rest.as_bytes()));
    }
    String::from_utf8(bytes).ok()
}
