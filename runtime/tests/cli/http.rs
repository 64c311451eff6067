//! `stepin http` against servers that answer in every way, and the proof that it sends them.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;

use rustls::crypto::aws_lc_rs;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;
use stepin::proof::Received;
use stepin::{Proof, SecretKey};

use crate::support::{Inside, Launch, Shop, World};

fn reply(path: &str) -> Option<&'static [u8]> {
    Some(match path {
        "/moved" => b"HTTP/1.1 307 Moved\r\nlocation: /there\r\ncontent-length: 4\r\n\r\ngone",
        "/moved-cut" => b"HTTP/1.1 307 Moved\r\nlocation: /there\r\ncontent-le",
        "/chunked" => {
            b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"
        }
        "/chunked-cut" => b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nab\r\n",
        "/chunk-cut" => b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n5\r\nab",
        "/until-close" => b"HTTP/1.0 500 Oops\r\n\r\nsorry",
        "/hints" => b"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok",
        "/hints-cut" => b"HTTP/1.1 103 Hints\r\n\r\n",
        "/head" => b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n",
        "/garbage" => b"what?\r\n\r\n",
        _ => b"HTTP/1.1 200 OK\r\ncontent-length: 3\r\n\r\n\xff\0\n",
    })
}

#[test]
fn only_a_complete_response_is_applied_and_nothing_is_followed_or_retried() {
    let world = World::new();
    let shop = Shop::open(&world, reply);
    let agent = Inside::start(&world);
    let cases = [
        ("POST", "moved", Some(307), "gone"),
        ("GET", "moved-cut", None, ""),
        ("GET", "chunked", Some(200), "abc"),
        ("GET", "chunked-cut", None, "ab"),
        ("GET", "chunk-cut", None, "ab"),
        ("delete", "until-close", Some(500), "sorry"),
        ("GET", "hints", Some(200), "ok"),
        ("GET", "hints-cut", None, ""),
        ("HEAD", "head", Some(200), ""),
        ("PURGE", "garbage", None, ""),
    ];
    for (method, path, status, body) in cases {
        let ran = agent
            .allowed(&format!("stepin --json http --id {path} {method} {}/{path}", shop.origin));
        let result = ran.exits(if status.is_some() { 0 } else { 3 }).object();
        assert_eq!(
            (&result["status"], &result["stdout"]),
            (&json!(status), &json!(body)),
            "{path}"
        );
    }
    assert_eq!(shop.orders().len(), cases.len());
}

#[test]
fn bytes_pass_unchanged_and_the_proof_binds_every_part_but_a_secret() {
    let world = World::new();
    world.configure("log_level = \"trace\"");
    let shop = Shop::open(&world, reply);
    let agent = Inside::start(&world);
    fs::write(world.path("sent"), b"\0\xfe\r\n").unwrap();
    let options = "-d @sent -H 'X-A: 1' -H 'x-a: caf\u{e9}' --header-env Authorization=TOKEN";
    let call = format!("stepin http --id a {options} GET '{}?q=1#part' >got", shop.origin);
    for token in ["sesame", "rotated"] {
        let script = format!("TOKEN=open-{token} {call}");
        if token == "sesame" { agent.allowed(&script) } else { agent.run(&script) }.exits(0);
        assert_eq!(fs::read(world.path("got")).unwrap(), b"\xff\0\n");
    }
    let [order] = &shop.orders()[..] else { panic!() };
    assert_eq!(
        (&order.body[..], order.header("authorization")),
        (&b"\0\xfe\r\n"[..], Some("open-sesame"))
    );
    world.shell("grep -rq TOKEN home").exits(0);
    world.shell("grep -r open-sesame home").exits(1);

    let genuine = order.received();
    assert!(Proof::check(&SecretKey::generate().unwrap().public(), genuine).is_err());
    let mut forged = vec![
        Received { method: "PUT", ..genuine },
        Received { url: &shop.origin, ..genuine },
        Received { body: b"", ..genuine },
    ];
    let without = ["x-a", "authorization", "stepin-id", "stepin-proof"].map(|name| {
        let mut headers = order.headers.clone();
        headers.remove(headers.iter().position(|(other, _)| other == name).unwrap());
        headers
    });
    forged.extend(without.iter().map(|headers| Received { headers, ..genuine }));
    for request in forged {
        assert!(Proof::check(&shop.key, request).is_err(), "{request:?}");
    }
}

