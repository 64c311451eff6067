//! Where the paths that a worker may read really are.

use std::path::{Path, PathBuf};

use crate::protocol::{Bytes, Policy};

/// Each with the place that it leads to, unless a link has come to lead it to what is hidden.
pub(super) fn readable(policy: &Policy) -> impl Iterator<Item = (&Path, PathBuf)> {
    paths(&policy.readable).filter_map(|path| {
        let real = path.canonicalize().ok()?;
        let shows = |hidden: &Path| {
            let overlaps =
                hidden.starts_with(&real) || real.starts_with(hidden) && !path.starts_with(hidden);
            real == hidden || path != real && overlaps
        };
        (!paths(&policy.hidden).any(shows)).then_some((path, real))
    })
}

pub(super) fn paths(list: &[Bytes]) -> impl Iterator<Item = &Path> + Clone {
    list.iter().map(Bytes::as_path)
}

/// Says which path an error is about.
pub(super) fn about(path: &Path) -> impl Fn(std::io::Error) -> std::io::Error {
    move |error| std::io::Error::other(format!("{}: {error}", path.display()))
}
