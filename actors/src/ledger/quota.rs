//! How much each agent has stored.
//!
//! An agent is charged for a payload before it is written, so that one which no record comes to
//! name counts too. Its charges are lines of a file in `agents/`, and last as long as their
//! payloads.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Payloads;
use super::error::LedgerError;
use super::storage::{Disk, Storage, found};
use super::tenancy::Location;
use crate::model::{AgentId, Code, Digest, Refusal, WorkerRef};

/// A file takes whole blocks of about this size.
const BLOCK: u64 = 4096;

pub(super) struct Quotas {
    directory: Location,
    limit: u64,
    /// By file name. Each has a lock of its own, so that one agent's slow disk holds up no other.
    accounts: Mutex<HashMap<String, Arc<Mutex<Option<Usage>>>>>,
}

struct Usage {
    /// Never less than the truth: it still counts payloads that were deleted since `counted_at`.
    used: u64,
    /// How many deletions the store had made when each charge was last looked at.
    counted_at: Option<u64>,
}

impl Quotas {
    pub fn new(directory: Location, limit: u64) -> Self {
        Self { directory, limit, accounts: Mutex::default() }
    }

    /// Charges `agent` for a new payload, unless that would take it past its quota.
    pub fn charge(
        &self,
        agent: &AgentId,
        hash: Digest,
        length: u64,
        store: &Payloads,
    ) -> Result<(), Refusal> {
        let name = file_name(agent);
        let (file, cost) =
            (self.directory.path().join(&name), length.max(1).next_multiple_of(BLOCK));
        let account = self.accounts.lock().entry(name).or_default().clone();
        let mut account = account.lock();
        let account = match &mut *account {
            Some(account) => account,
            unread => unread.insert(Usage {
                used: total(&charges(&file).map_err(LedgerError::Io)?),
                counted_at: None,
            }),
        };
        let deletions = Some(store.deletions());
        if account.used + cost > self.limit && account.counted_at != deletions {
            *account = Usage {
                used: recount(&file, store).map_err(LedgerError::Io)?,
                counted_at: deletions,
            };
        }
        if account.used + cost > self.limit {
            let (name, [used, cost, limit]) =
                (&agent.name, [account.used, cost, self.limit].map(|bytes| bytes >> 10));
            let message = format!(
                "{name} has {used} KiB of payloads stored, and {cost} KiB more would pass its quota of {limit} KiB"
            );
            return Err(Refusal::new(Code::QuotaExceeded, message));
        }
        let note = || {
            Disk.create_dir(&self.directory.path())?;
            File::options()
                .append(true)
                .create(true)
                .open(&file)?
                .write_all(line((&hash, &cost)).as_bytes())
        };
        note().map_err(LedgerError::Io)?;
        account.used += cost;
        Ok(())
    }

    /// Closes the account of each worker that is not among those `listed`.
    pub fn retain(&self, listed: impl FnOnce() -> HashSet<WorkerRef>) {
        // In this order, so that a worker which starts meanwhile keeps its account.
        let files = Disk.list(&self.directory.path()).unwrap_or_default();
        let listed = listed();
        let is_gone = |name: &String| {
            name.starts_with("wk_")
                && name.parse().is_ok_and(|agent: WorkerRef| !listed.contains(&agent))
        };
        for name in files.into_iter().map(|file| file.name).filter(is_gone) {
            self.accounts.lock().remove(&name);
            let _ = fs::remove_file(self.directory.path().join(name));
        }
    }
}

fn file_name(agent: &AgentId) -> String {
    let own = || format!("own-{:.32}", Digest::of(agent.name.as_str().as_bytes()));
    agent.worker_ref.as_ref().map_or_else(own, WorkerRef::to_string)
}

fn line((hash, cost): (&Digest, &u64)) -> String {
    format!("{hash} {cost}\n")
}

fn total(charges: &HashMap<Digest, u64>) -> u64 {
    charges.values().sum()
}

/// A line that a power cut has spoilt is passed over.
fn charges(file: &Path) -> io::Result<HashMap<Digest, u64>> {
    let bytes = found(fs::read(file))?.unwrap_or_default();
    let parse = |line: &str| {
        let (hash, cost) = line.split_once(' ')?;
        Some((hash.parse().ok()?, u64::from(cost.parse::<u32>().ok()?)))
    };
    Ok(String::from_utf8_lossy(&bytes).lines().filter_map(parse).collect())
}

/// Drops the charges whose payloads are gone, and gives what is left.
fn recount(file: &Path, store: &Payloads) -> io::Result<u64> {
    let mut charges = charges(file)?;
    let before = charges.len();
    charges.retain(|hash, _| store.holds(*hash));
    if charges.len() < before {
        let draft = file.with_extension("draft");
        fs::write(&draft, charges.iter().map(line).collect::<String>())?;
        fs::rename(draft, file)?;
    }
    Ok(total(&charges))
}
