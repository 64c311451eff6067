//! The commands. Each parses its arguments, makes its calls, and prints.
//!
//! `definition` lists them all, and `help` puts them under headings.

mod attach;
mod completions;
mod daemon;
mod deciding;
mod definition;
mod demo;
mod doctor;
mod effects;
mod evidence;
mod freeze;
mod grants;
pub mod help;
pub mod hook;
mod inbox;
mod intervene;
mod log;
mod man;
mod mode;
mod project;
mod review;
mod run;
mod signers;
mod status;
mod terms;
mod worker_list;
mod workers;

pub use self::definition::Cli;
