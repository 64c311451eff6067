//! An order server on loopback. It takes every request whose proof holds, however often it comes.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use stepin::proof::Received;
use stepin::{Proof, PublicKey};

use super::{World, eventually};

pub struct Shop {
    pub origin: String,
    pub key: PublicKey,
    orders: Arc<Mutex<Vec<Order>>>,
}

#[derive(Clone, Debug)]
pub struct Order {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Shop {
    /// It answers each path with what `reply` gives and closes, or with `None` stays silent.
    pub fn open(world: &World, reply: fn(&str) -> Option<&'static [u8]>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let key = world.stepin("key").exits(0).stdout.trim().parse().unwrap();
        let shop = Self { origin: origin.clone(), key, orders: Arc::default() };
        let orders = shop.orders.clone();
        let serve = move |mut stream: TcpStream| {
            let order = Order::read(&stream, &origin)?;
            if Proof::check(&key, order.received()).is_err() {
                return stream.write_all(b"HTTP/1.1 403 Unproven\r\ncontent-length: 0\r\n\r\n");
            }
            let reply = reply(&order.url[origin.len()..]);
            orders.lock().unwrap().push(order);
            match reply {
                Some(reply) => stream.write_all(reply),
                None => stream.read_to_end(&mut Vec::new()).map(drop),
            }
        };
        thread::spawn(move || listener.incoming().for_each(|stream| drop(stream.and_then(&serve))));
        shop
    }

    /// Waits until it has taken an order, and gives all that it has.
    #[track_caller]
    pub fn orders(&self) -> Vec<Order> {
        let taken = || Some(self.orders.lock().unwrap().clone()).filter(|all| !all.is_empty());
        eventually(|| taken().ok_or("the shop has no order".into()))
    }
}

impl Order {
    pub fn received(&self) -> Received<'_> {
        Received { method: &self.method, url: &self.url, headers: &self.headers, body: &self.body }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other == name).map(|(_, value)| &**value)
    }

    fn read(stream: &TcpStream, origin: &str) -> io::Result<Self> {
        let mut stream = BufReader::new(stream);
        let mut head = stream.by_ref().lines().map_while(Result::ok).take_while(|l| !l.is_empty());
        let first = head.next().unwrap_or_default();
        let [method, path, _] = first.split(' ').collect::<Vec<_>>()[..] else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let header = |line: String| line.split_once(": ").map(|(a, b)| (a.into(), b.into()));
        let url = format!("{origin}{path}");
        let headers = head.filter_map(header).collect();
        let mut order = Self { method: method.into(), url, headers, body: Vec::new() };
        order.body = vec![0; order.header("content-length").map_or(0, |n| n.parse().unwrap())];
        stream.read_exact(&mut order.body).map(|()| order)
    }
}
