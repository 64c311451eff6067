//! The supervision tree, from its start to its end.
//!
//! ```text
//! the embedder's supervisor, if any
//! └─ world            one-for-one; past its restart limit it fails up to its parent
//!    ├─ receipts      the journal's one writer
//!    ├─ peers         a restart begins a new epoch
//!    ├─ coordinator   reloads its state from receipts
//!    └─ terminals     one-for-one; a child for each worker, which attaches to its host again
//! brackets            one for each act; monitored, and linked to nothing
//! hosts               outside the tree, so that no restart above closes a PTY
//! ```

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::join_all;
use ractor::{Actor, ActorCell};
use stepin_host::Launcher;
use stepin_host::protocol::Ask;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{Context, Deadlines, HostLink, Probe, Validity};
use crate::ledger::{Closing, Ledger, Options};
use crate::model::{Code, Refusal};
use crate::otp::{ChildSpec, Participant, RestartLimit, Supervisor};
use crate::participants::coordinator::Coordinator;
use crate::participants::desk::Sight;
use crate::participants::peers::Peers;
use crate::participants::receipts::Receipts;

fn world(context: &Arc<Context>, limit: RestartLimit) -> Supervisor {
    supervisor(context, limit, move |context| {
        let [a, b, c, d] = [(); 4].map(|()| context.clone());
        vec![
            ChildSpec::new(Participant::Receipts, &context.receipts, move || Receipts(a.clone())),
            ChildSpec::new(Participant::Peers, &context.peers, move || Peers(b.clone())),
            ChildSpec::new(Participant::Coordinator, &context.coordinator, move || {
                Coordinator(c.clone())
            }),
            ChildSpec::new(Participant::Terminals, &context.terminals, move || {
                terminals(&d, limit)
            }),
        ]
    })
}

fn terminals(context: &Arc<Context>, limit: RestartLimit) -> Supervisor {
    supervisor(context, limit, |context| {
        context.desks.all().into_iter().map(|desk| context.terminal_spec(desk)).collect()
    })
}

fn supervisor(
    context: &Arc<Context>,
    limit: RestartLimit,
    children: impl Fn(&Arc<Context>) -> Vec<ChildSpec> + Send + Sync + 'static,
) -> Supervisor {
    let (census, context) = (context.census.clone(), context.clone());
    Supervisor { children: Box::new(move || children(&context)), limit, census }
}

/// How to start a world.
#[derive(Clone)]
pub struct Settings {
    /// Its ledger.
    pub ledger: Options,
    /// Where its hosts run.
    pub launcher: Launcher,
    /// Its deadlines.
    pub deadlines: Deadlines,
    /// How long its requests hold good.
    pub validity: Validity,
    /// When its supervisors give up.
    pub restart_limit: RestartLimit,
    /// Faults in its actors.
    pub probe: Option<Arc<dyn Probe>>,
    /// Faults between it and its hosts.
    pub link: Option<Arc<dyn HostLink>>,
}

/// A running world. Dropping it stops the world, without waiting.
pub struct Tree {
    context: Arc<Context>,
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
        let (options, limit) = (settings.ledger.clone(), settings.restart_limit);
        let ledger = spawn_blocking(move || Ledger::open(options))
            .await
            .map_err(|error| failed(&error))??;
        let context = Arc::new(Context::new(ledger, settings));
        if let Some(doubt) = context.mark().own_doubt() {
            let message = format!("a world is started by a person, but {doubt}");
            return Err(Refusal::new(Code::CallerUnidentified, message));
        } else if context.mark().is_borne() {
            return Err(Refusal::new(
                Code::HumanConsentRequired,
                "a world cannot be started from inside one of its workers",
            ));
        }
        let adopter = context.clone();
        let leftovers = context.read(move |_| adopter.adopt()).await?;
        let lone: Vec<_> = context
            .ledger
            .state(|state| state.interventions.open().map(|(reference, _)| reference).collect());

        let (world, task) = match parent {
            Some(parent) => {
                Supervisor::spawn_linked(None, world(&context, limit), (), parent).await
            }
            None => Supervisor::spawn(None, world(&context, limit), ()).await,
        }
        .map_err(|error| failed(&error))?;
        let (crashed, ended) = Default::default();
        let tree = Self { context: context.clone(), world: world.get_cell(), crashed, ended };
        tokio::spawn(wind_up(context.clone(), task, tree.crashed.clone(), tree.ended.clone()));

        let keeper = context.clone();
        tokio::spawn(context.halted.clone().run_until_cancelled_owned(async move {
            tokio::join!(keeper.keep_time(), keeper.keep_latches(), keeper.keep_sockets());
        }));
        let patience = context.deadlines.witness;
        let settling = tokio::spawn(context.halted.clone().run_until_cancelled_owned(async move {
            let (desks, host) = (context.desks.all(), context.deadlines.host);
            let is_found = |sight: &Sight| sight.reported && (sight.linked || sight.gone);
            tokio::join!(
                join_all(desks.iter().map(|desk| desk.sees(host, is_found))),
                join_all(lone.into_iter().map(|reference| context.observe(reference))),
                join_all(leftovers.iter().map(|desk| context.close_host(desk))),
            );
        }));
        // The first caller should find the workers attached, but not be kept by one that is
        // stalled.
        let _ = timeout(patience, settling).await;
        Ok(tree)
    }

    /// What handles hold.
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// The world's own supervisor.
    pub fn cell(&self) -> &ActorCell {
        &self.world
    }

    /// Takes no more acts, lets those under way settle, and closes the ledger.
    pub async fn shutdown(&self) {
        let Context { work, desks, deadlines, halted, .. } = &*self.context;
        work.close();
        let settled = async {
            // The next runtime would take a host that it cannot reach for gone.
            self.context.mend_sockets(&desks.all()).await;
            // A span that was admitted a moment ago reaches its host after the first order.
            while !work.is_empty() {
                let desks = desks.all();
                join_all(
                    desks.iter().map(|desk| desk.send(deadlines.witness, Ask::CloseSpans, None)),
                )
                .await;
                let _ = timeout(deadlines.witness / 20, work.wait()).await;
            }
        };
        let _ = timeout(deadlines.participant, halted.run_until_cancelled(settled)).await;
        self.world.stop(None);
        self.ended().await;
    }

    /// Ends the world as the death of its process would, and leaves its hosts to their launcher.
    pub async fn crash(&self) {
        self.crashed.store(true, Ordering::Release);
        halt(&self.context);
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

/// Ends the brackets, and refuses every later call.
fn halt(context: &Context) {
    context.work.close();
    context.halted.cancel();
    context.coordinator.close();
    context.receipts.close();
    context.peers.close();
    context.terminals.close();
    context.desks.all().iter().for_each(|desk| desk.terminal.close());
}

/// Follows the world's end, however that comes: a stop, its restart limit, or its parent's death.
async fn wind_up(
    context: Arc<Context>,
    world: JoinHandle<()>,
    crashed: Arc<AtomicBool>,
    ended: CancellationToken,
) {
    let _ended = ended.drop_guard();
    let _ = world.await;
    halt(&context);
    let closing = if crashed.load(Ordering::Acquire) { Closing::Abrupt } else { Closing::Clean };
    let ledger = context.ledger_writer.clone();
    let writer = context.writer_thread.lock().take();
    let _ = spawn_blocking(move || {
        let _ = writer.map(std::thread::JoinHandle::join);
        ledger.lock().close(closing);
    })
    .await;
    let launcher = context.launcher.lock().take();
    if let Some(launcher) = launcher {
        launcher.release().await;
    }
}
