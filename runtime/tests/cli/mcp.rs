//! `stepin mcp`, spoken to in raw JSON-RPC.

use std::fs::File;
use std::io::Write;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Inside, Launch, Shop, World, eventually, reference, signal, until};

/// The client's end of a server, which reads a named pipe and writes a file.
struct Client<'a> {
    world: &'a World,
    input: File,
    sent: u32,
}

const SERVE: &str = "echo $$ >pid; exec stepin mcp <requests >replies";

impl<'a> Client<'a> {
    /// `start` is given the script that serves.
    fn of<T>(world: &'a World, start: impl FnOnce(&str) -> T) -> (Self, T) {
        world.shell("mkfifo requests; touch replies").exits(0);
        let server = start(SERVE);
        let input = File::options().write(true).open(world.path("requests")).unwrap();
        let mut client = Self { world, input, sent: 0 };
        let about = json!({ "name": "test", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about });
        let hello = client.send("initialize", hello);
        assert!(client.result(hello)["instructions"].as_str().unwrap().contains("outside: true"));
        client.write(json!({ "method": "notifications/initialized" }));
        (client, server)
    }

    fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.input, "{message}").unwrap();
    }

    fn send(&mut self, method: &str, params: Value) -> u32 {
        self.sent += 1;
        self.write(json!({ "id": self.sent, "method": method, "params": params }));
        self.sent
    }

    fn begin(&mut self, tool: &str, arguments: &Value) -> u32 {
        let meta = json!({ "progressToken": self.sent + 1 });
        self.send("tools/call", json!({ "name": tool, "arguments": arguments, "_meta": meta }))
    }

    #[track_caller]
    fn hears(&self, is_it: impl Fn(&Value) -> bool) -> Value {
        eventually(|| {
            let replies = self.world.read("replies");
            let found = replies.lines().flat_map(serde_json::from_str).find(&is_it);
            found.ok_or(replies)
        })
    }

    #[track_caller]
    fn result(&self, id: u32) -> Value {
        self.hears(|message| message["id"] == id)["result"].take()
    }

    /// A tool's text, as an error if the reply is one.
    #[track_caller]
    fn finish(&self, id: u32) -> Result<String, String> {
        let result = self.result(id);
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: &Value) -> Result<String, String> {
        let id = self.begin(tool, arguments);
        self.finish(id)
    }

    /// Begins a call, and hears that it waits for a person.
    #[track_caller]
    fn ask(&mut self, tool: &str, arguments: &Value) -> (u32, Value) {
        let id = self.begin(tool, arguments);
        self.hears(|message| {
            let words = message["params"]["message"].as_str().unwrap_or_default();
            message["params"]["progressToken"] == id && words.contains("a person")
        });
        (id, self.world.pending())
    }

    #[track_caller]
    fn allowed(&mut self, tool: &str, arguments: &Value) -> Result<String, String> {
        let (id, request) = self.ask(tool, arguments);
        self.world.approve(&request);
        self.finish(id)
    }
}

#[track_caller]
fn has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in {text}"));
}

