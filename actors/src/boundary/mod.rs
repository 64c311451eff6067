//! A confined worker's terms, and the policy that they make on this disk. All of it blocks.
//!
//! | File | Job |
//! |---|---|
//! | `repository`, `settings` | which project a directory is in, and what a person has allowed there |
//! | `launch` | checks a launch's terms, and adds those of its place |
//! | `secrets`, `caches`, `protected` | what is hidden, what is private, and what must not change |
//! | `policy` | puts those together for a host |
//! | `triggers`, `git_config` | what would run unasked, so that a change to it can be seen |
//! | `program` | what a command's name leads to |
//! | `trees` | deletes what a worker has written |
//! | `outfit`, `agent_files`, `sign_ins` | what an agent's program is given, and where that is kept |

mod agent_files;
mod caches;
mod git_config;
mod launch;
pub(crate) mod links;
mod outfit;
mod policy;
pub(crate) mod program;
pub(crate) mod protected;
mod repository;
mod secrets;
mod settings;
mod sign_ins;
mod trees;
pub(crate) mod triggers;

pub use self::agent_files::{AgentFiles, Entry};
pub(crate) use self::launch::Surroundings;
pub use self::outfit::{Occasion, Outfit, Outfitter};
pub(crate) use self::policy::SCRATCH;
pub(crate) use self::repository::{Checkout, bytes_of, git_directories, project_of};
pub use self::secrets::is_credential;
pub use self::settings::ProjectSettings;
pub(crate) use self::settings::SettingsFile;
pub use self::sign_ins::SignIn;
pub(crate) use self::sign_ins::SignIns;

pub(crate) use self::trees::remove_tree;
pub use self::triggers::ProtectedItem;
