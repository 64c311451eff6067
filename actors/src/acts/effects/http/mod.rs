//! Sends an approved HTTP request, once.

mod addresses;
mod head;
mod milestones;
mod tcp;
mod transport;

use std::io::Read;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue, Method, Request, Uri};
use serde_json::{Value, json};
use stepin_host::protocol::{Bytes, Stream};
use tokio::sync::{mpsc, oneshot};
use ureq::tls::{RootCerts, TlsConfig};

use self::addresses::Addresses;
pub(super) use self::addresses::Consent;
use self::milestones::Milestones;
use super::kinds::Http;
use super::sink::{Ending, Sink};
use crate::acts::bracket::Permit;
use crate::ledger::Ledger;
use crate::model::commands::Go;
use crate::model::proof::{ID_HEADER, PROOF_HEADER, Proof, Received};
use crate::model::records::{Attester, Invocation, Reason, Verdict};
use crate::model::{Code, Refusal, Signature};
use crate::participants::SharedLedger;

const CREDENTIALS: [&str; 3] = ["authorization", "proxy-authorization", "cookie"];
/// With these a request could reach another site than its URL's, be framed as two, or carry
/// another's proof.
const RESERVED: [&str; 5] =
    ["host", "content-length", "transfer-encoding", ID_HEADER, PROOF_HEADER];
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 86_400);
const CHUNK: usize = 64 * 1024;

/// A request that is well formed, with its URL as it will be sent.
#[derive(Clone)]
pub(super) struct Outgoing(Http);

impl Outgoing {
    pub fn check(mut http: Http) -> Result<Self, Refusal> {
        let invalid = |what: String| Refusal::new(Code::RequestInvalid, what);
        let secret =
            |what: String| Refusal::new(Code::SecretInPayload, format!("{what} would be stored"));
        http.method = http.method.to_ascii_uppercase();
        http.method.parse::<Method>().map_err(|_| invalid("that is not an HTTP method".into()))?;
        let uri: Uri =
            http.url.parse().map_err(|error| invalid(format!("that is not a URL: {error}")))?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) =
            (uri.scheme_str(), uri.authority())
        else {
            return Err(invalid("the URL must begin with http:// or https://".into()));
        };
        if authority.as_str().contains('@') {
            return Err(secret("a user or password in the URL".into()));
        }
        // The client would take a port that it cannot read for the scheme's usual one.
        let host = authority.host();
        let has_port = authority.port_u16().is_some();
        if host.is_empty() || (host != authority.as_str() && !has_port) {
            return Err(invalid("the URL needs a host, and any port is at most 65535".into()));
        }
        http.url = format!(
            "{scheme}://{authority}{}{}",
            uri.path(),
            uri.query().map(|query| format!("?{query}")).unwrap_or_default()
        );
        http.timeout = http.timeout.min(LONGEST_TIMEOUT);
        http.headers.iter_mut().for_each(|(_, value)| *value = value.trim().to_owned());

        let is_secret =
            |name: &str| http.secrets.iter().any(|(secret, ..)| secret.eq_ignore_ascii_case(name));
        if let Some((name, _)) = http
            .headers
            .iter()
            .find(|(name, _)| CREDENTIALS.contains(&&*name.to_ascii_lowercase()) || is_secret(name))
        {
            return Err(secret(format!("a literal {name} header")));
        }
        let checked = Self(http);
        for (name, value) in checked.headers() {
            let parsed: HeaderName =
                name.parse().map_err(|_| invalid(format!("\"{name}\" is not a header's name")))?;
            let value = HeaderValue::from_bytes(value)
                .map_err(|_| invalid(format!("the value of {name} holds a control character")))?;
            if RESERVED.contains(&parsed.as_str()) {
                return Err(invalid(format!("the header {name} is set by stepin")));
            } else if parsed == AUTHORIZATION && value.to_str().is_err() {
                // The client finds this only once it has connected, which would count as unknown.
                return Err(invalid(format!("the value of {name} is not ASCII")));
            }
        }
        Ok(checked)
    }

    /// What a person is shown.
    pub fn payload(&self) -> Value {
        let Http { method, url, headers, secrets, body, .. } = &self.0;
        let mut payload = json!({ "method": method, "url": url });
        if !headers.is_empty() {
            payload["headers"] = json!(headers);
        }
        if !secrets.is_empty() {
            payload["header_env"] =
                secrets.iter().map(|(name, source, _)| json!([name, source])).collect();
        }
        match str::from_utf8(&body.0) {
            Ok("") => {}
            Ok(text) => payload["body"] = text.into(),
            Err(_) => payload["body_base64"] = BASE64_STANDARD.encode(&body.0).into(),
        }
        payload
    }

    fn headers(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let literal = self.0.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
        literal.chain(self.0.secrets.iter().map(|(name, _, value)| (name.as_str(), &value.0[..])))
    }

    fn prove(&self, ledger: &Ledger, of: &Invocation, attempt: u64) -> Result<Proof, Refusal> {
        let Http { method, url, headers, secrets, body, .. } = &self.0;
        let names = |names: Vec<&String>| {
            let names: std::collections::BTreeSet<_> =
                names.into_iter().map(|name| name.to_ascii_lowercase()).collect();
            names.into_iter().collect()
        };
        let mut proof = Proof {
            checkpoint: ledger.signed()?,
            attempt,
            actor: of.actor.clone(),
            id: of.invocation_id.clone(),
            headers: names(headers.iter().map(|(name, _)| name).collect()),
            secret_headers: names(secrets.iter().map(|(name, ..)| name).collect()),
            signature: Signature([0; 64]),
        };
        proof.signature = ledger
            .sign(proof.message(Received { method, url, headers, body: &body.0 }).as_bytes())?;
        Ok(proof)
    }

    /// Makes the exchange on a connection of its own, so that no pool can resend it. It blocks.
    fn exchange(
        &self,
        proof: &Proof,
        addresses: Addresses,
        milestones: &Milestones,
        body: &mpsc::Sender<Bytes>,
    ) -> Result<u16, ureq::Error> {
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .proxy(None)
            .max_redirects(0)
            .max_redirects_will_error(false)
            .http_status_as_error(false)
            .allow_non_standard_methods(true)
            .user_agent(concat!("stepin/", env!("CARGO_PKG_VERSION")))
            .timeout_global(Some(self.0.timeout));
        let agent =
            ureq::Agent::with_parts(config.build(), transport::connector(milestones), addresses);

        let request = Request::builder().method(self.0.method.as_str()).uri(&self.0.url);
        let request =
            self.headers().fold(request, |request, (name, value)| request.header(name, value));
        let request =
            request.header(ID_HEADER, proof.id.as_str()).header(PROOF_HEADER, proof.to_header());
        let mut response = match &self.0.body.0[..] {
            [] if !["POST", "PUT", "PATCH"].contains(&&*self.0.method) => {
                agent.run(request.body(())?)
            }
            body => agent.run(request.body(body)?),
        }?;
        let status = response.status().as_u16();
        let mut reader = response.body_mut().as_reader();
        let mut chunk = vec![0; CHUNK];
        while let length @ 1.. = reader.read(&mut chunk)? {
            body.blocking_send(Bytes(chunk[..length].into())).map_err(std::io::Error::other)?;
        }
        Ok(status)
    }
}

