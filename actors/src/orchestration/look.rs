//! What can be asked of a world without changing it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Ask, Exit, Reach, Reply, Size};
use stepin_host::sys::identity::Lineage;
use tokio::time::{Instant, sleep};

use super::context::stopped;
use super::{Aim, Context, Refused};
use crate::ledger::{Assurance, Damage, Page, Query, Story};
use crate::model::records::{End, Mode};
use crate::model::{Code, Key, Name, PublicKey, Ref, Refusal, State};
use crate::otp::ParticipantStatus;
use crate::participants::desk::Desk;

/// A host that takes longer than this to describe itself is listed as it was last seen.
const GLANCE: Duration = Duration::from_millis(250);

/// A worker at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WorkerInfo {
    /// Its name, which is its actor's.
    pub name: Name,
    /// How often that name has been run.
    pub generation: u64,
    /// What it is doing.
    pub state: WorkerState,
    /// Its terminal's rows, while it has a host.
    pub rows: Option<u32>,
    /// Its terminal's columns, while it has a host.
    pub cols: Option<u32>,
    /// Its program's process.
    pub pid: Option<u32>,
    /// The process that its host runs in.
    pub host_pid: Option<u32>,
    /// How many of its requests await a decision.
    pub pending: u64,
    /// The title that it set. This is the agent's text.
    pub title: String,
    /// Whether it rang its bell since a person last attached or typed.
    pub bell: bool,
    /// Seconds since its last output.
    pub idle_s: Option<u64>,
    /// Its exit status as a shell gives it, once it has one.
    pub status: Option<u8>,
    /// Whether it runs under Landlock.
    pub confined: bool,
}

impl WorkerInfo {
    /// This run, as the target of an act.
    pub fn aim(&self) -> Aim {
        Aim::new(&self.name, self.generation)
    }

    /// Its terminal's size, while it has a host.
    pub fn size(&self) -> Option<Size> {
        Some(Size::new(self.rows?, self.cols?))
    }
}

/// What a worker is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WorkerState {
    /// Its program runs.
    Running,
    /// Its processes are held still.
    Frozen,
    /// Its program has ended.
    Exited,
    /// Its host is gone, and nobody saw its program end.
    Lost,
}

impl std::fmt::Display for WorkerState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A world at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Status {
    /// The process that the runtime runs in.
    pub pid: u32,
    /// The runtime's version.
    pub version: String,
    /// The world's name, unless its first record is damaged.
    pub world_ref: Option<Name>,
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
    /// The latest refusals, oldest first.
    pub refusals: Vec<Refused>,
}

impl Context {
    /// Every listed worker, by name.
    pub async fn workers(&self) -> Vec<WorkerInfo> {
        join_all(self.desks.all().iter().map(|desk| self.look_at(desk))).await
    }

    /// One listed worker.
    pub async fn worker(&self, name: &str) -> Result<WorkerInfo, Refusal> {
        Ok(self.look_at(&*self.desk(name)?).await)
    }

    /// Where the host of a worker's current run listens, and that run's generation.
    pub fn host_socket(&self, name: &str) -> Result<(PathBuf, u64), Refusal> {
        let desk = self.desk(name)?;
        Ok((desk.socket.clone(), desk.launch.worker_generation))
    }

    /// The worker among whose processes one with this lineage is.
    pub fn worker_of(&self, lineage: &Lineage) -> Option<Name> {
        let roots = self.desks.all().into_iter().filter_map(|desk| {
            let root = desk.sight.borrow().host.as_ref().map(|host| match host.reach {
                Reach::Tree => host.host_pid,
                Reach::Session => host.pid,
            });
            Some((lineage.pids.iter().position(|pid| Some(*pid) == root)?, desk))
        });
        roots.min_by_key(|(nearness, _)| *nearness).map(|(_, desk)| desk.launch.worker.clone())
    }

    /// [`Self::worker_of`], for a program that may be calling before its host has been heard from.
    pub async fn await_worker_of(&self, lineage: &Lineage) -> Option<Name> {
        let due = Instant::now() + self.deadlines.participant;
        let unheard = |desk: &Arc<Desk>| {
            let sight = desk.sight.borrow();
            sight.host.is_none() && sight.end.is_none()
        };
        loop {
            let starting = !self.claimed.lock().is_empty() || self.desks.all().iter().any(unheard);
            let found = self.worker_of(lineage);
            if found.is_some() || !starting || Instant::now() >= due {
                return found;
            }
            sleep(Duration::from_millis(2)).await;
        }
    }

    /// A worker's screen as text. It can be read after the program has ended.
    pub async fn screen(&self, name: &str) -> Result<String, Refusal> {
        match self.desk(name)?.read(self.deadlines.host, Ask::Screen).await? {
            Reply::Screen(text) => Ok(text),
            _ => {
                Err(Refusal::new(Code::ParticipantUnavailable, "the host's reply was not a screen"))
            }
        }
    }

    /// Waits for a worker's current run to end. A lost one has no known exit.
    pub async fn wait(&self, name: &str) -> Result<Option<Exit>, Refusal> {
        let mut sight = self.desk(name)?.sight.subscribe();
        let ended = self
            .halted
            .run_until_cancelled(sight.wait_for(|sight| sight.end.is_some() && sight.reported));
        let end = match ended.await.ok_or_else(|| stopped(Code::ParticipantUnavailable))? {
            Ok(sight) => sight.end,
            Err(_) => None,
        };
        // A run that was removed at once has its end there all the same.
        Ok(if let Some(End::Exited(exit)) = end.or_else(|| sight.borrow().end) {
            Some(exit)
        } else {
            None
        })
    }

