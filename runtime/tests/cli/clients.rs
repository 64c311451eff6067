//! Clients that misbehave get a refusal, and the others go on being served.

use std::io::Write;
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};
use stepin::rpc::PROTOCOL;
use stepin_host::protocol::frame::{self, MAX_MESSAGE};
use stepin_host::sys::process::set_open_files;

use crate::support::{PATIENCE, World};

fn connect(world: &World) -> UnixStream {
    let stream = UnixStream::connect(world.home().join("daemon.sock")).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

fn refusal(stream: &mut UnixStream) -> Value {
    let mut responses =
        std::iter::repeat_with(|| frame::read_blocking::<Value>(stream, MAX_MESSAGE).unwrap());
    let response = responses.find(|response| response["item"].is_null()).unwrap();
    let places = [&response["refused"], &response["abandoned"], &response["failed"][1]];
    places.into_iter().find(|refusal| !refusal.is_null()).unwrap().clone()
}

fn call(protocol: u32, id: u64, name: &str) -> Vec<u8> {
    let step = json!({ "open": { "name": name } });
    frame::encode(&json!({ "protocol": protocol, "id": id, "step": step, "call": {} }))
}

#[test]
fn each_bad_message_is_refused_by_name() {
    let world = World::new();
    world.start("w", "cat");
    let of_the_release = frame::encode(&json!({ "protocol": 1, "call": { "read": "status" } }));
    let twice = [call(PROTOCOL, 1, "FollowPending"), call(PROTOCOL, 1, "FollowPending")].concat();
    let cases: [(&[u8], _); 7] = [
        (&call(PROTOCOL + 1, 1, "GetStatus"), "protocol-incompatible"),
        (&of_the_release, "protocol-incompatible"),
        (&call(PROTOCOL, 1, "Dance"), "protocol-incompatible"),
        (&twice, "frame-invalid"),
        (b"GET / HTTP/1.1\r\n\r\n", "frame-invalid"),
        (b"\0\0\0\x02no", "frame-invalid"),
        (&call(PROTOCOL, 1, "GetStatus")[..10], "frame-invalid"),
    ];
    for (message, code) in cases {
        let mut stream = connect(&world);
        stream.write_all(message).unwrap();
        world.stepin("resize w 30 90").exits(0);
        assert_eq!(refusal(&mut stream)["code"], code, "{}", message.escape_ascii());
    }
}

#[test]
fn a_client_that_never_reads_holds_up_nobody() {
    let world = World::new();
    world.start("w", "cat");
    let mut deaf = connect(&world);
    // It writes until the daemon, whose replies have nowhere to go, has stopped reading.
    deaf.set_write_timeout(Some(std::time::Duration::from_millis(300))).unwrap();
    let sent = (0..1_000_000)
        .take_while(|id| deaf.write_all(&call(PROTOCOL, *id, "GetStatus")).is_ok())
        .count();
    assert!((1..1_000_000).contains(&sent));
    world.stepin("resize w 30 90").exits(0);
    world.stepin("daemon stop").exits(0);
}

#[test]
fn a_thousand_connections_shut_nobody_out() {
    let world = World::new();
    world.start("w", "cat");
    set_open_files(1 << 16).unwrap();
    let mut streams: Vec<_> = (0..1000).map(|_| connect(&world)).collect();
    assert_eq!(refusal(streams.last_mut().unwrap())["code"], "overloaded");
    world.stepin("resize w 30 90").exits(0);
}
