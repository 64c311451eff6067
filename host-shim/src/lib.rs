//! The terminal host of [stepin](https://docs.rs/stepin): one PTY, its process tree and its screen.
//!
//! A host holds no authority and knows no ledger. It does what an attached runtime asks, and says
//! what it measured. It outlives that runtime, so a crash above it closes no terminal.
//!
//! ```text
//! runtime ── protocol::Request ──▶ host ◀──▶ PTY ◀──▶ program
//!         ◀─ protocol::Report  ──   ▲
//!                                   └── viewers: raw output out, keys in while a span is open
//! ```
//!
//! All of stepin's Linux-specific and unsafe code is in [`sys`].

pub mod confine;
pub mod frame;
mod host;
mod launch;
pub mod protocol;
mod screen;
pub mod sys;
pub mod viewer;

pub use launch::{Launcher, LinkReader, LinkWriter, run_if_host};
