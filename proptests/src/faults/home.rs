//! What can happen to a home's files while its runtime lives.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// What is done to one entry of the home, or to the home itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tampering {
    Removed,
    /// A copy takes its name, as after a restore from a backup of this moment.
    Replaced,
    /// It gets the name that [`moved`] gives.
    Renamed,
}

impl Tampering {
    pub const ALL: [Self; 3] = [Self::Removed, Self::Replaced, Self::Renamed];

    pub fn inflict(self, path: &Path) -> io::Result<()> {
        match self {
            Self::Removed => remove(path),
            Self::Replaced => {
                copy(path, &moved(path))?;
                // A file gives up its name in one step.
                if path.is_dir() {
                    remove(path)?;
                }
                fs::rename(moved(path), path)
            }
            Self::Renamed => fs::rename(path, moved(path)),
        }
    }
}

pub fn moved(path: &Path) -> PathBuf {
    path.with_added_extension("moved")
}

pub fn remove(path: &Path) -> io::Result<()> {
    if !path.is_dir() {
        return fs::remove_file(path);
    }
    loop {
        // The runtime may put a file there meanwhile.
        match fs::remove_dir_all(path) {
            Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => {}
            done => return done,
        }
    }
}

/// Copies files and directories with their modes, over any that are there. Sockets have no copy.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let copied = from.metadata().and_then(|metadata| {
        if metadata.is_file() {
            fs::copy(from, to)?;
        } else if metadata.is_dir() {
            fs::create_dir_all(to)?;
            fs::set_permissions(to, metadata.permissions())?;
            for entry in fs::read_dir(from)? {
                let name = entry?.file_name();
                copy(&from.join(&name), &to.join(name))?;
            }
        }
        Ok(())
    });
    // The runtime may take a draft away meanwhile.
    if from.exists() { copied } else { Ok(()) }
}