#[test]
fn an_effect_runs_once_and_its_output_is_bounded() {
    let world = World::new();
    let shop = Shop::open(&world, |_| Some(b"HTTP/1.1 201 Made\r\ncontent-length: 2\r\n\r\nok"));
    let agent = Inside::start(&world);
    let (mut client, _) = Client::of(&world, |script| agent.begin(script));
    world.shell("mkdir sub").exits(0);

    let script = "echo ran >>runs; echo oh >&2; seq 300000; exit 7";
    let exec =
        json!({ "id": "a", "argv": ["sh", "-c", script], "cwd": "sub", "reason": "to count" });
    let (id, request) = client.ask("exec", &exec);
    has(&world.show(&request).to_string(), &["to count"]);
    world.approve(&request);
    let text = client.finish(id).unwrap();
    has(&text, &["exit status 7\n--- stdout ---\n1\n", "left out", "300000\n", "stderr ---\noh"]);
    assert!(text.len() < 16 << 10);
    has(&client.call("exec", &exec).unwrap(), &["exit status 7", "nothing ran now", "oh"]);
    assert_eq!(world.read("sub/runs"), "ran\n");

    let url = format!("{}/orders", shop.origin);
    let http =
        json!({ "id": "b", "method": "POST", "url": url, "headers": ["X-A: 1"], "body": "@b" });
    assert_eq!(client.allowed("http", &http).unwrap(), "HTTP status 201\n--- body ---\nok");
    let [order] = &shop.orders()[..] else { panic!("one order") };
    assert_eq!((order.header("x-a"), &order.body[..]), (Some("1"), &b"@b"[..]));

    has(&client.call("receipts", &json!({})).unwrap(), &["8 of 8", "APPLIED"]);
    world.stepin("resize agent 30 90").exits(0);
    has(&client.call("inbox", &json!({})).unwrap(), &["SHAPE", "30x90"]);
}

#[test]
fn a_refusal_or_an_unknown_outcome_is_an_error_that_says_what_to_do() {
    let world = World::new();
    let agent = Inside::start(&world);
    let (mut client, _) = Client::of(&world, |script| agent.begin(script));

    let (id, request) = client.ask("exec", &json!({ "id": "a", "argv": ["true"] }));
    world.stepin(&format!("deny {} --reason later", reference(&request))).exits(0);
    has(&client.finish(id).unwrap_err(), &["denied", "later", "Do not ask again"]);

    let slow = json!({ "id": "b", "argv": ["sleep", "600"], "timeout": 0.05 });
    has(&client.allowed("exec", &slow).unwrap_err(), &["INDETERMINATE", "do not repeat it"]);
    has(&client.call("exec", &slow).unwrap_err(), &["unknown outcome", "do not repeat it"]);

    for (arguments, cause) in [
        (json!({ "argv": ["true"] }), "missing field `id`"),
        (json!({ "id": "a b", "argv": ["true"] }), "a name or id is"),
        (json!({ "id": "b", "argv": ["true"] }), "Use a new id"),
        (json!({ "id": "c", "argv": "true" }), "expected a sequence"),
        (json!({ "id": "c", "argv": [] }), "names no program"),
        (json!({ "id": "c", "argv": ["true"], "timeout": -1 }), "a positive number"),
    ] {
        has(&client.call("exec", &arguments).unwrap_err(), &[cause]);
    }
}

#[test]
fn a_call_that_is_cancelled_or_ended_withdraws_its_request() {
    let world = World::new();
    let agent = Inside::start(&world);
    let (mut client, server) = Client::of(&world, |script| agent.begin(script));
    let exec = json!({ "id": "a", "argv": ["touch", "ran"] });

    let (id, request) = client.ask("exec", &exec);
    client.write(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
    until("it is withdrawn", || world.show(&request)["state"] == "withdrawn");

    let (_, request) = client.ask("exec", &exec);
    signal(world.read("pid").trim().parse().unwrap(), Signal::SIGTERM);
    server.finish().exits(0);
    assert_eq!(world.show(&request)["state"], "withdrawn");
    assert!(!world.path("ran").exists());
}

#[test]
fn outside_a_worker_the_tools_are_listed_and_each_is_refused() {
    let world = World::new();
    let (mut client, server) = Client::of(&world, |script| world.sh(script).start());
    let listing = client.send("tools/list", json!({}));
    let tools = client.result(listing)["tools"].take();
    let names = tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap());
    assert_eq!(Vec::from_iter(names.clone()), ["exec", "http", "inbox", "receipts"]);
    let arguments = json!({ "id": "a", "argv": ["true"], "method": "GET", "url": "http://a.test" });
    for name in names {
        has(&client.call(name, &arguments).unwrap_err(), &["no running worker", "stepin run"]);
    }
    drop(client);
    server.finish().exits(0);
}
