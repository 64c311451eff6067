//! The only text that the ledger takes from a caller.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Code, Refusal};

/// A name or a caller's id: 1 to 128 of `A-Za-z0-9._:-`. It is never used as a path.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(Arc<str>);

impl Name {
    const MAX_LENGTH: usize = 128;

    /// Checks `text`.
    pub fn new(text: &str) -> Result<Self, Refusal> {
        let fault = if !(1..=Self::MAX_LENGTH).contains(&text.len()) {
            format!("this one has {} bytes", text.len())
        } else if let Some(character) = text.chars().find(|character| !allowed(*character)) {
            format!("this one holds '{}'", character.escape_default())
        } else {
            return Ok(Self(text.into()));
        };
        let message = format!("a name or id is 1 to 128 of A-Z, a-z, 0-9 and ._:-, and {fault}");
        Err(Refusal::new(Code::NameInvalid, message))
    }

    /// What is left of `text` within the alphabet, if anything is.
    pub fn cut_down(text: &str) -> Option<Self> {
        let kept: String = text.chars().filter(|c| allowed(*c)).take(Self::MAX_LENGTH).collect();
        Self::new(&kept).ok()
    }

    /// `prefix`, an underscore and 16 hex digits of `entropy`.
    pub fn opaque(prefix: &'static str, entropy: u64) -> Self {
        Self(format!("{prefix}_{entropy:016x}").into())
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn allowed(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '.' | '_' | ':' | '-')
}

impl FromStr for Name {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        Self::new(text)
    }
}

impl TryFrom<String> for Name {
    type Error = Refusal;

    fn try_from(text: String) -> Result<Self, Refusal> {
        Self::new(&text)
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl PartialEq<str> for Name {
    fn eq(&self, other: &str) -> bool {
        *self.0 == *other
    }
}

impl PartialEq<&str> for Name {
    fn eq(&self, other: &&str) -> bool {
        *self.0 == **other
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
