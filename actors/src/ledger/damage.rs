//! Why a world is sealed.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::records::DamageKind;
use crate::model::{Code, Refusal};

/// What is wrong with a sealed world, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Damage {
    /// The sort of damage.
    pub kind: DamageKind,
    /// The `seq` of the last record that still verifies.
    pub last_good: u64,
    /// The journal's file and the offset in it, for damage to a record.
    pub place: Option<(String, u64)>,
    /// What is wrong, in words.
    pub what: String,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.what)?;
        self.place
            .iter()
            .try_for_each(|(file, offset)| write!(f, ", in ledger/{file} at byte {offset}"))
    }
}

impl From<&Damage> for Refusal {
    fn from(damage: &Damage) -> Self {
        Self::new(Code::WorldSealed, format!("the world is sealed: {damage}"))
    }
}
