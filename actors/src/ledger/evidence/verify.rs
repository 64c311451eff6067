//! What to verify. A verification needs no runtime, takes no lock and writes nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::ledger::{Home, ReplayProgress};
use crate::model::PublicKey;

/// A verification of a home or an export.
#[derive(Clone)]
#[must_use]
pub struct Verify {
    pub(super) home: Home,
    pub(super) own_root: Option<PathBuf>,
    pub(super) key: Option<PublicKey>,
    pub(super) root: Option<PathBuf>,
    pub(super) progress: ReplayProgress,
}

impl Verify {
    /// Of the home or export in `directory`.
    pub fn new(directory: impl AsRef<Path>) -> Self {
        Self {
            home: Home::new(directory),
            own_root: None,
            key: None,
            root: None,
            progress: Arc::new(|_, _| {}),
        }
    }

    /// Pins the key that must have signed it. Without one, it is only checked against itself.
    pub fn key(self, key: PublicKey) -> Self {
        Self { key: Some(key), ..self }
    }

    /// Demands that it reaches the checkpoint in this file, a copy of the root that was kept apart.
    /// Only that shows evidence that has been cut back to an older signature.
    pub fn root(self, file: impl Into<PathBuf>) -> Self {
        Self { root: Some(file.into()), ..self }
    }

    /// Says where a home keeps its own root, if not in itself.
    pub fn own_root(self, file: impl Into<PathBuf>) -> Self {
        Self { own_root: Some(file.into()), ..self }
    }

    /// Hears how many bytes of how many have been read.
    pub fn on_progress(self, progress: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { progress: Arc::new(progress), ..self }
    }
}
