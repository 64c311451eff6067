//! The supervision tree, from its start to its end. docs/architecture.md draws it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::join_all;
use ractor::{Actor, ActorCell};
use stepin_host::protocol::Ask;
use stepin_host::sys::identity::Mark;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::adoption::adopt;
use super::services::Services;
use super::settings::Settings;
use super::wiring::Wiring;
use crate::ledger::{Closing, Ledger};
use crate::model::records::Launch;
use crate::model::{Code, InterventionRef, Ref, Refusal};
use crate::otp::{Participant, Supervisor};
use crate::participants::SharedLedger;
use crate::participants::workers::HostStatus;

/// A running world. Dropping it stops the world, without waiting.
pub struct Tree {
    wiring: Arc<Wiring>,
    world: ActorCell,
    crashed: Arc<AtomicBool>,
    ended: CancellationToken,
}

impl Tree {
    /// Recovers the ledger, starts the actors, and adopts the hosts that are still alive.
    pub async fn start(settings: Settings, parent: Option<ActorCell>) -> Result<Self, Refusal> {
        settings.deadlines.check()?;
        let failed = |error: &dyn std::fmt::Display| {
            Refusal::new(Code::ParticipantNotApplied, format!("the world did not start: {error}"))
        };
        let options = settings.ledger.clone();
        let opened = spawn_blocking(move || Ledger::open(options)).await;
        let (ledger, writer) = opened.map_err(|error| failed(&error))??;
        let ledger = SharedLedger::new(ledger);
        check_starter(ledger.mark())?;
        let (workers, leftovers) = ledger.read(adopt).await?;
        let lone = ledger.state(|state| state.interventions.open().map(|(it, _)| it).collect());

        let wiring = Arc::new(Wiring::new(settings, ledger, writer, workers));
        let (limit, census, parts) = (wiring.limit, wiring.census.clone(), wiring.clone());
        let supervisor = Supervisor { children: Box::new(move || parts.children()), limit, census };
        let started = match parent {
            Some(parent) => Supervisor::spawn_linked(None, supervisor, (), parent).await,
            None => Supervisor::spawn(None, supervisor, ()).await,
        };
        let (world, task) = started.map_err(|error| failed(&error))?;
        let (crashed, ended) = Default::default();
        let tree = Self { wiring: wiring.clone(), world: world.get_cell(), crashed, ended };
        tokio::spawn(wind_up(wiring.clone(), task, tree.crashed.clone(), tree.ended.clone()));

        let Services { work, deadlines, .. } = &**tree.services();
        let taking_over =
            work.halted().clone().run_until_cancelled_owned(take_over(wiring, lone, leftovers));
        // The first caller should find the workers linked, but not be kept by one that is stalled.
        let _ = timeout(deadlines.witness, tokio::spawn(taking_over)).await;
        Ok(tree)
    }

    /// What callers' handles hold.
    pub fn services(&self) -> &Arc<Services> {
        &self.wiring.services
    }

    /// The world's own supervisor.
    pub fn cell(&self) -> &ActorCell {
        &self.world
    }

    /// Kills a participant, and waits until all that it held is gone. Says whether there was one.
    pub async fn kill(&self, participant: &Participant) -> bool {
        self.wiring.census.kill(participant).await
    }

    /// The same, for the bracket that is at work on this act.
    pub async fn kill_bracket(&self, act: Ref) -> bool {
        self.wiring.brackets.kill(act).await
    }

    /// Takes no more acts, lets those under way settle, and closes the ledger.
    pub async fn shutdown(&self) {
        let Services { work, workers, deadlines, .. } = &**self.services();
        work.close();
        let settled = async {
            // The next runtime would take a host that it cannot reach for gone.
            join_all(workers.all().iter().map(|worker| self.wiring.hosts.mend(worker))).await;
            // A span that was admitted a moment ago reaches its host after the first order.
            while work.count() > 0 {
                let all = workers.all();
                join_all(all.iter().map(|it| it.send(deadlines.witness, Ask::CloseSpans, None)))
                    .await;
                let _ = timeout(deadlines.witness / 20, work.finished()).await;
            }
        };
        let _ = timeout(deadlines.participant, work.until_halted(settled)).await;
        self.world.stop(None);
        self.ended().await;
    }

    /// Ends the world as the death of its process would, and leaves its hosts to their launcher.
    pub async fn crash(&self) {
        self.crashed.store(true, Ordering::Release);
        halt(&self.wiring);
        self.world.kill();
        self.ended().await;
    }

    /// Ready once the world has ended, for any reason, and has let go of its home.
    pub async fn ended(&self) {
        self.ended.cancelled().await;
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.world.stop(None);
    }
}

/// Only a person may start a world, since whoever does holds its key.
fn check_starter(mark: Mark) -> Result<(), Refusal> {
    if let Some(doubt) = mark.own_doubt() {
        let message = format!("a world is started by a person, but {doubt}");
        Err(Refusal::new(Code::CallerUnidentified, message))
    } else if mark.is_borne() {
        let message = "a world cannot be started from inside one of its workers";
        Err(Refusal::new(Code::HumanConsentRequired, message))
    } else {
        Ok(())
    }
}

/// Deals with what the last runtime left: its workers, its `lone` attempts, and hosts to close.
async fn take_over(wiring: Arc<Wiring>, lone: Vec<InterventionRef>, leftovers: Vec<Launch>) {
    let (workers, patience) = (wiring.services.workers.all(), wiring.services.deadlines.witness);
    let is_found = |status: &HostStatus| status.offered && (status.linked || status.gone);
    tokio::join!(
        join_all(workers.iter().map(|worker| worker.until(patience, is_found))),
        join_all(lone.into_iter().map(|shape| wiring.observer.look(shape, patience))),
        join_all(leftovers.iter().map(|launch| wiring.hosts.close(launch))),
    );
}

/// Ends the brackets, and refuses every later call.
fn halt(wiring: &Wiring) {
    wiring.brackets.monitor.close();
    wiring.services.work.halt();
    wiring.services.coordinator.close();
    wiring.receipts.close();
    wiring.services.peers.close();
    wiring.terminals.close();
}

/// Follows the world's end, however that comes: a stop, its restart limit, or its parent's death.
async fn wind_up(
    wiring: Arc<Wiring>,
    world: JoinHandle<()>,
    crashed: Arc<AtomicBool>,
    ended: CancellationToken,
) {
    let _ended = ended.drop_guard();
    let _ = world.await;
    halt(&wiring);
    let closing = if crashed.load(Ordering::Acquire) { Closing::Abrupt } else { Closing::Clean };
    wiring.receipts.close_ledger(closing).await;
    wiring.hosts.release().await;
}
