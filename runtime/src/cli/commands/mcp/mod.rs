//! `mcp`: an agent's own commands, as tools of the Model Context Protocol.
//!
//! `tools` is what a model is told, and `server` routes its calls. `asking` sees one effect
//! through, and `reply` says what came of it, with an `excerpt` of its output.

mod asking;
mod excerpt;
mod reply;
mod server;
mod tools;

pub use self::server::serve;
