//! Enough of an HTTP server for a mock: one request on each connection, plain or within TLS.

use std::io::{self, BufRead, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use serde_json::Value;

/// Listens on loopback, and gives each connection a thread.
pub fn serve(answer: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, answer) = (listener.local_addr().unwrap(), Arc::new(answer));
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let answer = answer.clone();
            thread::spawn(move || answer(client));
        }
    });
    address
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub target: String,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn read(client: &mut impl BufRead) -> io::Result<Self> {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            if client.read_until(b'\n', &mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut parsed = httparse::Request::new(&mut headers);
        parsed.parse(&head).unwrap();
        let owned = |header: &httparse::Header| {
            (header.name.to_ascii_lowercase(), String::from_utf8_lossy(header.value).into_owned())
        };
        let mut request = Self {
            method: parsed.method.unwrap().into(),
            target: parsed.path.unwrap().into(),
            headers: parsed.headers.iter().map(owned).collect(),
            body: Vec::new(),
        };
        assert_eq!(request.header("transfer-encoding"), None, "only whole bodies are read");
        let length = request.header("content-length").map_or(0, |it| it.parse().unwrap());
        request.body.resize(length, 0);
        client.read_exact(&mut request.body)?;
        Ok(request)
    }

    /// `name` is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(its, _)| its == name).map(|(_, value)| value.as_str())
    }

    /// The body, or null if that is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

pub struct Response {
    status: u16,
    content_type: &'static str,
    body: String,
}

impl Response {
    pub fn json(status: u16, body: &Value) -> Self {
        Self { status, content_type: "application/json", body: body.to_string() }
    }

    /// Server-sent events, each named by its member `type` if it has one.
    pub fn events(events: &[Value]) -> Self {
        let written = |event: &Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        let body = events.iter().map(written).collect();
        Self { status: 200, content_type: "text/event-stream", body }
    }

    pub fn send(&self, mut client: impl Write) -> io::Result<()> {
        let Self { status, content_type, body } = self;
        let head = format!(
            "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Type: {content_type}\r\n\
            Content-Length: {}\r\n\r\n",
            body.len()
        );
        client.write_all((head + body).as_bytes())?;
        client.flush()
    }
}
