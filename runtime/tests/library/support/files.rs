//! The files of homes and exports, read without the library.

use std::fs;
use std::path::Path;

use serde_json::Value;
use tempfile::TempDir;

/// How many records [`old_home`] holds.
pub const OLD_RECORDS: u64 = 63;

/// Files with their paths, in order.
pub type Files = Vec<(String, Vec<u8>)>;

/// A copy of the home that version 0.1.0 wrote.
pub fn old_home() -> TempDir {
    let home = tempfile::tempdir().unwrap();
    copy_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.1.0"), home.path());
    home
}

/// Every regular file below `directory`, by its path within that.
pub fn contents(directory: &Path) -> Files {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        let path = entry.path();
        if path.is_dir() {
            let within = contents(&path).into_iter();
            files.extend(within.map(|(path, bytes)| (format!("{name}/{path}"), bytes)));
        } else if path.is_file() {
            files.push((name, fs::read(path).unwrap()));
        }
    }
    files.sort();
    files
}

pub fn copy_files(from: &Path, to: &Path) {
    for (path, bytes) in contents(from) {
        fs::create_dir_all(to.join(&path).parent().unwrap()).unwrap();
        fs::write(to.join(path), bytes).unwrap();
    }
}

pub fn json(line: &str) -> Value {
    serde_json::from_str(line).unwrap()
}
