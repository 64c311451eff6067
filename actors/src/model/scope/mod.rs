//! What a grant reaches. Whatever is in doubt does not match, and so goes to a person.

mod directory;
mod error;
mod exact;
mod matching;
mod moving;
mod preset;
pub mod programs;
mod protected;
mod script;
mod shell;
mod subject;
mod url;

pub use directory::Directory;
pub use error::ScopeError;
pub use exact::Exact;
pub use matching::{Rules, Scope, covers};
pub use preset::{Preset, UnknownPreset};
pub(crate) use protected::IN_GIT;
pub use protected::{Owner, Protected};
pub use shell::LeadingWords;
pub(crate) use subject::Operation;
pub use subject::Subject;
pub use url::UrlPrefix;

#[cfg(test)]
mod tests;
