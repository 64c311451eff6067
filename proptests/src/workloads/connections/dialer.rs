//! The confined worker: once there is a file `go` it connects through its proxy, and sends one
//! line.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use anyhow::{Context, Result, ensure};

pub fn dial(origin: &str) -> Result<()> {
    let proxy = std::env::var("https_proxy")?;
    while !std::fs::exists("go")? {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    let mut stream = TcpStream::connect(proxy.strip_prefix("http://").context("no proxy")?)?;
    // The line goes with the request, so that it is there to be let out at the earliest moment.
    stream.write_all(format!("CONNECT {origin} HTTP/1.1\r\n\r\nsecret\n").as_bytes())?;
    let answer: Vec<_> = BufReader::new(stream).lines().collect::<Result<_, _>>()?;
    ensure!(answer.last().is_some_and(|line| line == "thanks"), "{answer:?}");
    Ok(())
}
