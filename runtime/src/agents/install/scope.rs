//! Whose settings are meant, and the directory that holds them.

use std::path::{PathBuf, absolute};
use std::{env, io};

/// Which of a program's settings files is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingsScope {
    /// The current directory's, which a team shares.
    Project,
    /// The current directory's, for this user alone.
    Local,
    /// This user's, for every project.
    User,
}

impl SettingsScope {
    /// The directory `name`, in the current directory or the user's home. If `variable` is set, it
    /// names the user's.
    pub(super) fn directory(self, name: &str, variable: &str) -> io::Result<PathBuf> {
        if self != Self::User {
            return absolute(name);
        }
        match env::var_os(variable).filter(|path| !path.is_empty()) {
            Some(path) => absolute(path),
            None => absolute(
                env::home_dir().ok_or_else(|| io::Error::other("HOME is not set"))?.join(name),
            ),
        }
    }
}
