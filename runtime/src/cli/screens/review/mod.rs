//! The screen of `stepin review`.
//!
//! The `event_loop` brings keys and the daemon's replies to one `state`, which `draw` paints.
//! `calls` talk to the daemon on other threads. `pager` wraps and scrolls a text, `arming` says
//! when a `y` counts, and `grantor` accepts the offer of a grant.

mod arming;
mod calls;
mod draw;
mod event_loop;

mod pager;
mod state;

pub use self::event_loop::run;
