//! The ways to carry out an effect, and the mark that one leaves whichever way it took.

use serde::{Deserialize, Serialize};
use stepin::Class;

/// How an effect is carried out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Way {
    Exec,
    Http,
    /// By the agent, after `request`.
    Own,
    /// By the embedder's code, which `perform` calls in the bracket.
    Embedder,
}

impl Way {
    pub const ALL: [Self; 4] = [Self::Exec, Self::Http, Self::Own, Self::Embedder];

    /// The class of its effects. A grant names that, and not who carries them out.
    pub fn class(self) -> Class {
        match self {
            Self::Exec => Class::Command,
            Self::Http => Class::Http,
            Self::Own | Self::Embedder => Class::Other,
        }
    }
}

/// The line that an effect leaves, which is also its output.
pub fn mark(actor: &str, id: &str) -> String {
    format!("{actor}.{id}")
}
