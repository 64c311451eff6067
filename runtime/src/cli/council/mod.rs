//! Seats and sentinels, which prove themselves by signature.

mod keys;
mod members;
mod seat;
mod sentinel;

pub use self::keys::Keygen;
pub use self::seat::{Seat, Vote};
pub use self::sentinel::Sentinel;
