//! Attaching this process's terminal to a worker.
//!
//! The host reads and writes the person's terminal itself. This process stays to ask the daemon for
//! what needs a record, a span for keys or a SHAPE for the window, and to put the terminal back.
//!
//! `client` is that process's life, and each `view` runs the library's driver over the daemon's
//! `acts`. `terminal` has raw mode, `signals` job control, and `host` copes with a silent host.

mod client;
mod host;
mod signals;
mod terminal;
mod view;

pub use self::client::{AttachAs, Attaching};
pub use self::terminal::window_size;
