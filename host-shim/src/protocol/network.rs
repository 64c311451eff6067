//! Places on the network, and the patterns by which a person allows them.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MAX_NAME: usize = 253;
const MAX_LABEL: usize = 63;

/// A machine's name or address, in its one spelling.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostName(String);

/// Where a connection is to go.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Destination {
    /// The host, as the program named it.
    pub host: HostName,
    /// Its TCP port.
    pub port: u16,
    /// The local address that the name was found to have, which needs a decision of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<IpAddr>,
}

/// `HOST`, `*.DOMAIN`, or either with `:PORT`. With no port it means any.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostPattern {
    host: HostName,
    is_wildcard: bool,
    port: Option<u16>,
}

/// Why some text names no host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidHost {
    /// It is neither a name nor an address.
    #[error(
        "a host is a name such as example.org or *.example.org, in ASCII and with no scheme or \
         path, or an IP address, in brackets if it is of version 6"
    )]
    Name,
    /// Its port is none.
    #[error("a port is a number from 1 to 65535")]
    Port,
    /// It would open every server on this machine.
    #[error("this machine's own address needs a port, as in localhost:5432")]
    EveryLocalPort,
    /// It would open most of the network.
    #[error("`*.` goes before a domain of two labels or more, as in *.example.org")]
    Wildcard,
}

impl HostName {
    /// The name, or the address without brackets.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The address, if it is written as one.
    pub fn address(&self) -> Option<IpAddr> {
        self.0.parse().ok()
    }

    /// Whether it means this machine, whatever a name server says.
    pub fn is_loopback(&self) -> bool {
        self.0 == "localhost"
            || self.address().is_some_and(|it| it.is_loopback() || it.is_unspecified())
    }

    /// Whether a person who reads it knows where it leads, with no lookup.
    pub fn says_where(&self) -> bool {
        self.address().is_some() || self.is_loopback()
    }

    /// The names that a person may have used for an address of this machine.
    pub(crate) fn of_loopback(address: IpAddr) -> impl Iterator<Item = Self> {
        let is_localhost = address == Ipv4Addr::LOCALHOST || address == Ipv6Addr::LOCALHOST;
        [Self(address.to_string())]
            .into_iter()
            .chain(is_localhost.then(|| Self("localhost".into())))
    }
}

impl FromStr for HostName {
    type Err = InvalidHost;

    fn from_str(text: &str) -> Result<Self, InvalidHost> {
        let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        if let Ok(address) = bare.parse::<IpAddr>() {
            return Ok(Self(address.to_canonical().to_string()));
        }
        let name = text.strip_suffix('.').unwrap_or(text);
        let is_label = |label: &str| {
            (1..=MAX_LABEL).contains(&label.len())
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        // A resolver reads `0x7f.1` and `2130706433` as addresses, which a person would not.
        let last = name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        let is_number = last.starts_with("0x") || last.bytes().all(|byte| byte.is_ascii_digit());
        let is_name = name.len() <= MAX_NAME && name.split('.').all(is_label) && !is_number;
        is_name.then(|| Self(name.to_ascii_lowercase())).ok_or(InvalidHost::Name)
    }
}

impl fmt::Display for HostName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.contains(':') { write!(f, "[{}]", self.0) } else { f.write_str(&self.0) }
    }
}

impl Destination {
    /// The same place, at the local address that its name has.
    pub fn at(&self, address: IpAddr) -> Self {
        Self { address: Some(address.to_canonical()), ..self.clone() }
    }

    /// Reads `HOST:PORT`, or only `HOST` if there is a `usual_port`.
    pub fn parse(text: &str, usual_port: Option<u16>) -> Result<Self, InvalidHost> {
        let (host, port) = split_port(text)?;
        Ok(Self {
            host: host.parse()?,
            port: port.or(usual_port).ok_or(InvalidHost::Port)?,
            address: None,
        })
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)?;
        self.address.map_or(Ok(()), |address| write!(f, " at {address}"))
    }
}

impl HostPattern {
    /// Whether it allows `destination` by that very name, and so at any address.
    pub fn names(&self, destination: &Destination) -> bool {
        !self.is_wildcard && self.allows(destination)
    }

