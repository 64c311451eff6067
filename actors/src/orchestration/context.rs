//! What the actors of one world share, and the calls that they all make.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::thread;

use jiff::Timestamp;
use parking_lot::Mutex;
use stepin_host::Launcher;
use stepin_host::protocol::{Ask, Reply};
use stepin_host::sys::identity::Mark;
use tokio::sync::{RwLock, Semaphore, broadcast};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::authority::Listeners;
use super::flights::Flights;
use super::news::Heard;
use super::{
    Deadlines, HostLink, Killed, Notice, Passage, Point, Probe, Refused, Settings, Validity,
};
use crate::ledger::{Home, Ledger, LedgerWriter, Recollection};
use crate::model::{Code, Command, Component, Key, Name, Refusal, Unknown};
use crate::otp::{Address, Census, Failure, Order};
use crate::participants::coordinator::{self, Committed, Sequenced, not_applied};
use crate::participants::desk::Desks;
use crate::participants::peers::{Bind, PeerTable};
use crate::participants::receipts;

const REFUSALS_KEPT: usize = 200;
const PARSERS: usize = 4;
/// Half of tokio's threads for blocking work, so that stalled readers leave some for all else.
const READERS: usize = 256;
const NOTICES_QUEUED: usize = 256;

/// One world, as its actors and its callers' handles hold it.
pub struct Context {
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) ledger_writer: Arc<Mutex<LedgerWriter>>,
    pub(crate) deadlines: Deadlines,
    pub(crate) census: Arc<Census>,
    pub(crate) receipts: Arc<Address<receipts::Message>>,
    pub(crate) peers: Arc<Address<Bind>>,
    pub(crate) coordinator: Arc<Address<coordinator::Message>>,
    pub(crate) terminals: Arc<Address<Order>>,
    pub(crate) peer_table: Arc<PeerTable>,
    pub(crate) desks: Desks,
    pub(crate) flights: Flights,
    pub(crate) writer_thread: Mutex<Option<thread::JoinHandle<()>>>,
    /// Taken away when the world ends, so that a handle left over keeps no host alive.
    pub(super) launcher: Mutex<Option<Launcher>>,
    /// The names that are being started or removed.
    pub(super) claimed: Mutex<HashSet<Name>>,
    /// Shared from storing a payload until its record is durable, and held alone to delete any.
    pub(super) payload_gate: Arc<RwLock<()>>,
    /// The work that a clean stop waits for. It is closed once no more is taken.
    pub(crate) work: TaskTracker,
    pub(super) halted: CancellationToken,
    pub(super) validity: Validity,
    pub(super) parsers: Arc<Semaphore>,
    pub(super) listeners: Listeners,
    /// Held by each freeze until its workers have been told.
    pub(super) freezing: RwLock<()>,
    /// The embedder's own agents, which have no worker.
    pub(super) embedded: Mutex<HashSet<Name>>,
    readers: Arc<Semaphore>,
    pub(super) heard: Heard,
    probe: Option<Arc<dyn Probe>>,
    link: Option<Arc<dyn HostLink>>,
    notices: broadcast::Sender<Notice>,
    first_notices: Mutex<Option<broadcast::Receiver<Notice>>>,
    refusals: Mutex<VecDeque<Refused>>,
}

impl Context {
    pub(super) fn new((ledger, writer): (Arc<Ledger>, LedgerWriter), settings: Settings) -> Self {
        let (notices, first_notices) = broadcast::channel(NOTICES_QUEUED);
        Self {
            ledger,
            ledger_writer: Arc::new(Mutex::new(writer)),
            deadlines: settings.deadlines,
            census: Arc::default(),
            receipts: Arc::new(Address::new(Component::Receipts)),
            peers: Arc::new(Address::new(Component::Peers)),
            coordinator: Arc::new(Address::new(Component::Coordinator)),
            terminals: Arc::new(Address::new(Component::Terminal)),
            peer_table: Arc::default(),
            desks: Desks::default(),
            flights: Flights::default(),
            writer_thread: Mutex::default(),
            launcher: Mutex::new(Some(settings.launcher)),
            claimed: Mutex::default(),
            payload_gate: Arc::default(),
            work: TaskTracker::new(),
            halted: CancellationToken::new(),
            validity: settings.validity,
            parsers: Arc::new(Semaphore::new(PARSERS)),
            listeners: Listeners::default(),
            freezing: RwLock::default(),
            embedded: Mutex::default(),
            readers: Arc::new(Semaphore::new(READERS)),
            heard: Heard::default(),
            probe: settings.probe,
            link: settings.link,
            notices,
            first_notices: Mutex::new(Some(first_notices)),
            refusals: Mutex::default(),
        }
    }

