//! What takes over the terminal, and gives it back however it ends.

pub mod attach;
pub mod demo;
mod fullscreen;
pub mod review;

pub use self::fullscreen::interruption;
