//! The parts of stepin that a refusal can name.

use serde::{Deserialize, Serialize};

/// A part of stepin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Component {
    /// The world as a whole, or its API.
    World,
    /// The ledger and its writer.
    Receipts,
    /// The peer registry.
    Peers,
    /// The coordinator, and the rules that it applies.
    Coordinator,
    /// A worker's terminal actor.
    Terminal,
    /// A worker's host.
    Host,
    /// The server, or the connection to it.
    Server,
}

display_as_stored!(Component);
