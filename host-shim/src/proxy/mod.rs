//! A confined worker's only way to the network, and the person's way to its servers.
//!
//! ```text
//! program ─▶ entrance ─▶ request ─▶ gate ─▶ outbound ─▶ tunnel
//!                                    ▲│
//!                         Act::Open  │▼  Event::Wanted
//! ```
//!
//! The proxy lives in the host, so what has been let through goes on while no runtime is there.

mod entrance;
mod gate;
mod outbound;
mod publish;
mod refusal;
mod request;
mod serve;
mod tunnel;
mod upstream;

pub(crate) use self::entrance::{Entrance, Expected};
pub(crate) use self::gate::Gate;
pub(crate) use self::publish::publish;
pub(crate) use self::serve::Proxy;
pub(crate) use self::upstream::Upstream;
