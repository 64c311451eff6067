//! Where a confined agent's request goes. A name that leads to this machine, or into its network,
//! is asked about with that address, and the address that was checked is the one that is used.

use std::net::SocketAddr;
use std::time::Duration;

use http::Uri;
use stepin_host::protocol::Destination;
use stepin_host::sys::network::public_and_local;
use tokio::net::lookup_host;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use ureq::config::Config;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

use crate::acts::bracket::BracketClock;
use crate::model::{Code, Refusal};

/// Takes a place with its local address, and answers once that has been decided.
pub(in crate::acts::effects) type Consent =
    mpsc::Sender<(Destination, oneshot::Sender<Result<(), Refusal>>)>;

/// The addresses to use, or with `None` whichever a lookup gives.
#[derive(Debug)]
pub(super) struct Addresses(pub Option<Vec<SocketAddr>>);

impl Addresses {
    pub async fn checked(
        url: &str,
        patience: Duration,
        consent: &Consent,
        clock: &BracketClock,
    ) -> Result<Self, Refusal> {
        let failed =
            |why: &dyn std::fmt::Display| Refusal::new(Code::ConnectionFailed, why.to_string());
        let url: Uri = url.parse().map_err(|error| failed(&error))?;
        let usual_port = if url.scheme_str() == Some("https") { 443 } else { 80 };
        let authority = url.authority().map_or("", |it| it.as_str());
        let destination =
            Destination::parse(authority, Some(usual_port)).map_err(|error| failed(&error))?;
        clock.extend(patience);
        let found =
            timeout(patience, lookup_host((destination.host.as_str(), destination.port))).await;
        let found: Vec<_> =
            found.map_err(|error| failed(&error))?.map_err(|error| failed(&error))?.collect();
        if destination.host.says_where() {
            return Ok(Self(Some(found)));
        }
        let (public, local) = public_and_local(found);
        let (None, Some(first)) = (public.first(), local.first()) else {
            return Ok(Self(Some(public)));
        };
        let (answer, mut answered) = oneshot::channel();
        let _ = consent.send((destination.at(first.ip()), answer)).await;
        // A person's time is not the bracket's.
        loop {
            clock.extend(patience);
            if let Ok(answer) = timeout(patience, &mut answered).await {
                answer.map_err(|_| {
                    failed(&"its caller left while its local address awaited a decision")
                })??;
                return Ok(Self(Some(vec![*first])));
            }
        }
    }
}

impl Resolver for Addresses {
    fn resolve(
        &self,
        url: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let Some(addresses) = &self.0 else {
            return DefaultResolver::default().resolve(url, config, timeout);
        };
        let mut resolved = self.empty();
        addresses.iter().take(16).for_each(|address| resolved.push(*address));
        if resolved.is_empty() { Err(ureq::Error::HostNotFound) } else { Ok(resolved) }
    }
}
