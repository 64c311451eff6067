//! The root: the latest checkpoint, kept apart from the journal so that a rollback shows.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use stepin_host::sys::path::resolve;

use super::Home;
use super::storage::{DISK, Storage, found};
use super::tenancy::Location;
use crate::model::records::Checkpoint;
use crate::model::{Code, Refusal};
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
    pub file: Location,
}

impl Root for LocalRoot {
    fn assurance(&self) -> Assurance {
        Assurance::Local
    }

    fn read(&self) -> io::Result<Option<Checkpoint>> {
        found(self.storage.read(&self.file.path(), MAX_ROOT))?
            .map(|bytes| parse(&bytes))
            .transpose()
    }

    fn swap(&self, expected: Option<&Checkpoint>, next: &Checkpoint) -> io::Result<bool> {
        // The home's lock keeps anyone else from writing between the two steps.
        if read_or_nothing(self)?.as_ref() != expected {
            return Ok(false);
        }
        let path = self.file.path();
        self.storage.replace(&path, &json_line(next)).map_err(|error| {
            let path = path.display();
            io::Error::new(error.kind(), format!("its root, {path}, cannot be written: {error}"))
        })?;
        Ok(true)
    }
}

/// The real path of a root's `file`. It is refused if keeping the root there would overwrite
/// something else.
pub(super) fn check_file(file: &Path, home: &Home) -> Result<PathBuf, Refusal> {
    let refuse = |why: &str| {
        let message = format!("the root cannot be kept in that file: {why}");
        Err(Refusal::new(Code::ConfigInvalid, message).with_detail(file.display()))
    };
    // Its own name is not followed, since a new root is renamed over that.
    let real = file.parent().and_then(|directory| resolve(directory).ok()).zip(file.file_name());
    let real = real.map_or_else(|| file.to_owned(), |(directory, name)| directory.join(name));
    // Damage leaves one of a checkpoint's members, or nothing but zeros.
    let was_root = |bytes: Vec<u8>| {
        let has = |member: &str| memchr::memmem::find(&bytes, member.as_bytes()).is_some();
        has(r#""world_ref":"#) || has(r#""signature":"#) || bytes.iter().all(|byte| *byte == 0)
    };
    let is_other = |entry: std::fs::Metadata| {
        !entry.is_file()
            || entry.len() > MAX_ROOT
            || DISK.read(&real, MAX_ROOT).is_ok_and(|bytes| !was_root(bytes))
    };
    if home.is_taken(&real) {
        refuse("the home keeps something else there")
    } else if real != home.root() && real.metadata().is_ok_and(is_other) {
        refuse("it holds something else")
    } else {
        Ok(real)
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
