//! The daemon's process, and what commands do to it.
//!
//! `serve` is the process. It keeps a `log`, runs the `notify` command, and ends on its home's
//! `deletion`. Commands `start` and `stop` it, and find the `holder` of a home. `service` is its
//! life under a service manager.

mod deletion;
mod holder;
mod log;
mod notify;
mod serve;
pub mod service;
mod start;
mod stop;

pub use self::holder::{PROBE_TIME, is_silent};
pub use self::serve::run;
pub use self::start::start;
pub use self::stop::stop;
