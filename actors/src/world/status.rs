//! A world at one moment.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::refusals::{RefusalLog, Refused};
use crate::acts::{BracketStatus, Brackets};
use crate::ledger::{Assurance, Damage};
use crate::model::records::Mode;
use crate::model::{Name, PublicKey, Refusal, WorldRef};
use crate::otp::{Census, ParticipantStatus};
use crate::participants::{Coordinator, SharedLedger, WorkerList};
use crate::views::Stories;

/// A world at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Status {
    /// The process that the runtime runs in.
    pub pid: u32,
    /// The runtime's version.
    pub version: String,
    /// The world's name, unless its first record is damaged.
    pub world_ref: Option<WorldRef>,
    /// Its generation, likewise.
    pub world_generation: Option<u64>,
    /// The key that signs its checkpoints, likewise.
    pub public_key: Option<PublicKey>,
    /// What, besides a person, can allow an effect.
    pub mode: Mode,
    /// The authority epoch.
    pub authority_epoch: u64,
    /// Whether the whole world is frozen.
    pub frozen: bool,
    /// The workers that are frozen by name.
    pub frozen_workers: Vec<Name>,
    /// The workers that stand still under no latch: a freeze went unrecorded, or a thaw was cut
    /// short.
    pub held_workers: Vec<Name>,
    /// How many requests await a decision.
    pub pending: u64,
    /// Whether the ledger takes no more records.
    pub sealed: bool,
    /// What sealed it.
    pub damage: Option<Damage>,
    /// How many records it has.
    pub records: u64,
    /// How many acts are on the unresolved list.
    pub unresolved: u64,
    /// How many workers are listed.
    pub workers: u64,
    /// What the root promises.
    pub root_assurance: Assurance,
    /// The bytes that the home takes.
    pub disk_bytes: u64,
    /// Whether the disk reserve is held.
    pub reserve_held: bool,
    /// The supervised actors.
    pub actors: Vec<ParticipantStatus>,
    /// The acts that are under way, oldest first.
    pub brackets: Vec<BracketStatus>,
    /// How many brackets have died since the world started.
    pub brackets_died: u64,
    /// The latest refusals, oldest first.
    pub refusals: Vec<Refused>,
}

/// Gathers a world's status from the owner of each piece.
pub struct Inspector {
    pub(super) ledger: SharedLedger,
    pub(super) coordinator: Arc<Coordinator>,
    pub(super) stories: Arc<Stories>,
    pub(super) workers: WorkerList,
    pub(super) census: Arc<Census>,
    pub(super) brackets: Arc<Brackets>,
    pub(super) refusals: Arc<RefusalLog>,
}

impl Inspector {
    /// The world at this moment.
    pub async fn status(&self) -> Result<Status, Refusal> {
        self.coordinator.catch_up().await;
        let (actors, refusals) = (self.census.all(), self.refusals.latest());
        let (brackets, brackets_died) = (self.brackets.under_way(), self.brackets.monitor.deaths());
        let listed = self.workers.all();
        let held = listed.iter().filter(|worker| worker.status().is_held());
        let mut held_workers: Vec<_> = held.map(|worker| worker.name().clone()).collect();
        let (workers, unresolved) = (listed.len() as u64, self.stories.count_unresolved());
        let now = self.ledger.now();
        self.ledger
            .read(move |ledger| {
                let world = ledger.state(|state| state.world.clone());
                let damage = ledger.damage();
                let (authority, pending) = ledger.state(|state| {
                    (state.authority.clone(), state.effects.pending(now).count() as u64)
                });
                held_workers.retain(|worker| !authority.is_frozen(worker));
                Ok(Status {
                    mode: authority.mode,
                    authority_epoch: authority.epoch,
                    frozen: authority.frozen,
                    frozen_workers: authority.frozen_workers.into_iter().collect(),
                    held_workers,
                    pending,
                    pid: std::process::id(),
                    version: env!("CARGO_PKG_VERSION").into(),
                    world_generation: world.as_ref().map(|world| world.world_generation),
                    public_key: world.as_ref().map(|world| world.public_key),
                    world_ref: world.map(|world| world.world_ref),
                    sealed: damage.is_some(),
                    damage,
                    records: ledger.head(),
                    unresolved,
                    workers,
                    root_assurance: ledger.assurance(),
                    disk_bytes: disk_use(ledger.home().path(), &ledger.home().payloads())
                        + ledger.payloads().bytes(),
                    reserve_held: ledger.has_reserve(),
                    actors,
                    brackets,
                    brackets_died,
                    refusals,
                })
            })
            .await
    }
}

/// The bytes under `path`, but for those under `except`.
fn disk_use(path: &Path, except: &Path) -> u64 {
    let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
    let size = |entry: std::fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => disk_use(&entry.path(), except),
        metadata => metadata.map_or(0, |metadata| metadata.len()),
    };
    entries.filter(|entry| entry.path() != except).map(size).sum()
}
