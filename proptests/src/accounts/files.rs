//! A directory's files as a value, which can be read, changed and written elsewhere.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// A home's files, by their paths within it.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;

/// Every regular file under `directory`.
pub fn read_files(directory: &Path) -> Files {
    let mut files = Files::new();
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            let below = read_files(&entry.path());
            files.extend(below.into_iter().map(|(path, bytes)| (name.join(path), bytes)));
        } else if let Ok(bytes) = fs::read(entry.path()) {
            files.insert(name, bytes);
        }
    }
    files
}

/// Writes each file under `directory`, with the directories on its way.
pub fn write_files(directory: &Path, files: &Files) -> io::Result<()> {
    for (path, bytes) in files {
        let path = directory.join(path);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, bytes)?;
    }
    Ok(())
}