    /// The world's directory, at the path that it has now.
    pub fn home(&self) -> Home {
        self.ledger.home()
    }

    /// The time, by the world's clock.
    pub fn now(&self) -> Timestamp {
        self.ledger.clock().now
    }

    /// Its deadlines.
    pub fn deadlines(&self) -> Deadlines {
        self.deadlines
    }

    /// Its supervised actors.
    pub fn census(&self) -> &Census {
        &self.census
    }

    /// The line between its people and its agents.
    pub fn mark(&self) -> Mark {
        // With no first record to read, the strictest line that this process itself passes.
        self.ledger.state(|state| {
            state.world.as_ref().map_or_else(Mark::for_new_world, |w| Mark::new(w.mark_threshold))
        })
    }

    /// Hears notices from now on. One that falls far behind misses some.
    pub fn notices(&self) -> broadcast::Receiver<Notice> {
        self.notices.subscribe()
    }

    /// [`Self::notices`], which for its first caller begin with the world's start.
    pub fn notices_since_start(&self) -> broadcast::Receiver<Notice> {
        self.first_notices.lock().take().unwrap_or_else(|| self.notices())
    }

    /// Cancelled once the world has ended.
    pub fn halted(&self) -> &CancellationToken {
        &self.halted
    }

    /// Keeps a refusal among the latest, for a person to see.
    pub fn note_refusal(&self, call: &str, actor: Option<&Name>, refusal: &Refusal) {
        let mut latest = self.refusals.lock();
        if latest.len() == REFUSALS_KEPT {
            latest.pop_front();
        }
        latest.push_back(Refused {
            at: self.now(),
            call: call.into(),
            actor: actor.cloned(),
            refusal: refusal.clone(),
        });
    }

    /// Has the coordinator decide `command`, and gives its answer once that is durable.
    pub async fn commit<C: Command>(&self, command: C) -> Result<C::Answer, Refusal> {
        Ok(self.sequence(command).await?.answer)
    }

