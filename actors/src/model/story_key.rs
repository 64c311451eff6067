//! How the records of one act, its story, are looked up.

use super::{Name, Ref};

/// Whose acts: a person's on the agent, or the agent's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    /// Records with a `target_actor`.
    Intervention,
    /// Records of an `actor`'s effects.
    Effect,
    /// Records of the tool calls that it attests.
    Call,
}

/// A way to find one story.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    /// By its reference.
    Ref(Ref),
    /// The latest under this actor and this caller's id.
    Id(Side, Name, Name),
    /// The start of this name's latest run, also if that has been removed.
    Run(Name),
}
