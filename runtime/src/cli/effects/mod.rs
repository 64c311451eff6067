//! An agent's effects, from inside a worker. `ask` is what `exec`, `http` and `request` share.

mod ask;
mod exec;
mod http;
mod request;

pub use self::exec::Exec;
pub use self::http::Http;
pub use self::request::{Report, Request};