    /// Runs `read` where it may block.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Ledger) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let turn = self.readers.clone().acquire_owned().await;
        self.read_at_once(move |ledger| (turn, read(ledger)).1).await
    }

    /// [`Self::read`], ahead of any readers that wait their turn.
    pub(super) async fn read_at_once<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Ledger) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.on_disk(read, Code::ParticipantUnavailable, "the ledger's reader died").await
    }

    /// Runs `change` where it may block. Unlike a read, one that dies may have done something.
    pub async fn change<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Ledger) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.on_disk(change, Code::ParticipantIndeterminate, "the work on the disk died").await
    }

    /// Runs `work` where it may block. `code` and `message` are the refusal if it dies.
    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Ledger) -> Result<T, Refusal> + Send + 'static,
        code: Code,
        message: &str,
    ) -> Result<T, Refusal> {
        let ledger = self.ledger.clone();
        let died = |_| Err(Refusal::new(code, message).by(Component::Receipts));
        spawn_blocking(move || work(&ledger)).await.unwrap_or_else(died)
    }

    /// Commits `command`, and goes on with `rest`. That cannot fail with "nothing was done".
    pub(super) async fn commit_then<C: Command, T, F: Future<Output = Result<T, Unknown>>>(
        &self,
        command: C,
        rest: impl FnOnce(C::Answer) -> F,
    ) -> Result<T, Refusal> {
        Ok(rest(self.commit(command).await?).await?)
    }

    /// Waits until the ledger has a record past `seq`: any, or one that may concern `actor`.
    pub async fn grown_past(&self, seq: u64, actor: Option<&Name>) -> Result<(), Refusal> {
        let mut head = self.ledger.watch(actor);
        let grown = self.halted.run_until_cancelled(head.wait_for(|head| *head > seq)).await;
        grown.map(drop).ok_or_else(|| stopped(Code::ParticipantUnavailable))
    }

    pub(super) async fn sequence<C: Command>(
        &self,
        mut command: C,
    ) -> Result<Committed<C::Answer>, Refusal> {
        let due = Instant::now() + self.deadlines.coordinator;
        loop {
            if self.halted.is_cancelled() {
                return Err(stopped(Code::ParticipantNotApplied));
            }
            let recalled = self.recall(command.recall(), due).await.map_err(not_applied)?;
            match self.submit(command, recalled, due).await? {
                Sequenced::Committed(committed) => return Ok(committed),
                Sequenced::Outdated(again) => command = again,
            }
        }
    }

    /// Reads a command's stories. Its caller waits for that, and the coordinator does not.
    async fn recall(&self, keys: Vec<Key>, due: Instant) -> Result<Recollection, Refusal> {
        if keys.is_empty() {
            return Ok(Recollection::default());
        }
        let due = due.min(Instant::now() + self.deadlines.participant);
        let recalled = timeout_at(due, self.read(move |ledger| ledger.recall(&keys))).await;
        recalled.map_err(|_| Failure::TimedOut(Component::Receipts).of_read())?
    }

    async fn submit<C: Command>(
        &self,
        command: C,
        recalled: Recollection,
        due: Instant,
    ) -> Result<Sequenced<C>, Refusal> {
        let witness = command.witness();
        let never_landed = async {
            let Some((story, before)) = witness else { return false };
            let now = self
                .receipts
                .call(self.deadlines.witness, |call| receipts::Message::Witness(story, call))
                .await;
            now == Ok(Some(before))
        };
        match self
            .coordinator
            .call(due - Instant::now(), |call| coordinator::Message::new(command, recalled, call))
            .await
        {
            Ok(decided) => decided,
            Err(failure) => Err(failure.of_mutation(never_landed).await),
        }
    }

    /// Runs `work` to its end even if its caller goes away, and lets a clean stop wait for it.
    pub(super) async fn see_through<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Refusal>> + Send + 'static,
    ) -> Result<T, Refusal> {
        if self.work.is_closed() {
            return Err(stopped(Code::ParticipantNotApplied));
        }
        let work = self.work.spawn(self.halted.clone().run_until_cancelled_owned(work));
        work.await.ok().flatten().unwrap_or_else(|| Err(stopped(Code::ParticipantIndeterminate)))
    }

    pub(crate) fn launcher(&self) -> std::io::Result<Launcher> {
        self.launcher.lock().clone().ok_or_else(|| std::io::Error::other("the world has stopped"))
    }

    pub(super) fn mint<R>(&self, mint: fn(u64, u64) -> R) -> R {
        mint(self.ledger.head(), crate::entropy())
    }

    pub(super) fn latest_refusals(&self) -> Vec<Refused> {
        self.refusals.lock().iter().cloned().collect()
    }

    pub(crate) fn notify(&self, notice: Notice) {
        let _ = self.notices.send(notice);
    }

    pub(crate) async fn reach(&self, point: Point) -> Result<(), Killed> {
        match &self.probe {
            Some(probe) => probe.reached(point, &self.census).await,
            None => Ok(()),
        }
    }

    pub(crate) async fn outgoing(&self, worker: &Name, ask: &Ask) -> Passage {
        match &self.link {
            Some(link) => link.outgoing(worker, ask).await,
            None => Passage::Pass,
        }
    }

    pub(crate) async fn incoming(&self, worker: &Name, reply: &Reply) -> Passage {
        match &self.link {
            Some(link) => link.incoming(worker, reply).await,
            None => Passage::Pass,
        }
    }
}

pub(super) fn stopped(code: Code) -> Refusal {
    Refusal::new(code, "the world has stopped")
}
