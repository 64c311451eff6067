//! The commands. Each parses its arguments, makes its calls, and prints.
//!
//! `definition` lists them all, and `help` puts them under headings.

mod ack;
mod attach;
mod completions;
mod daemon;
mod deciding;
mod definition;
mod demo;
mod diff;
mod doctor;
mod effects;
mod evidence;
mod freeze;
mod grants;
pub mod help;
pub mod hook;
mod inbox;
mod intervene;
mod limits;
mod log;
mod man;
mod mcp;
mod mode;
mod project;
mod remove;
mod restart;
mod review;
mod run;
mod screen;
mod send;
mod several;
mod signers;
mod status;
mod stop;
mod terms;
mod wait;
mod worker_list;
mod worktree_option;