/// What a whole response proves. A gateway that lost or outwaited the server behind it knows as
/// little as a client that did.
fn judge(status: u16) -> Ending {
    let doubt = match status {
        // 520 and 524 are Cloudflare's words for the same.
        502 | 520 => Some(Reason::ResponseCut),
        504 | 524 => Some(Reason::TimedOut),
        _ => None,
    };
    Ending {
        verdict: doubt.map_or(Verdict::Applied(Attester::Runtime), |reason| {
            Verdict::Indeterminate(Attester::Runtime, reason)
        }),
        status: Some(status),
        cause: doubt.map(|_| format!("a gateway answered {status} for the server behind it")),
    }
}

pub(super) async fn send(
    ledger: &SharedLedger,
    permit: &Permit<'_, Go>,
    outgoing: &Outgoing,
    consent: Option<Consent>,
    sink: &mut Sink<'_>,
) -> Ending {
    let refused = |code, cause: String| Ending {
        cause: Some(cause),
        ..Verdict::Refused(Attester::Runtime, code).into()
    };
    let addresses = match &consent {
        Some(consent) => {
            Addresses::checked(&outgoing.0.url, outgoing.0.timeout, consent, permit.clock).await
        }
        None => Ok(Addresses(None)),
    };
    let addresses = match addresses {
        Ok(addresses) => addresses,
        Err(refusal) => return refused(refusal.code, refusal.message),
    };
    let milestones = Milestones::default();
    let (chunks, mut body) = mpsc::channel(1);
    let (done, ended) = oneshot::channel();
    let exchange = {
        let ledger = ledger.clone();
        let outgoing = outgoing.clone();
        let of = permit.instructions.of.clone();
        let seq = permit.seq;
        let milestones = milestones.clone();
        move || {
            done.send(
                outgoing
                    .prove(&ledger, &of, seq)
                    .map(|proof| outgoing.exchange(&proof, addresses, &milestones, &chunks)),
            )
        }
    };
    // A thread of its own, since a slow server must not use up those that read the ledger.
    if let Err(error) =
        std::thread::Builder::new().name("stepin-http".into()).spawn(move || drop(exchange()))
    {
        return refused(Code::Overloaded, error.to_string());
    }
    loop {
        sink.clock.extend(outgoing.0.timeout);
        let Some(chunk) = body.recv().await else { break };
        sink.take(Stream::Stdout, chunk).await;
    }
    let unknown = |reason, cause| Ending {
        cause,
        ..Verdict::Indeterminate(Attester::Runtime, reason).into()
    };
    match ended.await {
        Ok(Ok(Ok(status))) => judge(status),
        Ok(Err(refusal)) => refused(refusal.code, refusal.message),
        Ok(Ok(Err(error))) if !milestones.is_connected() => {
            refused(Code::ConnectionFailed, error.to_string())
        }
        Ok(Ok(Err(ureq::Error::Timeout(_)))) => unknown(Reason::TimedOut, None),
        Ok(Ok(Err(error))) => unknown(Reason::ResponseCut, Some(error.to_string())),
        Err(_) => unknown(Reason::ResponseCut, None),
    }
}
