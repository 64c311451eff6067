//! Four accounts of one run, each taken without the others' help.
//!
//! | Account | Source |
//! |---|---|
//! | [`journal`] | the bytes on disk, through a parser and hashing of its own |
//! | [`witness`] | a program inside each terminal, which reports what reached it, and when it ran |
//! | [`outside`] | a file that each effect adds a line to when it really runs |
//! | [`diary`] | what each caller asked, and was told, as a [`call`] |
//!
//! While a world runs, what a [`subscriber`] was told is held against the [`truth`], which comes from
//! the journal and each [`process`].

pub mod call;
pub mod diary;
mod evidence;
mod files;
pub mod id;
pub mod journal;
pub mod outside;
pub mod process;
pub mod rule;
pub mod subscriber;
mod tenure;
pub mod time;
pub mod truth;
pub mod way;
pub mod witness;

pub use self::evidence::{Case, Evidence, Life};
pub use self::files::{Files, read_files, write_files};
pub use self::tenure::Tenures;
