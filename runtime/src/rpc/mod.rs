//! A world behind a Unix socket, and the clients that reach it there.
//!
//! The socket serves the same [`requests`](crate::requests) as the library's handles. The kernel
//! says who each client is: a person may make a person's requests, a worker's process may make that
//! agent's, and nothing that a client says changes which it is.
//!
//! The protocol is that of this version only, so a program that must outlast an upgrade should run
//! the `stepin` command instead.

mod admission;
mod blocking;
mod client;
mod connection;
mod dialing;
mod dispatch;
mod identity;
mod server;
mod switchboard;
mod wire;

pub use self::blocking::{BlockingClient, Deadline};
pub use self::client::Client;
pub use self::server::serve;
pub use self::wire::PROTOCOL;
