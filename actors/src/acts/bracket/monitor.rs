//! The monitor: the actor that hears of each bracket that dies, and the list of those under way.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use ractor::{Actor, ActorCell, ActorId, ActorProcessingErr, ActorRef, SupervisionEvent};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::model::{Component, Name, Ref};
use crate::otp::{Address, ChildSpec, Participant};

/// How far a bracket has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BracketPhase {
    /// Its attempt is not durable yet, so nothing has been sent.
    Admitting,
    /// It is acting.
    Performing,
    /// It has measured an outcome, and is recording that.
    Settling,
}

display_as_stored!(BracketPhase);

/// An act that is under way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BracketStatus {
    /// Its worker or agent.
    pub actor: Name,
    /// What it does, such as `resize` or `exec`.
    pub act: String,
    /// Its reference, once it has an attempt.
    #[serde(rename = "ref")]
    pub reference: Option<Ref>,
    /// How far it has come.
    pub phase: BracketPhase,
    /// Milliseconds since it began.
    pub age_ms: u64,
}

/// The list outlives the actor, as the brackets do, so that its successor can take them over.
#[derive(Clone, Default)]
pub(crate) struct Monitor(Arc<Mutex<Watched>>);

#[derive(Default)]
struct Watched {
    monitor: Option<ActorCell>,
    brackets: HashMap<ActorId, Arc<WatchedBracket>>,
    deaths: u64,
    /// Set once the world has ended.
    is_closed: bool,
}

struct WatchedBracket {
    cell: ActorCell,
    actor: Name,
    act: &'static str,
    began: Instant,
    phase: Mutex<(BracketPhase, Option<Ref>)>,
}

/// A bracket's own share of its entry. One that nobody shares any more is a dead bracket's.
pub(super) struct Monitored(Arc<WatchedBracket>);

impl Monitored {
    pub fn enter(&self, phase: BracketPhase, reference: Option<Ref>) {
        *self.0.phase.lock() = (phase, reference);
    }
}

impl Monitor {
    pub fn child(&self) -> ChildSpec {
        let (address, monitor) = (Arc::new(Address::new(Component::World)), self.clone());
        ChildSpec::new(Participant::Monitor, &address, move || monitor.clone())
    }

    /// How many brackets have died.
    pub fn deaths(&self) -> u64 {
        self.0.lock().deaths
    }

    /// Kills every bracket, and lets no other begin.
    pub fn close(&self) {
        let mut watched = self.0.lock();
        watched.is_closed = true;
        watched.brackets.drain().for_each(|(_, entry)| entry.cell.kill());
    }

    /// Gives nothing once it is closed.
    pub(super) fn watch(
        &self,
        cell: ActorCell,
        (actor, act): (&Name, &'static str),
    ) -> Option<Monitored> {
        let (actor, phase) = (actor.clone(), Mutex::new((BracketPhase::Admitting, None)));
        let entry = Arc::new(WatchedBracket { cell, actor, act, began: Instant::now(), phase });
        let mut watched = self.0.lock();
        if watched.is_closed {
            return None;
        }
        watched.monitor.iter().for_each(|monitor| monitor.monitor(entry.cell.clone()));
        watched.brackets.insert(entry.cell.get_id(), entry.clone());
        Some(Monitored(entry))
    }

    /// Ends the watch on a bracket that has done its work, so that the monitor is woken only by
    /// deaths.
    pub(super) fn release(&self, Monitored(entry): Monitored) {
        let mut watched = self.0.lock();
        watched.monitor.iter().for_each(|monitor| monitor.unmonitor(entry.cell.clone()));
        watched.brackets.remove(&entry.cell.get_id());
    }

    pub(super) fn under_way(&self) -> Vec<BracketStatus> {
        let watched = self.0.lock();
        let mut alive: Vec<_> = watched.brackets.values().filter(|it| is_alive(it)).collect();
        alive.sort_by_key(|entry| entry.began);
        let status = |entry: &Arc<WatchedBracket>| {
            let (phase, reference) = *entry.phase.lock();
            let age_ms = entry.began.elapsed().as_millis() as u64;
            BracketStatus {
                actor: entry.actor.clone(),
                act: entry.act.into(),
                reference,
                phase,
                age_ms,
            }
        };
        alive.into_iter().map(status).collect()
    }

    pub(super) fn find(&self, attempt: Ref) -> Option<ActorCell> {
        let watched = self.0.lock();
        let mut alive = watched.brackets.values().filter(|entry| is_alive(entry));
        alive.find(|entry| entry.phase.lock().1 == Some(attempt)).map(|entry| entry.cell.clone())
    }
}

fn is_alive(entry: &Arc<WatchedBracket>) -> bool {
    Arc::strong_count(entry) > 1
}

impl Watched {
    fn note_death(&mut self, bracket: ActorId, cause: &str) {
        let Some(entry) = self.brackets.remove(&bracket) else { return };
        let (phase, reference) = *entry.phase.lock();
        let WatchedBracket { actor, act, .. } = &*entry;
        tracing::warn!(%actor, act, %phase, ?reference, cause, "a bracket died");
        self.deaths += 1;
    }
}

impl Actor for Monitor {
    type Msg = ();
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<()>, (): ()) -> Result<(), ActorProcessingErr> {
        let mut watched = self.0.lock();
        watched.monitor = Some(myself.get_cell());
        watched.brackets.values().for_each(|entry| myself.monitor(entry.cell.clone()));
        let dead = watched.brackets.iter().filter(|(_, entry)| !is_alive(entry));
        for bracket in dead.map(|(id, _)| *id).collect::<Vec<_>>() {
            watched.note_death(bracket, "unknown, since the monitor was being restarted");
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        _: ActorRef<()>,
        event: SupervisionEvent,
        (): &mut (),
    ) -> Result<(), ActorProcessingErr> {
        let (bracket, cause) = match event {
            SupervisionEvent::ActorFailed(cell, error) => (cell, error.to_string()),
            SupervisionEvent::ActorTerminated(cell, _, why) => (cell, why.unwrap_or_default()),
            _ => return Ok(()),
        };
        self.0.lock().note_death(bracket.get_id(), &cause);
        Ok(())
    }
}
