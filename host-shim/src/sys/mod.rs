//! What stepin asks of Linux. No unsafe code exists outside this module.

#![allow(unsafe_code)]

pub mod confine;
mod freezer;
pub mod identity;
pub(crate) mod port;
mod proc;
pub mod process;
pub(crate) mod pty;
pub mod socket;
pub(crate) mod tree;
pub mod tty;
