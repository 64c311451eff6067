//! Which directories may be a home. A runtime writes over its home's entries, so it takes none that
//! holds something else.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use stepin_host::sys::path::resolve;

use super::home::INVENTORY;
use super::storage::{DISK, Disk, Storage};
use super::{Home, SecretKey, root};
use crate::model::Refusal;

impl Home {
    /// Makes the directory if need be, and checks that it is this user's alone, and not in use as
    /// something else.
    pub fn prepare(&self) -> Result<(), Refusal> {
        let prepare = || {
            check_free(self.path())?;
            Disk.create_dir(self.path())?;
            self.check_use()?;
            let metadata = fs::metadata(self.path())?;
            if metadata.uid() != stepin_host::sys::identity::own_uid() {
                return Err(io::Error::other("it belongs to another user"));
            } else if metadata.mode() & 0o700 != 0o700 {
                return Err(io::Error::other("it is read-only"));
            } else if metadata.mode() & 0o077 == 0 {
                return Ok(());
            }
            // Closing a directory such as /tmp to everyone else would do harm.
            let ours =
                |entry: fs::DirEntry| Self::NAMES.iter().any(|name| entry.file_name() == *name);
            if !self.ledger().exists() && !fs::read_dir(self.path())?.flatten().all(ours) {
                return Err(io::Error::other("it holds other files, and is open to other users"));
            }
            fs::set_permissions(self.path(), Permissions::from_mode(0o700))
        };
        prepare().map_err(|error| self.unusable(&error))
    }

    /// A runtime writes over the entries of its home, so they must be a home's.
    fn check_use(&self) -> io::Result<()> {
        if self.is_export() {
            return Err(io::Error::other("it is an export, which `stepin verify` reads"));
        }
        let read = |path: PathBuf| DISK.read(&path, root::MAX_ROOT).unwrap_or_default();
        let was_home = || {
            self.lock_file().exists()
                || self.ledger().is_dir()
                || SecretKey::parse(&read(self.key())).is_some()
                || root::parse(&read(self.root())).is_ok()
        };
        let beside_a_world = [
            self.config(),
            self.projects(),
            self.log(),
            self.service(),
            self.socket(),
            self.lock_file(),
        ];
        let mut entries = Self::NAMES.iter().map(|name| self.path().join(name));
        // In this order, since a runtime that is making a world here makes its lock first.
        match entries.find(|entry| !beside_a_world.contains(entry) && entry.exists()) {
            Some(entry) if !was_home() => {
                let name = entry.file_name().unwrap_or_default().display();
                Err(io::Error::other(format!("it is no home, and its {name} would be overwritten")))
            }
            _ => Ok(()),
        }
    }

    fn is_export(&self) -> bool {
        self.path().join(INVENTORY).exists() && !self.key().exists()
    }
}

/// Fails if files that are made at `path` would spoil an export or a home that lies around it.
pub(super) fn check_free(path: &Path) -> io::Result<()> {
    let path = resolve(path).unwrap_or_else(|_| path.to_owned());
    let is_spoilt = |around: &Home| {
        around.ledger().is_dir()
            && (around.is_export() && around.root().is_file()
                || around.key().is_file() && around.is_taken(&path))
    };
    match path.ancestors().skip(1).map(Home::new).find(is_spoilt) {
        Some(around) => Err(io::Error::other(format!(
            "it lies among the evidence in {}",
            around.path().display()
        ))),
        None => Ok(()),
    }
}
