//! The ways to carry out an effect, and the mark that one leaves whichever way it took.

use serde::{Deserialize, Serialize};

/// How an effect is carried out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Way {
    Exec,
    Http,
    /// By the agent, after `request`.
    Own,
}

impl Way {
    pub const ALL: [Self; 3] = [Self::Exec, Self::Http, Self::Own];
}

/// The line that an effect leaves, which is also its output.
pub fn mark(actor: &str, id: &str) -> String {
    format!("{actor}.{id}")
}
