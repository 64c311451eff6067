//! What a verification found.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::records::WorldRepaired;
use crate::model::{PublicKey, RecordId, WorldRef};

/// What a verification found. With a flaw, the counts are of what came before it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verification {
    /// Whether nothing is wrong.
    pub ok: bool,
    /// The first thing that is.
    pub flaw: Option<Flaw>,
    /// The world.
    pub world_ref: Option<WorldRef>,
    /// Its last generation.
    pub world_generation: Option<u64>,
    /// The key that the ledger names as its own.
    pub public_key: Option<PublicKey>,
    /// Whether that key was given from outside. If not, anyone could have made this ledger.
    pub pinned: bool,
    /// How many records hold up.
    pub records: u64,
    /// The `seq` up to which a signature covers them.
    pub signed_through: u64,
    /// How many payloads match their hashes.
    pub payloads: u64,
    /// How many are on record as deleted.
    pub payloads_forgotten: u64,
    /// The bytes of a home's last batch that a crash has torn, and its next start will set aside.
    pub torn_bytes: u64,
    /// Each repair. Records may be missing before one.
    pub repairs: Vec<WorldRepaired>,
}

/// Something wrong with evidence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flaw {
    /// The first bad record, if the flaw can be laid to one.
    pub record: Option<RecordId>,
    /// The file, within the home or export.
    pub file: Option<String>,
    /// What is wrong. It may quote the evidence, so escape it for a terminal.
    pub what: String,
}

impl Flaw {
    pub(super) fn new(what: impl ToString) -> Self {
        Self { record: None, file: None, what: what.to_string() }
    }

    pub(super) fn at(self, seq: u64) -> Self {
        Self { record: Some(RecordId(seq)), ..self }
    }

    pub(super) fn within(self, file: impl ToString) -> Self {
        Self { file: Some(file.to_string()), ..self }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.record, &self.file) {
            (Some(record), Some(file)) => write!(f, "{record} ({file}): ")?,
            (Some(record), None) => write!(f, "{record}: ")?,
            (None, Some(file)) => write!(f, "{file}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.what)
    }
}

impl std::error::Error for Flaw {}
