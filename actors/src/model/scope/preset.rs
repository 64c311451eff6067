//! The common sets of scopes.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::programs::{CARGO, GIT, NPM, READERS};
use crate::model::class::Class;

/// A common set of scopes, all of one class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// Listing, searching and reading files.
    ReadOnly,
    /// Changing files below the worker's own directory.
    EditHere,
    /// git's everyday work within one repository.
    Git,
    /// cargo's building, testing and linting.
    Cargo,
    /// npm's building, testing and linting.
    Npm,
}

/// A word that names no [`Preset`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a preset is one of: {}", Preset::ALL.map(Preset::as_str).join(", "))]
pub struct UnknownPreset;

impl Preset {
    /// Every preset.
    pub const ALL: [Self; 5] = [Self::ReadOnly, Self::EditHere, Self::Git, Self::Cargo, Self::Npm];

    /// The name in settings and on the command line.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ReadOnly => "read-only",
            Self::EditHere => "edit-here",
            Self::Git => "git",
            Self::Cargo => "cargo",
            Self::Npm => "npm",
        }
    }

    /// What it allows, in one line.
    pub fn description(self) -> &'static str {
        match self {
            Self::ReadOnly => {
                "Commands that list, search and read files, with no option that writes or runs anything"
            }
            Self::EditHere => {
                "Changes to files below the worker's directory, but not to git's or an agent program's settings"
            }
            Self::Git => {
                "Looking, adding, committing, branching and stashing, but no remote and nothing that discards work"
            }
            Self::Cargo => {
                "cargo's building, testing and linting, which run the project's own code"
            }
            Self::Npm => "npm's building, testing and linting, which run the project's own code",
        }
    }

    /// The class of its scopes.
    pub fn class(self) -> Class {
        match self {
            Self::EditHere => Class::FileChange,
            Self::ReadOnly | Self::Git | Self::Cargo | Self::Npm => Class::Command,
        }
    }

    /// Its scopes as a person would write them, for a worker in `directory`.
    pub fn scopes(self, directory: &str) -> Vec<&str> {
        match self {
            Self::ReadOnly => READERS.to_vec(),
            Self::EditHere => vec![directory],
            Self::Git => GIT.to_vec(),
            Self::Cargo => CARGO.to_vec(),
            Self::Npm => NPM.to_vec(),
        }
    }
}

impl fmt::Display for Preset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Preset {
    type Err = UnknownPreset;

    fn from_str(name: &str) -> Result<Self, UnknownPreset> {
        Self::ALL.into_iter().find(|preset| preset.as_str() == name).ok_or(UnknownPreset)
    }
}
