//! Installing the hook in a program's JSON settings.
//!
//! `scope` finds the `file`, and `handlers` are stepin's entries in it.

mod file;
mod handlers;
mod scope;

pub use self::handlers::{DECLARED_TIMEOUT, Handlers};
pub use self::scope::SettingsScope;
