//! Plain words for what the ledger holds, as the command prints them.
//!
//! [`describe`] says in one line what a [`Story`](crate::Story) is, and what is known of it.

mod lead;
mod phrases;
mod story;
mod worker;
mod worktree;

pub use stepin_actors::git::GIT_UNCONFINED;

pub use self::phrases::{
    counted, listed, members_of, need_in_words, outcome_note, oversight_in_words, reason_in_words,
    roughly,
};
pub use self::story::{StoryLine, Tone, describe};
pub use self::worker::{short_path, wants};
pub use self::worktree::removal_in_words;
