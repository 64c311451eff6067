//! Mocks of a maker's own hosts, such as that for its sign-in, behind a proxy on loopback.

use std::io::{BufReader, Write};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::http::{self, Request, Response};
use super::lab::Lab;

/// Node hangs up on a host that answers its handshake before its own next tick, as no real one can.
const DISTANCE: Duration = Duration::from_millis(100);

/// Has `answer` stand for each of `hosts`, for all that the lab's user starts from now on.
pub fn mock(lab: &Lab, hosts: &str, answer: impl Fn(&Request) -> Response + Send + Sync + 'static) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, "An authority for one test");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let (names, key) = (Vec::from_iter(hosts.split(' ').map(String::from)), KeyPair::generate());
    let key = key.unwrap();
    let certificate = CertificateParams::new(names).unwrap().signed_by(&key, &authority).unwrap();
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![certificate.into()], key).unwrap());

    let proxy = http::serve(move |mut client| {
        assert_eq!(Request::read(&mut BufReader::new(&client))?.method, "CONNECT");
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        client.peek(&mut [0])?;
        thread::sleep(DISTANCE);
        let mut tls = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), client);
        answer(&Request::read(&mut BufReader::new(&mut tls))?).send(&mut tls)?;
        tls.conn.send_close_notify();
        tls.flush()
    });
    lab.write("authority.pem", &authority.pem());
    lab.set("HTTPS_PROXY", Some(&format!("http://{proxy}")));
    for name in ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"] {
        lab.set(name, lab.path("authority.pem").to_str());
    }
}
