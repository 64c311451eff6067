//! What stepin asks of Linux. No unsafe code exists outside this module.

#![allow(unsafe_code)]

pub(crate) mod aside;
pub(crate) mod bounded;
pub(crate) mod exit;
pub(crate) mod foreground;
mod freezer;
pub mod identity;
pub(crate) mod keeper;
mod leaders;
pub(crate) mod limits;
pub mod listener;
pub(crate) mod listening;
pub(crate) mod mounts;
pub mod network;
pub(crate) mod notification;
pub mod path;
pub(crate) mod port;
mod proc;
pub mod process;
pub(crate) mod pty;
pub(crate) mod restrictions;
pub(crate) mod size;
pub mod socket;
mod survey;
pub(crate) mod tree;
pub mod tty;
pub mod watcher;
pub(crate) mod worker_command;
