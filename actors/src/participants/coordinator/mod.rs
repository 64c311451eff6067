//! The coordinator: the total order of decisions.
//!
//! It decides against durable and queued records together, and goes straight on to the next
//! command. The caller is answered when the records are durable. It never waits for a terminal, nor
//! for a read of the disk: a caller brings the stories that its command needs.

mod actor;
mod books;
mod handle;
mod in_flight;

pub(crate) use self::actor::Committed;
pub use self::handle::Coordinator;
pub(crate) use self::in_flight::InFlight;
