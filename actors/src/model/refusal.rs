//! Refusals: every fault, as a value that says whether anything was done.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Component;
use super::code::{Code, Remedy};

/// Why something was not done, or why nobody can say whether it was.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Refusal {
    /// The stable name of the cause.
    pub code: Code,
    /// Who refused, or failed.
    pub component: Component,
    /// Whether the same call may be made again, and could then succeed.
    pub retryable: bool,
    /// Whether a person must act first.
    pub requires_human: bool,
    /// Whether anything was done.
    pub happened: Happened,
    /// The cause, in words.
    pub message: String,
    /// What only a person is shown, such as paths.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// A refusal that cannot say that nothing was done.
///
/// Whatever runs once a write has begun fails with this, and so keeps law 11: there is no way to
/// pass a plain [`Refusal`] out of it.
#[derive(Clone, Debug)]
pub struct Unknown(Refusal);

impl Unknown {
    /// `refusal`, which came once something was `done`.
    pub fn after(done: impl fmt::Display, refusal: Refusal) -> Self {
        Self(refusal.after(done))
    }
}

impl From<Unknown> for Refusal {
    fn from(Unknown(refusal): Unknown) -> Self {
        refusal
    }
}

/// Whether a refused call did anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Happened {
    /// Nothing was sent or run.
    Nothing,
    /// It may have taken effect.
    Unknown,
}

impl Refusal {
    /// A refusal with a message of its own.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        let (remedy, component) = code.traits();
        let unknown = matches!(remedy, Remedy::Unknown | Remedy::Running);
        Self {
            code,
            component,
            retryable: matches!(remedy, Remedy::Retry | Remedy::Running),
            requires_human: matches!(remedy, Remedy::Human | Remedy::Unknown),
            happened: if unknown { Happened::Unknown } else { Happened::Nothing },
            message: message.into(),
            detail: None,
        }
    }

    /// Names the component that refused or failed.
    #[must_use]
    pub fn by(self, component: Component) -> Self {
        Self { component, ..self }
    }

    /// Adds what only a person is shown.
    #[must_use]
    pub fn with_detail(self, detail: impl fmt::Display) -> Self {
        Self { detail: Some(detail.to_string()), ..self }
    }

    /// The refusal of a later step, once an earlier one has `done` something.
    #[must_use]
    pub fn after(self, done: impl fmt::Display) -> Self {
        let message = format!("{done}, but {}", self.message);
        Self { message, retryable: false, happened: Happened::Unknown, ..self }
    }

    /// The refusal as an agent may see it.
    #[must_use]
    pub fn without_detail(self) -> Self {
        Self { detail: None, ..self }
    }
}

impl From<Code> for Refusal {
    fn from(code: Code) -> Self {
        let (first, rest) = code.meaning().trim_end_matches('.').split_at(1);
        Self::new(code, first.to_lowercase() + rest)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)?;
        if let Some(detail) = &self.detail {
            write!(f, " ({detail})")?;
        }
        f.write_str(match self.happened {
            Happened::Nothing => ". Nothing was done.",
            Happened::Unknown => ". Whether it took effect is unknown.",
        })
    }
}

impl std::error::Error for Refusal {}
