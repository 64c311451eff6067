//! What holds a confined worker to its [`Policy`](crate::protocol::Policy).
//!
//! | | At `full` | At `basic` |
//! |---|---|---|
//! | files | mounts of its own, in `view` and `protect` | Landlock, in `ruleset` |
//! | processes | a process namespace | Landlock, or else `signals` |
//! | the network | a network namespace | `routes` |
//! | Unix sockets | `routes` | `routes` |
//!
//! The `filter` hands the `supervisor` each call that the kernel cannot judge by itself. An
//! `enclosure` has all of that for one worker, and `support` finds what this machine can do. A
//! `sandbox` has the same walls and no supervisor, for a command that stepin runs itself.

mod enclosure;
mod filter;
mod own_listeners;
mod paths;
mod placeholders;
mod protect;
mod routes;
mod ruleset;
mod sandbox;
mod signals;
mod sockets;
mod supervisor;
mod support;
mod terminals;
mod view;

pub(crate) use self::enclosure::Enclosure;
pub(crate) use self::ruleset::for_outside;
pub use self::sandbox::Sandbox;
pub use self::support::{Obstacle, Support};
pub use crate::sys::bounded::{Bounds, Finished};
