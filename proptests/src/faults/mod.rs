//! The fault sources. They know how to break things, and nothing of what should follow.

pub mod disk;
pub mod home;
pub mod index;
pub mod sources;
pub mod traps;
pub mod victims;
