//! The tree, the bracket, and each thing that a caller can do with them.

mod bracket;
mod connection;
mod context;
mod custody;
mod deadlines;
mod flights;
mod intervene;
mod look;
mod probe;
mod run;
mod tree;
mod workers;

pub use self::connection::Connection;
pub use self::context::{Context, Notice, Refused};
pub use self::custody::Forgotten;
pub use self::deadlines::Deadlines;
pub(crate) use self::flights::Flight;
pub use self::intervene::{Aim, Deed, MAX_TEXT};
pub use self::look::{Status, WorkerInfo, WorkerState};
pub use self::probe::{HostLink, Killed, Passage, Point, Probe};
pub use self::run::Run;
pub use self::tree::{Settings, Tree};
