//! A payload: the JSON that says what an agent asks to do.

use serde_json::{Value, json};

use super::structure::Structure;
use super::{MAX_PAYLOAD_BYTES, PayloadError, json, text};
use crate::model::Digest;
use crate::model::class::Class;
use crate::model::scope::Subject;

/// JSON within the limits, whose canonical form means what the sender wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Payload {
    hash: Digest,
    canonical: Vec<u8>,
    value: Value,
    structure: Structure,
}

impl Payload {
    /// Reads JSON in UTF-8, with or without a byte order mark.
    pub fn parse(bytes: &[u8]) -> Result<Self, PayloadError> {
        check_size(bytes)?;
        Self::canonicalize(json::parse(bytes)?)
    }

    /// Takes a value that the program built. An agent's bytes belong in [`Payload::parse`],
    /// because a `Value` has already lost its duplicate keys.
    pub fn from_value(value: Value) -> Result<Self, PayloadError> {
        Self::canonicalize(json::normalize(value)?)
    }

    /// A `tool`'s patch in the `*** Begin Patch` format, whose relative paths start from `cwd`.
    ///
    /// It is a file change if every file that it could change is beyond doubt, and else of the
    /// class `other`, where no scope reaches it.
    pub fn patch(tool: &str, cwd: &str, patch: &str) -> Result<Self, PayloadError> {
        Self::from_value(json!({ "tool": tool, "cwd": cwd, "patch": patch }))
    }

    /// The same payload, as a request with this `text_version` has it.
    ///
    /// Version 2 adds a patch, a file change with a description, and structures that only stepin's
    /// own requests have: a resolved command, one that runs outside, and a host. Only here does
    /// JSON become one of those three, so an agent's cannot pass for one.
    #[must_use]
    pub fn at_version(self, text_version: u32) -> Self {
        Self { structure: Structure::of(&self.value, text_version), ..self }
    }

    /// The version that its text names.
    pub fn text_version(&self) -> u32 {
        self.structure.since()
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
        self.structure.class()
    }

    /// What a grant's scope is held against.
    pub fn subject(&self) -> Subject {
        self.structure.subject(&self.value)
    }

    /// The text that a person approves. It is rendered on each call.
    pub fn text(&self) -> String {
        text::render(self.structure, self.hash, &self.value)
    }

    /// The SHA-256 of [`Payload::text`].
    pub fn display_hash(&self) -> Digest {
        Digest::of(self.text().as_bytes())
    }

    /// One escaped line for lists. It omits and cuts, so nothing may be approved by it.
    pub fn summary(&self) -> String {
        text::summary(self.structure, &self.value, &self.canonical)
    }

    fn canonicalize(value: Value) -> Result<Self, PayloadError> {
        let canonical = serde_json_canonicalizer::to_vec(&value)
            .map_err(|error| PayloadError::NotJson(error.to_string()))?;
        // `1e15` grows when written out, and what is stored must parse again.
        check_size(&canonical)?;
        Ok(Self {
            hash: Digest::of(&canonical),
            structure: Structure::of_agents(&value),
            canonical,
            value,
        })
    }
}

fn check_size(bytes: &[u8]) -> Result<(), PayloadError> {
    if bytes.len() > MAX_PAYLOAD_BYTES {
        return Err(PayloadError::TooLarge);
    }
    Ok(())
}
