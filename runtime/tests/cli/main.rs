//! The `stepin` command as people and scripts use it: the real binary, through real terminals.

mod settings;
mod sizes;
mod support;
mod workers;
