//! What an agent asks to do, and the text that a person approves.
//!
//! Bytes are read strictly (`json`), `structure` gives their class, and `text` lays
//! them out. Every untrusted string passes through `escape`, which asks `glyph` what a reader
//! could miss or mistake.
//!
//! Approvals name the text's hash, so any change to the text needs a new [`TEXT_VERSION`]. That
//! includes an upgrade of the Unicode tables or of the diff library.

mod diff;
mod escape;
mod glyph;
mod json;
mod layout;
mod limits;
mod opaque;
mod patch;
mod payload;
mod structure;
mod text;

pub use self::escape::escape;
pub use self::limits::{MAX_PAYLOAD_BYTES, MAX_PAYLOAD_DEPTH, PayloadError};
pub use self::payload::Payload;
pub use self::text::TEXT_VERSION;
pub use super::class::{Class, UnknownClass};
pub use super::scope::Subject;

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
