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

mod caches;
mod git_config;
mod launch;
pub(crate) mod links;
mod policy;
pub(crate) mod program;
pub(crate) mod protected;
mod repository;
mod secrets;
mod settings;
pub(crate) mod triggers;

pub(crate) use self::launch::Surroundings;
pub(crate) use self::policy::SCRATCH;
pub(crate) use self::repository::project_of;
pub use self::secrets::is_credential;
pub use self::settings::ProjectSettings;
pub(crate) use self::settings::SettingsFile;

pub use self::triggers::ProtectedItem;
