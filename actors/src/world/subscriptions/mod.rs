//! Subscriptions: a snapshot, and then each change.
//!
//! A subscriber does its own work, when it asks for its next item, and no actor knows of it. So a
//! slow one delays nobody, and no restart loses one. One that has fallen too far behind gets a new
//! snapshot.

mod notices;
mod records;
mod requests;
mod sources;
mod stream;
mod update;
mod workers;

pub use self::notices::Notice;
pub use self::sources::Subscriptions;
pub use self::stream::Subscription;
pub use self::update::{Listed, Update};
pub use self::workers::RunUpdate;
