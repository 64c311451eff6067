//! Workers' checkouts, and the worktrees that stepin makes for them. All of it blocks.
//!
//! | File | Job |
//! |---|---|
//! | `command` | runs git confined, since an agent can have made git run anything there |
//! | `work` | what has changed in a checkout |
//! | `place` | where worktrees lie, and how one is known for stepin's |
//! | `making`, `removal` | making a worktree with its branch, and taking both away |
//! | `remains`, `build_output` | what would be lost with a worktree, and what would not |

mod build_output;
mod command;
mod making;
mod place;
mod remains;
mod removal;
mod work;

pub use self::command::GIT_UNCONFINED;
pub(crate) use self::command::GitMeans;
pub(crate) use self::making::Source;
pub(crate) use self::place::numbered;
pub use self::remains::{Remainder, RemainderKind};
pub use self::removal::{BranchFate, Cleanup, WorktreeFate};
pub use self::work::{ChangedFile, Detail, Diff, Work};
