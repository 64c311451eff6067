//! Attaching this process's terminal to a worker.
//!
//! The host reads and writes the person's terminal itself. This process stays to ask the daemon for
//! what needs a record, a span for keys or a SHAPE for the window, and to put the terminal back.
//!
//! `client` is that process's life, and `rounds` takes a person between workers and the overview.
//! At each worker a `view` runs the library's driver, and `calls` tells who else needs them.
//! `terminal` has raw mode, `signals` job control, and `host` copes with a silent host.

mod calls;
mod client;
mod host;
mod rounds;
mod signals;
mod terminal;
mod view;

pub use self::client::Attaching;
pub use self::terminal::window_size;
pub use self::view::AttachAs;
