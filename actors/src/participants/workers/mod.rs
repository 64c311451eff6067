//! The listed workers, as everyone but their terminals has them: a handle for each, which gives its
//! status and takes requests for its host.

mod handle;
mod host_files;
mod hosts;
mod list;
mod replies;
mod send_order;
mod status;

pub(crate) use self::handle::WorkerHandle;
pub(in crate::participants) use self::handle::{TerminalMessage, ToSend};
pub(crate) use self::host_files::HostFiles;
pub(crate) use self::hosts::Hosts;
pub use self::list::WorkerList;
pub(crate) use self::list::{ListChange, NameClaim};
pub(in crate::participants) use self::replies::{Asker, Waiters};
pub(crate) use self::replies::{Replies, Silence};
pub(crate) use self::send_order::Turn;
pub(crate) use self::status::{AgentStatus, HostStatus};
