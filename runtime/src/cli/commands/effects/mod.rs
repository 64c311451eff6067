//! An agent's effects, from inside a worker. `ask` is what `exec`, `http` and `request` share.

mod ask;
mod exec;
mod http;
mod request;

pub use self::exec::ExecArgs;
pub use self::http::{HttpArgs, with_headers};
pub use self::request::{ReportArgs, RequestArgs};