    /// The world at this moment.
    pub async fn status(&self) -> Result<Status, Refusal> {
        let (flights, actors, refusals) =
            (self.flights.all(), self.census.all(), self.latest_refusals());
        let (workers, unresolved) = (
            self.desks.all().len() as u64,
            self.ledger.state(|state| unresolved(state, &flights).len()),
        );
        self.read(move |ledger| {
            let (world, damage) = (ledger.state(|state| state.world.clone()), ledger.damage());
            let (authority, pending) = ledger.state(|state| {
                (state.authority.clone(), state.effects.pending(Timestamp::now()).count() as u64)
            });
            Ok(Status {
                mode: authority.mode,
                authority_epoch: authority.epoch,
                frozen: authority.frozen,
                frozen_workers: authority.frozen_workers.into_iter().collect(),
                pending,
                pid: std::process::id(),
                version: env!("CARGO_PKG_VERSION").into(),
                world_generation: world.as_ref().map(|world| world.world_generation),
                public_key: world.as_ref().map(|world| world.public_key),
                world_ref: world.map(|world| world.world_ref),
                sealed: damage.is_some(),
                damage,
                records: ledger.head(),
                unresolved: unresolved as u64,
                workers,
                root_assurance: ledger.assurance(),
                disk_bytes: disk_use(ledger.home().path()),
                reserve_held: ledger.has_reserve(),
                actors,
                refusals,
            })
        })
        .await
    }

    /// A page of stories.
    pub async fn stories(&self, query: Query) -> Result<Page<Story>, Refusal> {
        let before = self.flights.all();
        Ok(self
            .read(move |ledger| ledger.stories(&query))
            .await?
            .map(|story| self.with_flight(story, &before)))
    }

    /// The story with this reference.
    pub async fn story(&self, reference: Ref) -> Result<Story, Refusal> {
        let before = self.flights.all();
        let records = self.read(move |ledger| ledger.story(&Key::Ref(reference))).await?;
        if records.is_empty() {
            return Err(Refusal::new(
                Code::ReferenceUnknown,
                format!("the ledger has nothing under {reference}"),
            ));
        }
        Ok(self.with_flight(Story { records, in_flight: false }, &before))
    }

    /// A page of the acts whose outcome is unknown, and that no person has dealt with.
    pub async fn unresolved(&self, query: Query) -> Result<Page<Story>, Refusal> {
        let flights = self.flights.clone();
        self.read(move |ledger| {
            ledger.chosen_stories(&query, |state| unresolved(state, &flights.all()))
        })
        .await
    }

    /// Asks a worker's host how it is, and describes the worker.
    pub(super) async fn look_at(&self, desk: &Desk) -> WorkerInfo {
        let _ = desk.read(GLANCE, Ask::Status).await;
        self.describe(desk)
    }

    pub(super) fn describe(&self, desk: &Desk) -> WorkerInfo {
        let sight = desk.sight.borrow().clone();
        let status = sight.host.as_ref().map(|host| &host.status);
        let (state, exit) = match sight.end {
            Some(End::Exited(exit)) => (WorkerState::Exited, Some(exit)),
            Some(End::Lost | End::NotStarted) => (WorkerState::Lost, None),
            None if status.is_some_and(|status| status.frozen) => (WorkerState::Frozen, None),
            None => (WorkerState::Running, None),
        };
        WorkerInfo {
            name: desk.launch.worker.clone(),
            generation: desk.launch.worker_generation,
            state,
            rows: status.map(|status| status.size.rows),
            cols: status.map(|status| status.size.cols),
            pid: sight.host.as_ref().map(|host| host.pid),
            host_pid: sight.host.as_ref().map(|host| host.host_pid),
            pending: self.ledger.state(|state| {
                state
                    .effects
                    .pending(Timestamp::now())
                    .filter(|effect| effect.request.of.actor == desk.launch.worker)
                    .count() as u64
            }),
            title: status.map(|status| status.title.clone()).unwrap_or_default(),
            bell: status.is_some_and(|status| status.bell),
            idle_s: status.map(|status| status.idle_s),
            status: exit.map(Exit::status),
            confined: desk.launch.confined,
        }
    }

    /// Marks a story whose bracket was at work at any time while it was read.
    fn with_flight(&self, story: Story, before: &HashSet<Ref>) -> Story {
        let open = story.records.last().and_then(|last| last.body.attempt());
        Story {
            in_flight: open.is_some_and(|open| before.contains(&open) || self.flights.holds(open)),
            ..story
        }
    }
}

/// The first record and the worker of each act on the unresolved list.
fn unresolved(state: &State, flights: &HashSet<Ref>) -> Vec<(u64, Name)> {
    let open = state.interventions.open().filter(|(reference, _)| !flights.contains(reference));
    let now = Timestamp::now();
    let effects = state.effects.open().filter(|effect| {
        !flights.contains(&effect.request.of.effect_ref) && !effect.awaits_report(now)
    });
    let effects = effects.map(|effect| (effect.seq, effect.request.of.actor.clone()));
    open.map(|(_, open)| (open.seq, open.target_actor.clone())).chain(effects).collect()
}

fn disk_use(path: &Path) -> u64 {
    let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
    let size = |entry: std::fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => disk_use(&entry.path()),
        metadata => metadata.map_or(0, |metadata| metadata.len()),
    };
    entries.map(size).sum()
}
