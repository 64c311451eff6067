//! Starting and stopping a world.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ractor::ActorCell;
use stepin_actors::ledger::{Options, RootPlace};
use stepin_actors::world::{Services, Settings, Tree};

use super::handles::{Agent, Council, Person, Reader};
use crate::agents::Adapters;
use crate::storage::Storage;
use crate::{
    Assurance, Deadlines, Home, Launcher, Limits, Name, Notice, Participant, Ref, Refusal,
    RestartLimit, Root, Scrollback, Subscription, Validity, faults,
};

/// How to start a [`World`].
///
/// Clones share their [`Launcher`], so a world that is started again from one adopts the workers
/// of the last.
#[derive(Clone)]
#[must_use]
pub struct Builder(pub(crate) Settings);

impl Builder {
    /// Sets where hosts run. By default that is [`Launcher::in_process`].
    pub fn launcher(mut self, launcher: Launcher) -> Self {
        self.0.launcher = launcher;
        self
    }

    /// Sets whether a [`Run`](crate::Run) that does not say is confined, as it is by default.
    pub fn confine(mut self, confines: bool) -> Self {
        self.0.confines = confines;
        self
    }

    /// Sets how many lines each worker that starts keeps, once they have left its screen.
    pub fn scrollback(mut self, scrollback: Scrollback) -> Self {
        self.0.scrollback = scrollback;
        self
    }

    /// Has a run of an agent's program get its [adapter](crate::agents). Its hooks run the command
    /// at the absolute path `stepin`, and reach this world only if that is [served](crate::serve).
    pub fn adapt_agents(mut self, stepin: impl Into<PathBuf>) -> Self {
        self.0.outfitter = Some(Arc::new(Adapters(stepin.into())));
        self
    }

    /// Sets the deadlines, which [`Self::start`] checks.
    pub fn deadlines(mut self, deadlines: Deadlines) -> Self {
        self.0.deadlines = deadlines;
        self
    }

    /// Sets how long requests can be approved and spent, and when reports are due.
    pub fn validity(mut self, validity: Validity) -> Self {
        self.0.validity = validity;
        self
    }

    /// Sets how often one participant may be restarted before the world fails.
    pub fn restart_limit(mut self, limit: RestartLimit) -> Self {
        self.0.restart_limit = limit;
        self
    }

    /// Sets the ledger's sizes.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.0.ledger.limits = limits;
        self
    }

    /// Sets how many bytes of payloads one agent may have stored. By default that is 1 GiB.
    pub fn payload_quota(mut self, bytes: u64) -> Self {
        self.0.ledger.payload_quota = bytes;
        self
    }

    /// Keeps the root in this file, best on another disk, and not in the home.
    pub fn root_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.ledger.root = RootPlace::File(path.into());
        self
    }

    /// Keeps the root in a place of the embedder's own.
    pub fn root(mut self, root: impl Root) -> Self {
        self.0.ledger.root = RootPlace::Custom(Arc::new(root));
        self
    }

    /// Refuses to start with a root that promises less than this.
    pub fn demand(mut self, assurance: Assurance) -> Self {
        self.0.ledger.assurance = assurance;
        self
    }

    /// Hears how many bytes of how many have been read, whenever the journal is replayed.
    pub fn on_progress(mut self, progress: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        self.0.ledger.progress = Arc::new(progress);
        self
    }

    /// Puts the ledger on this storage, such as a [`faults::Storage`].
    pub fn storage(mut self, storage: impl Storage) -> Self {
        self.0.ledger.storage = Arc::new(storage);
        self
    }

    /// Has the world read the time from `clock`.
    pub fn clock(mut self, clock: faults::Clock) -> Self {
        self.0.ledger.clock = Arc::new(clock);
        self
    }

    /// Passes all messages to and from hosts through `link`.
    pub fn host_link(mut self, link: faults::HostLink) -> Self {
        self.0.link = Some(Arc::new(link));
        self
    }

    /// Has the actors stop at `probe` at each [`faults::Point`].
    pub fn probe(mut self, probe: faults::Probe) -> Self {
        self.0.probe = Some(Arc::new(probe));
        self
    }

    /// Recovers the ledger, starts the actors, and adopts the workers that still run.
    ///
    /// A damaged ledger starts too, sealed. It is refused if the home is locked or unusable.
    pub async fn start(self) -> Result<World, Refusal> {
        Tree::start(self.0, None).await.map(World)
    }

    /// [`Self::start`], as a child of `supervisor`. That hears when the world fails, and takes it
    /// along when it ends.
    pub async fn start_under(self, supervisor: impl Into<ActorCell>) -> Result<World, Refusal> {
        Tree::start(self.0, Some(supervisor.into())).await.map(World)
    }
}

