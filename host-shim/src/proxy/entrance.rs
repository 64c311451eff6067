//! Where the proxy listens, and what it has been told of the connections that are about to come.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::Mutex;

use super::gate::Gate;
use crate::protocol::{Destination, HostName, HostPattern};

pub(crate) struct Entrance {
    pub address: SocketAddr,
    /// Whether others can connect to it too, so that it takes only those that it expects.
    pub is_shared: bool,
    pub gate: Arc<Gate>,
    hosts: Vec<HostPattern>,
    /// By the address that each will come from.
    expected: Mutex<HashMap<SocketAddr, Expected>>,
}

/// What a connection to the proxy is.
#[derive(PartialEq)]
pub(crate) enum Expected {
    /// It will say where it is going.
    Asking,
    /// Its program thinks that it has connected to this place itself.
    Direct(Destination),
}

impl Entrance {
    pub fn new(address: SocketAddr, is_shared: bool, hosts: Vec<HostPattern>) -> Self {
        Self { address, is_shared, gate: Arc::default(), hosts, expected: Mutex::default() }
    }

    /// What a person has allowed, if this port on loopback is that.
    pub fn allowed_at(&self, address: SocketAddr) -> Option<Destination> {
        HostName::of_loopback(address.ip())
            .map(|host| Destination { host, port: address.port(), address: None })
            .find(|it| self.gate.is_open(it) || self.hosts.iter().any(|host| host.allows(it)))
    }

    pub fn expect(&self, from: SocketAddr, to: Expected) {
        self.expected.lock().insert(from, to);
    }

    /// Takes back what [`Self::expect`] was told.
    pub fn take(&self, from: SocketAddr) -> Option<Expected> {
        self.expected.lock().remove(&from)
    }
}