    /// Whether it allows `destination`. A local address takes that very name.
    pub fn allows(&self, destination: &Destination) -> bool {
        let is_below = || {
            let rest = destination.host.0.strip_suffix(&self.host.0);
            rest.is_some_and(|rest| rest.ends_with('.')) && destination.address.is_none()
        };
        self.port.is_none_or(|port| port == destination.port)
            && if self.is_wildcard { is_below() } else { self.host == destination.host }
    }
}

impl From<&Destination> for HostPattern {
    fn from(destination: &Destination) -> Self {
        Self { host: destination.host.clone(), is_wildcard: false, port: Some(destination.port) }
    }
}

impl FromStr for HostPattern {
    type Err = InvalidHost;

    fn from_str(text: &str) -> Result<Self, InvalidHost> {
        let (host, port) = split_port(text)?;
        let domain = host.strip_prefix("*.");
        let (host, is_wildcard) = (domain.unwrap_or(host).parse::<HostName>()?, domain.is_some());
        if is_wildcard && (host.address().is_some() || !host.0.contains('.')) {
            return Err(InvalidHost::Wildcard);
        } else if port.is_none() && host.is_loopback() {
            return Err(InvalidHost::EveryLocalPort);
        }
        Ok(Self { host, is_wildcard, port })
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_wildcard { "*." } else { "" }, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

macro_rules! stored_as_text {
    ($($type:ty),*) => {$(
        impl TryFrom<String> for $type {
            type Error = InvalidHost;

            fn try_from(text: String) -> Result<Self, InvalidHost> {
                text.parse()
            }
        }

        impl From<$type> for String {
            fn from(value: $type) -> Self {
                value.to_string()
            }
        }
    )*};
}
stored_as_text!(HostName, HostPattern);

fn split_port(text: &str) -> Result<(&str, Option<u16>), InvalidHost> {
    match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        None => Ok((text, None)),
        Some((host, port)) if port.contains('/') || host.contains(':') && !host.ends_with(']') => {
            Err(InvalidHost::Name)
        }
        Some((host, port)) => {
            Ok((host, Some(port.parse().ok().filter(|port| *port != 0).ok_or(InvalidHost::Port)?)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_has_one_spelling_and_what_is_no_host_is_refused_by_name() {
        for (text, spelled) in [
            ("Example.ORG.", "example.org"),
            ("*.a.example:8443", "*.a.example:8443"),
            ("[0:0::1]:80", "[::1]:80"),
            ("[::ffff:10.0.0.1]", "10.0.0.1"),
            ("my_db:5432", "my_db:5432"),
        ] {
            assert_eq!(text.parse::<HostPattern>().unwrap().to_string(), spelled);
        }
        let long = "a.".repeat(200) + "org";
        let names =
            ["", "*", "a..b", "a b", "a/b", "https://a.org", "a@b", "é.org", "a*.org", "::1"];
        let refused = [
            (InvalidHost::Name, &names[..]),
            (InvalidHost::Name, &["0x7f.1", "2130706433", "127.1", "1.0X7f", "[a.org]", &long]),
            (InvalidHost::Port, &["a.org:", "a.org:0", "a.org:65536", "a.org:https"]),
            (InvalidHost::EveryLocalPort, &["localhost", "127.0.0.9", "[::1]", "0.0.0.0"]),
            (InvalidHost::Wildcard, &["*.org", "*.10.0.0.1"]),
        ];
        for (why, texts) in refused {
            for text in texts {
                assert_eq!(text.parse::<HostPattern>(), Err(why), "{text}");
            }
        }
    }

    #[test]
    fn a_wildcard_allows_whole_labels_below_it_and_no_local_address() {
        let allows = |pattern: &str, to: &str, address: Option<&str>| {
            let address = address.map(|address| address.parse().unwrap());
            let to = Destination { address, ..Destination::parse(to, None).unwrap() };
            pattern.parse::<HostPattern>().unwrap().allows(&to)
        };
        assert!(allows("*.a.org", "x.y.a.org:1", None));
        assert!(allows("a.org:443", "A.org.:443", Some("10.0.0.1")));
        assert!(!allows("*.a.org", "x.a.org:1", Some("10.0.0.1")));
        for (pattern, to) in [
            ("*.a.org", "a.org:1"),
            ("*.a.org", "xa.org:1"),
            ("a.org", "x.a.org:1"),
            ("a.org:2", "a.org:1"),
        ] {
            assert!(!allows(pattern, to, None), "{pattern} {to}");
        }
    }
}
