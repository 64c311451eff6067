//! The world under test, and how a fault is brought to bear on it.

mod strikes;
mod world;

pub use self::strikes::{arm, strike};
pub use self::world::{Rig, SMALL, note_seal, start};
