//! Puts the hook into a program's own settings, and takes it out.

mod file;
mod handlers;
mod scope;

pub use self::handlers::Installation;
pub use self::scope::SettingsScope;
