//! What an agent asks to do, and the text that a person approves.
//!
//! Bytes are read strictly (`json`), their structure gives a class (`shape`), and `text` lays
//! them out. Every untrusted string passes through `escape`, which asks `glyph` what a reader
//! could miss or mistake.
//!
//! Approvals name the text's hash, so any change to the text needs a new [`TEXT_VERSION`]. That
//! includes an upgrade of the Unicode tables or of the diff library.

mod diff;
mod escape;
mod glyph;
mod json;
mod opaque;
mod page;
mod shape;
mod text;

pub use escape::escape;
use serde_json::Value;
use shape::Shape;
pub use shape::{Class, Subject, UnknownClass};

use crate::model::Digest;

/// The version of the renderer, named in the text's first line.
pub const TEXT_VERSION: u32 = 1;
/// The most bytes in a payload, both as sent and in canonical form.
pub const MAX_PAYLOAD_BYTES: usize = 8 << 20;
/// The most arrays and objects that may enclose one another.
pub const MAX_PAYLOAD_DEPTH: usize = 64;

/// JSON within the limits, whose canonical form means what the sender wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Payload {
    hash: Digest,
    canonical: Vec<u8>,
    value: Value,
    shape: Shape,
}

/// Why some JSON is not a payload. The messages are safe to print.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PayloadError {
    /// Over [`MAX_PAYLOAD_BYTES`].
    #[error("the payload is over {} MiB", MAX_PAYLOAD_BYTES >> 20)]
    TooLarge,
    /// Over [`MAX_PAYLOAD_DEPTH`].
    #[error("the payload is nested over {MAX_PAYLOAD_DEPTH} deep")]
    TooDeep,
    /// An object has this key twice. It is held escaped, and cut if long.
    #[error("the payload has the duplicate key \"{0}\"")]
    DuplicateKey(String),
    /// A number, however written, is past the range in which doubles hold every integer.
    #[error("the payload has an integer past 2^53; send it as a string")]
    IntegerTooLarge,
    /// The parser's complaint, with its line and column.
    #[error("the payload is not JSON: {0}")]
    NotJson(String),
}

impl Payload {
    /// Reads JSON in UTF-8, with or without a byte order mark.
    pub fn parse(bytes: &[u8]) -> Result<Self, PayloadError> {
        check_size(bytes)?;
        Self::seal(json::parse(bytes)?)
    }

    /// Takes a value that the program built. An agent's bytes belong in [`Payload::parse`],
    /// because a `Value` has already lost its duplicate keys.
    pub fn from_value(value: Value) -> Result<Self, PayloadError> {
        Self::seal(json::normalize(value)?)
    }

    /// The RFC 8785 form. Parsing it gives an equal payload.
    pub fn canonical(&self) -> &[u8] {
        &self.canonical
    }

    /// The SHA-256 of the canonical form.
    pub fn hash(&self) -> Digest {
        self.hash
    }

    /// The value, with keys in canonical order and whole numbers as integers.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// The class, which follows from the structure alone.
    pub fn class(&self) -> Class {
        self.shape.class()
    }

    /// What a grant's scope is held against.
    pub fn subject(&self) -> Subject {
        self.shape.subject(&self.value)
    }

    /// The text that a person approves. It is rendered on each call.
    pub fn text(&self) -> String {
        text::render(self.shape, self.hash, &self.value)
    }

    /// The SHA-256 of [`Payload::text`].
    pub fn display_hash(&self) -> Digest {
        Digest::of(self.text().as_bytes())
    }

    /// One escaped line for lists. It omits and cuts, so nothing may be approved by it.
    pub fn summary(&self) -> String {
        text::summary(self.shape, &self.value, &self.canonical)
    }

    fn seal(value: Value) -> Result<Self, PayloadError> {
        let canonical = serde_json_canonicalizer::to_vec(&value)
            .map_err(|error| PayloadError::NotJson(error.to_string()))?;
        // `1e15` grows when written out, and what is stored must parse again.
        check_size(&canonical)?;
        Ok(Self { hash: Digest::of(&canonical), shape: Shape::of(&value), canonical, value })
    }
}

fn check_size(bytes: &[u8]) -> Result<(), PayloadError> {
    if bytes.len() > MAX_PAYLOAD_BYTES {
        return Err(PayloadError::TooLarge);
    }
    Ok(())
}

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
