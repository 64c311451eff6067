//! What a person has allowed for good. It is kept in stepin's home, and never read from a project.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;

use serde::{Deserialize, Serialize};
use stepin_host::protocol::Bytes;

use crate::ledger::Home;
use crate::ledger::storage::DISK;
use crate::model::{Code, Refusal, Terms};

const MAX_FILE: u64 = 16 << 20;

/// The settings that hold in one project.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProjectSettings {
    /// The project: its repository's first checkout, or else its directory.
    pub project: Bytes,
    /// Its own.
    pub here: Terms,
    /// Those of every project.
    pub everywhere: Terms,
}

impl ProjectSettings {
    /// Both together.
    pub fn terms(&self) -> Terms {
        let mut terms = self.everywhere.clone();
        terms.add(&self.here);
        terms
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SettingsFile {
    everywhere: Terms,
    projects: BTreeMap<String, Terms>,
}

impl SettingsFile {
    pub fn read(home: &Home) -> Result<Self, Refusal> {
        let invalid = |why: &dyn std::fmt::Display| {
            Refusal::new(Code::ConfigInvalid, format!("projects.json: {why}"))
                .with_detail(home.projects().display())
        };
        match DISK.read(&home.projects(), MAX_FILE) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(invalid(&error)),
            Ok(bytes) => {
                let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
                serde_json::from_slice(text).map_err(|error| invalid(&error))
            }
        }
    }

    pub fn of(&self, project: &Path) -> ProjectSettings {
        let here =
            project.to_str().and_then(|it| self.projects.get(it)).cloned().unwrap_or_default();
        ProjectSettings { project: project.into(), here, everywhere: self.everywhere.clone() }
    }

    /// The terms of one project, or those of all.
    pub fn terms_mut(&mut self, project: Option<&Path>) -> Result<&mut Terms, Refusal> {
        let Some(project) = project else { return Ok(&mut self.everywhere) };
        let not_text =
            || Refusal::new(Code::TermsInvalid, "a project with settings needs a path in UTF-8");
        Ok(self.projects.entry(project.to_str().ok_or_else(not_text)?.into()).or_default())
    }

    /// Replaces the file, whole and durably.
    pub fn write(&mut self, home: &Home) -> io::Result<()> {
        self.projects.retain(|_, terms| *terms != Terms::default());
        DISK.replace(&home.projects(), (serde_json::to_string_pretty(self)? + "\n").as_bytes())
    }
}
