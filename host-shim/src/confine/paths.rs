//! What the files of this folder do with a policy's paths.

use std::io;
use std::path::Path;

use crate::protocol::Bytes;

pub(super) fn paths(list: &[Bytes]) -> impl Iterator<Item = &Path> + Clone {
    list.iter().map(Bytes::as_path)
}

/// Says which path an error is about.
pub(super) fn about(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::other(format!("{}: {error}", path.display()))
}
