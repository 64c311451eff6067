//! The root: the latest checkpoint, kept apart from the journal so that a rollback shows.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::storage::{Storage, found};
use crate::model::records::Checkpoint;
use crate::text::{json_line, without_bom};

/// A file that is longer holds no checkpoint.
pub(super) const MAX_ROOT: u64 = 4096;

/// What a root can promise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Assurance {
    /// It shows accidents, such as a restored backup. Whoever can edit the ledger can edit it too.
    #[default]
    Local,
    /// Whoever can edit the ledger cannot move it back.
    Protected,
}

display_as_stored!(Assurance);

/// A place that holds one checkpoint and only moves forward.
pub trait Root: Send + Sync + 'static {
    /// What it can promise.
    fn assurance(&self) -> Assurance;

    /// The checkpoint that it holds. An error of kind `InvalidData` means that it is damaged.
    fn read(&self) -> io::Result<Option<Checkpoint>>;

    /// Stores `next` durably, if it still holds `expected`. Says whether it did.
    ///
    /// `next` has a later generation, or the same one and a later `seq`. The same one is stored
    /// again after a failed swap, or by a repair that is run again. A damaged root counts as
    /// holding nothing.
    fn swap(&self, expected: Option<&Checkpoint>, next: &Checkpoint) -> io::Result<bool>;
}

/// The root as a file.
pub(super) struct LocalRoot {
    pub storage: Arc<dyn Storage>,
    pub path: PathBuf,
}

impl Root for LocalRoot {
    fn assurance(&self) -> Assurance {
        Assurance::Local
    }

    fn read(&self) -> io::Result<Option<Checkpoint>> {
        found(self.storage.read(&self.path, MAX_ROOT))?.map(|bytes| parse(&bytes)).transpose()
    }

    fn swap(&self, expected: Option<&Checkpoint>, next: &Checkpoint) -> io::Result<bool> {
        // The home's lock keeps anyone else from writing between the two steps.
        if read_or_nothing(self)?.as_ref() != expected {
            return Ok(false);
        }
        self.storage.replace(&self.path, &json_line(next)).map_err(|error| {
            let path = self.path.display();
            io::Error::new(error.kind(), format!("its root, {path}, cannot be written: {error}"))
        })?;
        Ok(true)
    }
}

/// What `root` holds, with a damaged one holding nothing.
pub(super) fn read_or_nothing(root: &dyn Root) -> io::Result<Option<Checkpoint>> {
    match root.read() {
        Err(error) if error.kind() == io::ErrorKind::InvalidData => Ok(None),
        other => other,
    }
}

pub(super) fn parse(bytes: &[u8]) -> io::Result<Checkpoint> {
    let json = without_bom(bytes);
    serde_json::from_slice(json).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}
