//! What crosses a host's socket, and the frames that carry it.
//!
//! A connection opens with a [`Hello`] and its [`Welcome`]. A runtime then sends [`Request`]s and
//! reads [`Event`]s. A viewer's side is in [`crate::viewer`].

pub(crate) mod client;
mod cues;
mod events;
pub mod frame;
mod hello;
mod network;
pub(crate) mod picture;
mod policy;
mod requests;
mod values;
pub(crate) mod viewing;

pub use self::cues::{Cue, CuesShown};
pub use self::events::{Event, Executed, Refused, Reply, Shortfall, Status, Typed};
pub use self::hello::{Attached, ForAgent, Hello, Start, VERSION, Welcome};
pub use self::network::{Destination, HostName, HostPattern, InvalidHost};
pub use self::policy::{Confinement, Placeholder, Policy, ProtectedPath};
pub use self::requests::{Act, Ask, Pass, Request, UNRECORDED};
pub use self::values::{Attachment, Bytes, Caller, Program, Scrollback, Stream};
pub use crate::sys::exit::Exit;
pub use crate::sys::limits::ProcessLimits;
pub use crate::sys::size::{Pixels, Size};
pub use crate::sys::tree::Reach;
