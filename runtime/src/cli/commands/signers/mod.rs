//! Seats and sentinels, which prove themselves by signature.

mod keys;
mod members;
mod seat;
mod sentinel;

pub use self::keys::KeygenArgs;
pub use self::seat::{SeatArgs, VoteArgs};
pub use self::sentinel::SentinelArgs;