#[test]
fn a_request_that_never_connected_is_refused_for_good() {
    let world = World::new();
    // Bound and not listening, so that the port is nobody else's.
    let held = tokio::net::TcpSocket::new_v4().unwrap();
    held.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = held.local_addr().unwrap();
    let agent = Inside::start(&world);
    let call = format!("stepin --json http --id a GET http://{address}");
    agent.allowed(&call).refused(1, "connection-failed");
    assert_eq!(agent.run(&call).refused(1, "connection-failed").object()["repeated"], true);
}

#[test]
fn credentials_and_malformed_requests_are_refused_before_anything_is_stored() {
    let world = World::new();
    world.configure("approval_expiry = \"1ms\"");
    let shop = Shop::open(&world, reply);
    let agent = Inside::start(&world);
    let (url, secret, invalid) = (&shop.origin, "secret-in-payload", "request-invalid");
    let cases = [
        (format!("GET {url} -H 'authorization: sesame'"), secret),
        (format!("GET {url} -H 'Cookie:sesame'"), secret),
        (format!("GET {}", url.replace("//", "//me:sesame@")), secret),
        (format!("GET {url} --header-env Cookie=sesame"), invalid),
        (format!("GET {url} -H 'Cookie : sesame'"), invalid),
        (format!("GET {url} -H 'X: a\r\nY: b'"), invalid),
        (format!("GET {url} -H 'Content-Length: 1'"), invalid),
        (format!("GET {url} -H 'Stepin-Id: b'"), invalid),
        (format!("GET {url} -H 'Host: a'"), invalid),
        (format!("GET {url} --header-env Authorization=ODD"), invalid),
        (format!("'G T' {url}"), invalid),
        (format!("GET {url}999"), invalid),
        (format!("GET {url}x/"), invalid),
        (format!("GET {}", url.replace("127.0.0.1", "")), invalid),
        (format!("GET {}", url.replace("http", "ftp")), invalid),
    ];
    for (words, code) in cases {
        let ran = agent.run(&format!("ODD=\u{e9} stepin --json http --id a {words}"));
        assert_eq!(ran.object()["refusal"]["code"], code, "{words}");
        assert!(code == invalid || ran.stdout.contains("--header-env"), "{ran:?}");
        assert!(!ran.exits(1).stdout.contains("sesame"), "{words}");
    }
    world.shell("grep -r sesame home").exits(1);
    assert_eq!(world.json("log --all").len(), 3);
}

#[test]
fn over_tls_a_body_with_no_length_is_whole_only_if_the_server_says_that_it_closes() {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.der().clone()], made.signing_key.into());
    let config = Arc::new(config.unwrap());
    let world = World::new();
    fs::write(world.path("trusted"), made.cert.pem()).unwrap();
    fs::write(world.path("large"), "x".repeat(7 << 20)).unwrap();
    world.command("ls").env("SSL_CERT_FILE", world.path("trusted")).finish().exits(0);
    let agent = Inside::start(&world);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());

    let cases = [
        ("announced", "", "200 OK", Some(200)),
        ("dropped", "", "200 OK", None),
        ("measured", "", "200 OK\r\ncontent-length: 4", Some(200)),
        ("early", "-d @large", "413 Too Large\r\ncontent-length: 4", Some(413)),
    ];
    for (id, options, head, status) in cases {
        let (task, _) =
            agent.approved(&format!("stepin --json http --id {id} {options} PUT {url}"));
        let connection = ServerConnection::new(config.clone()).unwrap();
        let mut stream = StreamOwned::new(connection, listener.accept().unwrap().0);
        stream.sock.set_nodelay(true).unwrap();
        BufReader::new(&mut stream).lines().map(Result::unwrap).find(String::is_empty).unwrap();
        stream.conn.writer().write_all(format!("HTTP/1.1 {head}\r\n\r\nbody").as_bytes()).unwrap();
        if id == "announced" {
            stream.conn.send_close_notify();
        }
        stream.flush().unwrap();
        drop(stream);
        let result = task.finish().exits(if status.is_some() { 0 } else { 3 }).object();
        assert_eq!(
            (&result["status"], &result["stdout"]),
            (&json!(status), &json!("body")),
            "{id}"
        );
    }
}
