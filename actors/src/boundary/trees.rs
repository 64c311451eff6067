//! Deleting what a worker has written.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{fs, io};

/// Deletes a tree, also one with read-only directories, such as package caches leave.
pub(crate) fn remove_tree(top: &Path) -> io::Result<()> {
    let mut left = vec![top.to_owned()];
    while let Some(path) = left.pop() {
        if path.symlink_metadata().is_ok_and(|entry| entry.is_dir()) {
            let _ = fs::set_permissions(&path, fs::Permissions::from_mode(0o700));
            left.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
    fs::remove_dir_all(top)
}
