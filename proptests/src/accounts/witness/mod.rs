//! What really reached each terminal, by the word of the program inside it.
//!
//! A witness reports over a socket of its own, past the runtime and the host. It ends when that
//! closes, so none outlives the harness.

mod hearing;
mod program;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::hearing::Witnesses;
pub use self::program::{command, testify};

/// How often a witness shows that it runs.
pub const TICK: Duration = Duration::from_millis(10);

/// What a witness is asked to do. It reports all that it has seen, and then confirms.
#[derive(Clone, Copy)]
pub enum WitnessOrder {
    Look,
    /// Goes back to the first size. The kernel ignores a resize to the current one, so only this
    /// lets a repeated SHAPE show.
    Shrink,
}

/// All that one witness reported. Sizes that follow each other closely may be seen as the last.
#[derive(Clone, Debug, Default)]
pub struct Testimony {
    /// That of the connection that ran it.
    pub label: String,
    pub pid: u32,
    pub sizes: Vec<(u64, u64)>,
    pub lines: Vec<String>,
    pub terms: usize,
    /// Times at which it ran: its first, and then one for each [`TICK`] that it was not held.
    pub stirred: Vec<Duration>,
    pub gone: bool,
}

/// One line from a witness.
#[derive(Serialize, Deserialize)]
enum WitnessMessage {
    Hello(String, u32, Duration),
    Size(u64, u64),
    Line(String),
    Term,
    Stirred(Duration),
    Done,
}
