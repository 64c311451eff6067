//! A private world to play with and crash. It uses only the public API and `stepin::faults`.
//!
//! `stage` is the world and its faults, `order` is an effect on it, and `knowledge` says what an
//! act left known. `tour` narrates them, and `play` puts them under keys, and keeps the `picture`
//! that `draw` and `panes` paint.

mod draw;
mod knowledge;
mod order;
mod panes;
mod picture;
pub mod play;
mod stage;
pub mod tour;

pub use self::stage::DemoStage;
