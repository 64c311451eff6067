//! What takes over the terminal, and gives it back however it ends.

pub mod attach;
mod board;
pub mod demo;
mod fullscreen;
mod keyboard;
mod overview;
mod pager;
pub mod review;

pub use self::fullscreen::interruption;
