//! The list of an export's files. It is not signed: it shows accidents, and the chain shows the
//! rest.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Flaw;
use crate::ledger::home::INVENTORY;
use crate::ledger::storage::DISK;
use crate::model::Digest;
use crate::model::records::{FORMAT, foreign_format};
use crate::text::json_line;

const MAX_INVENTORY: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::ledger) struct Inventory {
    pub format: u32,
    pub files: Vec<ListedFile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::ledger) struct ListedFile {
    pub path: String,
    pub bytes: u64,
    pub sha256: Digest,
}

impl Inventory {
    pub const FILE: &str = INVENTORY;

    /// The file that lists `files`.
    pub fn spell(files: Vec<ListedFile>) -> Vec<u8> {
        json_line(&Self { format: FORMAT, files })
    }

    pub(super) fn read(export: &Path) -> Result<Self, Flaw> {
        let flaw = |what: String| Flaw::new(what).within(Self::FILE);
        let bytes = DISK.read(&export.join(Self::FILE), MAX_INVENTORY);
        let bytes = bytes.map_err(|error| flaw(format!("it cannot be read: {error}")))?;
        if let Some(format) = foreign_format(&bytes) {
            return Err(flaw(format!("this version does not know format {format}")));
        }
        serde_json::from_slice(&bytes)
            .map_err(|error| flaw(format!("it is not an inventory: {error}")))
    }

    /// Checks that it lists just the files that were `seen`, and that `export` holds no other.
    pub(super) fn check(&self, export: &Path, seen: &[ListedFile]) -> Result<(), Flaw> {
        let mut listed: BTreeMap<_, _> =
            self.files.iter().map(|item| (&*item.path, item)).collect();
        for item in seen {
            if listed.remove(&*item.path) != Some(item) {
                return Err(Flaw::new("it is not as the inventory lists it").within(&item.path));
            }
        }
        if let Some(path) = listed.keys().next() {
            let flaw = Flaw::new("the inventory lists it, but it is no part of the evidence");
            return Err(flaw.within(path));
        }
        let expected: HashSet<_> =
            seen.iter().map(|item| &*item.path).chain(["ledger", "payloads", Self::FILE]).collect();
        for folder in ["", "ledger/", "payloads/"] {
            let files = DISK.list(&export.join(folder)).unwrap_or_default();
            let mut paths = files.iter().map(|file| format!("{folder}{}", file.name));
            if let Some(stray) = paths.find(|path| !expected.contains(path.as_str())) {
                return Err(Flaw::new("the inventory does not list it").within(stray));
            }
        }
        Ok(())
    }
}

impl ListedFile {
    pub fn of(path: String, contents: &[u8]) -> Self {
        Self { path, bytes: contents.len() as u64, sha256: Digest::of(contents) }
    }
}
