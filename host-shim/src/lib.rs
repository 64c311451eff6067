//! The terminal host of [stepin](https://docs.rs/stepin): one PTY, its process tree and its screen.
//!
//! A host holds no authority and knows no ledger. It does what an attached runtime asks, and says
//! what it measured. It outlives that runtime, so a crash above it closes no terminal.
//!
//! ```text
//! runtime ── protocol::Request ──▶ host ◀──▶ PTY ◀──▶ program
//!         ◀─ protocol::Event   ──   ▲
//!                                   └── viewers: raw output out, keys in while a span is open
//! ```
//!
//! Each folder uses only those above it.
//!
//! | Folder | Holds |
//! |---|---|
//! | [`sys`] | what stepin asks of Linux, and all of its unsafe code |
//! | [`protocol`] | what crosses a host's socket |
//! | `screen` | what a terminal shows and sends, and how to repaint one |
//! | `proxy` | a confined worker's way to the network |
//! | [`confine`] | what holds a confined worker to its policy |
//! | `host` | the loop around one PTY, and the [`Launcher`] that starts it |

pub mod confine;
mod host;
pub mod protocol;
mod proxy;
mod screen;
pub mod sys;

pub use self::host::{Launcher, LinkReader, LinkWriter, run_if_host};

pub mod viewer {
    //! A viewer's connection to a host.
    //!
    //! The viewer hands over two descriptors, for keys and for output, and the host reads and
    //! writes them itself, so no third process is on the path of a keystroke. The connection then
    //! carries only the viewer's [`ViewerState`], each time that it changes, and its
    //! [`ViewerAsk`]s.

    pub use crate::protocol::client::{Viewer, Watcher, host_version};
    pub use crate::protocol::picture::{Colour, Look, Picture, Stretch};
    pub use crate::protocol::viewing::{
        Key, ViewerAsk, ViewerEnd, ViewerOptions, ViewerState, Visit,
    };
    pub use crate::screen::StandIn;
}
