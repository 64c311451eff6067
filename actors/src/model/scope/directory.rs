//! Scopes over files.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::ScopeError;

/// Linux's `PATH_MAX`. Nothing longer can be opened, so the resolver is spared it.
pub(super) const MAX_PATH_BYTES: usize = 4096;

/// A directory's absolute path.
///
/// Resolve its links once, when the grant is made. They are not followed afterwards, or putting
/// a link in the directory's place would move the grant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Directory(String);

impl Directory {
    /// The path as it was written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn holds(&self, file: &Path) -> bool {
        file.parent().is_some_and(|parent| parent.starts_with(&self.0))
    }
}

impl TryFrom<String> for Directory {
    type Error = ScopeError;

    fn try_from(path: String) -> Result<Self, ScopeError> {
        let is_valid = is_usable(&path) && is_direct(Path::new(&path));
        is_valid.then_some(Self(path)).ok_or(ScopeError::Directory)
    }
}

/// Where a payload's path really leads.
pub(super) fn locate(path: &str, resolve: impl Fn(&Path) -> Option<PathBuf>) -> Option<PathBuf> {
    if !is_usable(path) {
        return None;
    }
    resolve(Path::new(path)).filter(|file| is_direct(file))
}

/// Where the name itself lies, which is what is removed or replaced if it is a link.
pub(super) fn locate_name(
    path: &str,
    resolve: impl Fn(&Path) -> Option<PathBuf>,
) -> Option<PathBuf> {
    let path = Path::new(path);
    Some(locate(path.parent()?.to_str()?, resolve)?.join(path.file_name()?))
}

/// A relative path means nothing without the agent's directory, and C stops reading at a NUL.
fn is_usable(path: &str) -> bool {
    path.starts_with('/') && path.len() < MAX_PATH_BYTES && !path.contains('\0')
}

pub(super) fn is_direct(path: &Path) -> bool {
    !path.components().any(|part| part == Component::ParentDir)
}