/// One home directory, its ledger and its supervised actors. Dropping it stops the world.
pub struct World(Tree);

impl World {
    /// A builder for the world in the directory `home`, which is made if need be.
    pub fn builder(home: impl AsRef<Path>) -> Builder {
        Builder(Settings {
            ledger: Options::new(Home::new(home)),
            launcher: Launcher::in_process(),
            confines: true,
            scrollback: Scrollback::default(),
            outfitter: None,
            deadlines: Deadlines::default(),
            validity: Validity::default(),
            restart_limit: RestartLimit::default(),
            probe: None,
            link: None,
        })
    }

    /// A new connection for a person. Give it to no agent.
    pub fn person(&self) -> Person {
        Person::new(self.services().clone(), None)
    }

    /// [`Self::person`], with a word for the user that their acts are to be recorded with.
    pub fn person_labelled(&self, label: &str) -> Result<Person, Refusal> {
        Ok(Person::new(self.services().clone(), Some(Name::new(label)?)))
    }

    /// The handle of the agent with this name. That needs no worker, except for [`Agent::exec`].
    pub fn agent(&self, name: &str) -> Result<Agent, Refusal> {
        let name = Name::new(name)?;
        self.services().workers.embed(&name);
        Ok(Agent { world: self.services().clone(), name, worker_ref: None, progress: None })
    }

    /// A handle that reads everything and changes nothing.
    pub fn reader(&self) -> Reader {
        Reader { world: self.services().clone() }
    }

    /// The handle for seats and sentinels.
    pub fn council(&self) -> Council {
        Council { world: self.services().clone(), bearer: None }
    }

    /// [`Reader::notices`]. The first caller also hears what the start found, such as a worker that
    /// ended or rang while no runtime was there.
    pub fn notices(&self) -> Subscription<Notice> {
        self.services().subscriptions.notices_since_start()
    }

    /// The world's directory, at the path that it has now. A world follows a home that is renamed.
    pub fn home(&self) -> Home {
        self.services().ledger.home()
    }

    /// The world's own supervisor, by which a parent knows it in a supervision event.
    pub fn cell(&self) -> &ActorCell {
        self.0.cell()
    }

    /// Kills a participant, as a fault would, and waits until it is dead. Its supervisor starts it
    /// again. Says whether there was one.
    pub async fn kill(&self, participant: &Participant) -> bool {
        self.0.kill(participant).await
    }

    /// The same, for the bracket that is at work on this act. Nothing starts that again.
    pub async fn kill_bracket(&self, act: impl Into<Ref>) -> bool {
        self.0.kill_bracket(act.into()).await
    }

    /// Takes no more acts, gives those under way the `participant` deadline to settle, signs the
    /// last record and frees the home.
    ///
    /// Hosts in processes of their own keep running. Those in this process end with their launcher.
    pub async fn shutdown(self) {
        self.0.shutdown().await;
    }

    /// Ends the world at once, as the death of its process would. For tests of recovery.
    pub async fn crash(self) {
        self.0.crash().await;
    }

    /// Ready once the world has ended by itself, past its restart limit or with its parent.
    pub async fn ended(&self) {
        self.0.ended().await;
    }

    pub(crate) fn services(&self) -> &Arc<Services> {
        self.0.services()
    }
}

impl std::fmt::Debug for World {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("World").field(&self.home().path()).finish()
    }
}
