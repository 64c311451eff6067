//! Deciding requests: the screen of `stepin review`, and a pane of the overview.
//!
//! The `event_loop` brings keys and the daemon's replies to one `state`, which `draw` paints.
//! `calls` talk to the daemon in other tasks, and `arming` says when a `y` counts.

mod arming;
mod calls;
mod draw;
mod event_loop;
mod state;

pub(super) use self::calls::{DaemonCalls, DaemonReply};
pub(super) use self::draw::{deciding_keys, in_hand};
pub use self::event_loop::run;
pub(super) use self::state::Review;
