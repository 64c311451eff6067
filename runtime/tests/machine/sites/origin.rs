//! A web server on loopback, which stands for a host on the network.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread;

/// Serves the files of a directory, and `hello` for `/`. It holds a request for `/hold` open.
pub struct Origin {
    pub address: SocketAddr,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Origin {
    /// At an address for which programs use their proxy.
    pub fn start(files: impl Into<PathBuf>) -> Self {
        Self::at("127.0.0.2", files)
    }

    pub fn at(address: &str, files: impl Into<PathBuf>) -> Self {
        let listener = TcpListener::bind((address, 0)).unwrap();
        let origin = Self { address: listener.local_addr().unwrap(), heads: Arc::default() };
        let (heads, files) = (origin.heads.clone(), files.into());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (heads, files) = (heads.clone(), files.clone());
                thread::spawn(move || serve(&client, &heads, &files));
            }
        });
        origin
    }

    /// The head of each request so far. A connection that sent nothing counts too.
    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

fn serve(mut client: &TcpStream, heads: &Mutex<Vec<String>>, files: &Path) -> std::io::Result<()> {
    let mut lines = BufReader::new(client).lines().map_while(Result::ok);
    let head = lines.by_ref().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    heads.lock().unwrap().push(head.clone());
    let body = match head.split(' ').nth(1).unwrap_or_default() {
        // As a proxy, it answers for every host itself.
        _ if head.starts_with("CONNECT") => {
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            return serve(client, heads, files);
        }
        "/hold" => {
            return client
                .write_all(b"HTTP/1.1 200 OK\r\n\r\nheld\n")
                .map(|()| lines.for_each(drop));
        }
        path if path.ends_with('/') => Ok(b"hello\n".into()),
        path => std::fs::read(files.join(path.trim_start_matches('/'))),
    };
    let (status, body) = body.map_or((404, Vec::new()), |body| (200, body));
    write!(
        client,
        "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
        body.len()
    )?;
    client.write_all(&body)
}
