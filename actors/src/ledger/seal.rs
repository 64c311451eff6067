//! The file that keeps a damaged world sealed until a repair.

use std::io;

use super::line::MAX_LINE;
use super::storage::found;
use super::{Damage, Ledger};
use crate::model::records::DamageKind;
use crate::text::json_line;

impl Ledger {
    /// What sealed the world before, if no repair has followed. The damage itself may have gone: an
    /// older journal and root that were put back together show none.
    pub(super) fn standing_seal(&self, last_good: u64) -> io::Result<Option<Damage>> {
        let unreadable = || Damage {
            kind: DamageKind::RecordDamaged,
            last_good,
            place: None,
            what: "it was sealed before, for a cause that can no longer be read".into(),
        };
        let kept = self
            .kept_seal()?
            .map(|json| serde_json::from_slice(&json).unwrap_or_else(|_| unreadable()));
        Ok(self.damage().or(kept).map(|damage| Damage { last_good, ..damage }))
    }

    /// Writes a seal down, and says whether that is durable.
    pub(super) fn keep_seal(&self, damage: &Damage) -> bool {
        let write = || self.storage.replace(&self.home().sealed(), &json_line(damage));
        let kept = self.reserve.spend_on(write);
        kept.inspect_err(|error| tracing::warn!(%error, "the seal is not on disk yet")).is_ok()
    }

    pub(super) fn lift_seal(&self) -> io::Result<()> {
        found(self.storage.remove(&self.home().sealed()))?;
        self.storage.sync_parent(&self.home().sealed())
    }

    fn kept_seal(&self) -> io::Result<Option<Vec<u8>>> {
        match found(self.storage.read(&self.home().sealed(), MAX_LINE as u64)) {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => Ok(Some(Vec::new())),
            kept => kept,
        }
    }
}
