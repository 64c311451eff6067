//! What is kept of a git worktree that stepin has made.

use serde::{Deserialize, Serialize};
use stepin_host::protocol::Bytes;

/// A worktree that stepin has made, as it was then. An agent can change what git's files say of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Worktree {
    /// Its top directory.
    pub directory: Bytes,
    /// The branch that was checked out in it.
    pub branch: String,
    /// Whether stepin made that branch too. It deletes no other.
    pub is_new_branch: bool,
    /// The commit that was checked out.
    pub(crate) start: String,
    /// The branch of the checkout that it was made from, unless that had none.
    pub(crate) parent: Option<String>,
    /// Its own git directory.
    pub(crate) git: Bytes,
    /// The one that it shares with the rest of its repository.
    pub(crate) common: Bytes,
}
