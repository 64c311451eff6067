//! Receipts: the journal's one writer. The actor hands each message to a thread, which may block.

mod actor;
mod append;
mod handle;
mod writer;

pub(crate) use self::append::{Append, Done, Lease};
pub(crate) use self::handle::Receipts;
