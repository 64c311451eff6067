//! The list of an export's files. It is not signed: it shows accidents, and the chain shows the rest.

use serde::{Deserialize, Serialize};

use crate::model::Digest;
use crate::model::records::FORMAT;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::ledger) struct Inventory {
    pub format: u32,
    pub files: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::ledger) struct Item {
    pub path: String,
    pub bytes: u64,
    pub sha256: Digest,
}

impl Inventory {
    pub const FILE: &str = "inventory.json";

    /// The file that lists `files`.
    pub fn spell(files: Vec<Item>) -> Vec<u8> {
        let mut bytes =
            serde_json::to_vec(&Self { format: FORMAT, files }).expect("an inventory serialises");
        bytes.push(b'\n');
        bytes
    }
}

impl Item {
    pub fn of(path: String, contents: &[u8]) -> Self {
        Self { path, bytes: contents.len() as u64, sha256: Digest::of(contents) }
    }
}
