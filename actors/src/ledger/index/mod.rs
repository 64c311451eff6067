//! The indexes. Each is a list of places in the journal, in order.
//!
//! A list's newest entries are in memory, and go to disk in bulk, off the path of an append. What a
//! crash takes of them is read again from the journal.

mod flush;
mod list;
mod listing;
mod memory;
mod pages;
mod retired;
pub(super) mod snapshot;

pub(super) use self::list::{Facet, IndexEntry, List};
pub(super) use self::listing::{ListInMemory, Listing};
pub(super) use self::memory::{Index, Lengths};
pub(super) use self::pages::{Pages, Stale};
