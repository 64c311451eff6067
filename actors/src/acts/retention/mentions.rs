//! When each payload was last named, which takes a read of the whole ledger.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use crate::ledger::{Ledger, Query};
use crate::model::records::{Group, StorageRecord, WorldRecord};
use crate::model::{Digest, RecordId, Refusal};

/// When each payload that is not on record as deleted was last named.
#[derive(Default)]
pub(super) struct Mentions {
    pub last: HashMap<Digest, Timestamp>,
    forgotten: HashSet<Digest>,
    /// The last repair, which may have set aside the only records that name some payloads.
    repaired: Option<Timestamp>,
    /// The latest time of any record so far. One that follows it is no older, whatever its clock
    /// said.
    latest: Timestamp,
    through: u64,
}

impl Mentions {
    /// Whether any record, set aside or not, may have named this payload after `cutoff`.
    pub fn is_recent(&self, hash: &Digest, cutoff: Timestamp) -> bool {
        let aside = self.repaired.filter(|_| !self.forgotten.contains(hash));
        self.last.get(hash).copied().or(aside).is_some_and(|at| at > cutoff)
    }

    /// Reads on to the end of the ledger.
    pub fn catch_up(mut self, ledger: &Ledger) -> Result<Self, Refusal> {
        loop {
            let page = ledger
                .records(&Query::newest().after(RecordId(self.through)).limit(Query::MAX_PAGE))?;
            for record in page.items {
                self.latest = self.latest.max(record.at);
                self.last
                    .extend(record.body.payloads().into_iter().map(|hash| (hash, self.latest)));
                match record.body.group() {
                    Group::Storage(StorageRecord::PayloadsForgotten(gone)) => {
                        gone.payload_hashes.iter().for_each(|hash| _ = self.last.remove(hash));
                        self.forgotten.extend(&gone.payload_hashes);
                    }
                    Group::World(WorldRecord::Repaired(_)) => {
                        self.repaired = Some(self.latest);
                        self.forgotten.clear();
                    }
                    Group::Storage(StorageRecord::TailSetAside(_))
                    | Group::World(
                        WorldRecord::Created(_)
                        | WorldRecord::Upgraded(_)
                        | WorldRecord::ClockChanged(_),
                    )
                    | Group::Worker(_)
                    | Group::Intervention(_)
                    | Group::Effect(_)
                    | Group::Call(_)
                    | Group::Authority(_) => {}
                }
                self.through = record.seq;
            }
            if !page.more {
                return Ok(self);
            }
        }
    }
}
