//! The `stepin` command. Each of these uses only those above it:
//!
//! | | |
//! |---|---|
//! | `print/` | output, for people or as JSON |
//! | `exit`, `done` | how a command ends, and what it has changed so far |
//! | `input`, `config`, `processes` | what is read from arguments, the settings and /proc |
//! | `daemon/` | the daemon's process, and starting and stopping it |
//! | `client/` | calls to the daemon, and to the hosts when it does not answer |
//! | `screens/` | what takes over the terminal: attach, review and the demo |
//! | `commands/` | each command, which parses, calls and prints |
//! | `entry` | `main` |

mod client;
mod commands;
mod config;
mod daemon;
mod done;
mod entry;
mod exit;
mod input;
mod print;
mod processes;
mod screens;

pub use self::entry::main;
