//! The watermark of the indexes, with the state at that record, so that a start reads only what
//! came after. It is a cache: if anything about it is in doubt, the whole journal is read instead.

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::Lengths;
use crate::ledger::segment::Segment;
use crate::ledger::storage::{Disk, Storage};
use crate::model::records::Head;
use crate::model::{Digest, State};

const FILE: &str = "snapshot";
/// Another version's state may have other members, or another meaning.
const WRITER: &str = concat!(env!("CARGO_PKG_VERSION"), "/6");

#[derive(Serialize, Deserialize)]
pub(in crate::ledger) struct Snapshot {
    pub build: u32,
    pub head: Head,
    /// The full files before the one that holds `head`. They are not read again while untouched.
    pub segments: Vec<Segment>,
    pub lengths: Lengths,
    pub state: State,
}

impl Snapshot {
    pub fn load(index: &Path) -> Option<Self> {
        let bytes = fs::read(index.join(FILE)).ok()?;
        let (header, json) = bytes.split_at(memchr::memchr(b'\n', &bytes)? + 1);
        (header == Self::header(json).as_bytes()).then(|| serde_json::from_slice(json).ok())?
    }

    pub fn save(&self, index: &Path) -> io::Result<()> {
        let json = serde_json::to_vec(self)?;
        let draft = index.join("draft");
        Disk.create_dir(index)?;
        fs::write(&draft, [Self::header(&json).as_bytes(), &json].concat())?;
        fs::rename(draft, index.join(FILE))
    }

    /// Deletes the indexes, whatever has been put in their place.
    pub fn discard(index: &Path) {
        let _ = fs::remove_dir_all(index).or_else(|_| fs::remove_file(index));
    }

    fn header(json: &[u8]) -> String {
        format!("{WRITER} {}\n", Digest::of(json))
    }
}
