//! `stepin hook`, which an agent's program runs around each prompt and tool call.
//!
//! The library's adapters do all the translating. `run` is one run of the hook: it reads `stdin`,
//! talks to the daemon, and has `gate` wait for a decision. `install` sets the hook up.

mod args;
mod gate;
mod install;
mod options;
mod run;
mod stdin;

pub use self::args::{HookArgs, run_if_plain};
