//! A real world in a private home, with every fault source fitted and every account kept.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use stepin::faults::{HostLink, Probe, Storage};
use stepin::{Builder, Limits, Person, Refusal, RestartLimit, WorkerInfo, WorkerState, World};
use tempfile::TempDir;
use tokio::task::JoinSet;

use crate::accounts::call::{Heard, Intent, Verb};
use crate::accounts::diary::{Condition, Diary, DiaryEvent, SeenHeld};
use crate::accounts::outside::Outside;
use crate::accounts::rule::{Rule, release};
use crate::accounts::time::{Shift, awake};
use crate::accounts::witness::{TICK, WitnessOrder, Witnesses};
use crate::accounts::{Evidence, Files, process, read_files};
use crate::caller::{Caller, moment, note_newest};
use crate::checkers::{self, Violation};
use crate::faults::disk::SimulatedDisk;
use crate::faults::sources::Sources;
use crate::patience::{until, within};

/// Small enough that a short run rotates files, writes ahead and flushes its indexes.
pub const SMALL: Limits =
    Limits { segment_bytes: 6000, write_ahead_bytes: 2048, index_every: 8, reserve_bytes: 0 };

pub struct Rig {
    world: Option<World>,
    /// Starts each runtime. Its launcher keeps the hosts alive in between.
    builder: Builder,
    pub sources: Sources,
    pub link: HostLink,
    pub probe: Probe,
    pub witnesses: Witnesses,
    pub diary: Diary,
    pub outside: Outside,
    _server: JoinSet<()>,
    disk: Option<SimulatedDisk>,
    directory: TempDir,
}

impl Rig {
    /// A rig on the real disk, or on a simulated one. Its world has yet to be started.
    pub fn new(disk: Option<SimulatedDisk>) -> Result<Self> {
        let directory = tempfile::tempdir()?;
        let home = directory.path().join("home");
        let storage = disk.as_ref().map_or_else(Storage::new, |d| Storage::over(d.mount(&home)));
        let (sources, link, probe) = (Sources::over(storage), HostLink::new(), Probe::new());
        let builder = sources
            .fit(World::builder(home).confine(false))
            .limits(SMALL)
            .restart_limit(RestartLimit { restarts: usize::MAX, within: Duration::ZERO })
            .host_link(link.clone())
            .probe(probe.clone());
        let witnesses = Witnesses::listen(directory.path().join("witnesses"))?;
        let (outside, _server) = Outside::open(directory.path())?;
        let diary = Diary::default();
        Ok(Self {
            world: None,
            builder,
            sources,
            link,
            probe,
            witnesses,
            diary,
            outside,
            _server,
            disk,
            directory,
        })
    }

    /// Changes how each later runtime is started.
    pub fn adjust(&mut self, change: impl FnOnce(Builder) -> Builder) {
        self.builder = change(self.builder.clone());
    }

    pub fn home(&self) -> PathBuf {
        self.directory.path().join("home")
    }

    pub fn world(&self) -> &World {
        self.world.as_ref().expect("the world has been started")
    }

    pub fn caller(&self) -> Caller {
        Caller::connect(self.world(), &self.diary, &self.witnesses.socket)
    }

    pub fn shift(&self, shift: Shift) {
        self.sources.shift(shift, &self.diary);
    }

    /// Makes one call, on a connection of its own.
    pub async fn ask(&self, request: Intent) -> Result<Heard> {
        within("an answer", self.caller().ask(request)).await
    }

    /// Makes one call, and fails unless its answer is this.
    pub async fn expect(&self, request: &Intent, expected: &str) -> Result<()> {
        let heard = self.ask(request.clone()).await?.brief();
        ensure!(heard == expected, "{request:?} heard \"{heard}\", and not \"{expected}\"");
        Ok(())
    }

    /// Asks for an effect, which must be the only one pending, and approves it.
    pub async fn approve(&self, effect: &Intent) -> Result<()> {
        self.expect(effect, "pending").await?;
        let pending = self.world().reader().pending().await?.pop().context("nothing is pending")?;
        let approval = Rule::Approve(pending.reference, pending.display_hash);
        self.expect(&Intent::rule(&effect.worker, approval), "ruled").await
    }

    /// Sees an act, or an approved effect, through to APPLIED.
    pub async fn carry_out(&self, effect: &Intent) -> Result<()> {
        if effect.verb.name() != "request" {
            return self.expect(effect, "APPLIED").await;
        }
        self.expect(effect, "go ahead").await?;
        self.expect(&Intent { verb: Verb::Report, ..effect.clone() }, "APPLIED, as reported").await
    }

    /// Runs a witness as this worker, and waits until it watches.
    pub async fn run(&self, worker: &str) -> Result<()> {
        let heard = self.ask(Intent::new(worker, 0, Verb::Run)).await?;
        ensure!(matches!(heard, Heard::Started { .. }), "{worker} did not start: {heard:?}");
        self.settle().await
    }

    /// Starts a runtime, which a fault may keep from starting.
    pub async fn try_start(&mut self) -> Result<(), Refusal> {
        self.world = Some(start(self.builder.clone(), &self.diary).await?);
        Ok(())
    }

    /// Starts a runtime, and waits until it is at rest.
    pub async fn start(&mut self) -> Result<()> {
        within("the world to start", self.try_start()).await?.context("the world did not start")?;
        self.settle().await
    }

    /// Ends the runtime, if one runs, as a kill would. Its hosts live on.
    pub async fn halt(&mut self) -> Result<()> {
        let Some(world) = self.world.take() else { return Ok(()) };
        within("the crash", world.crash()).await
    }

    /// [`Self::halt`], with a note of what it left.
    pub async fn crash(&mut self) -> Result<()> {
        self.halt().await?;
        self.note_death();
        Ok(())
    }

    pub async fn shutdown(&mut self) -> Result<()> {
        let world = self.world.take().context("no world runs")?;
        within("the shutdown", world.shutdown()).await
    }

    pub fn note_death(&self) {
        self.diary.note_death(&self.durable_files());
    }

    /// Waits until every participant serves, and every latch holds its worker.
    pub async fn recover(&self) -> Result<()> {
        if let Some(why) = self.diary.seal() {
            bail!("the world is sealed: {why}");
        }
        let person = self.world.as_ref().context("the world did not start")?.person();
        // Acknowledging nothing passes through the registry, the coordinator and receipts.
        until("the participants", async || person.acknowledge([]).await.is_ok()).await?;
        let after = moment(&person, &self.diary).await.context("the ledger cannot be read")?.seq;
        let authority = person.authority().await.unwrap();
        if !authority.frozen && authority.frozen_workers.is_empty() {
            return Ok(());
        }
        for latched in
            person.workers().await.unwrap().iter().filter(|it| authority.is_frozen(&it.name))
        {
            let is_held = async || {
                let Ok(now) = person.worker(latched.name.as_str()).await else { return true };
                let is_held = now.pid.map(process::state) == Some(WorkerState::Frozen);
                if is_held {
                    let (worker, generation) = (now.name.to_string(), now.generation);
                    self.diary.note(DiaryEvent::Held(SeenHeld {
                        worker,
                        generation,
                        after,
                        since: awake(),
                    }));
                }
                is_held || matches!(now.state, WorkerState::Exited | WorkerState::Lost)
            };
            until("a latch to reach its worker", is_held).await?;
        }
        // One that is not held has time to show it.
        tokio::time::sleep(2 * TICK).await;
        Ok(())
    }

    /// [`Self::recover`], and then waits until every host is attached and has read what was sent
    /// to it, and every witness has reported. A frozen one could not, so this thaws it.
    pub async fn settle(&self) -> Result<()> {
        self.recover().await?;
        let person = self.world().person();
        let is_at_rest = async || {
            let mut at_rest = true;
            for worker in person.workers().await.unwrap() {
                at_rest &= self.is_at_rest(&person, &worker).await;
            }
            at_rest
        };
        until("the hosts", &is_at_rest).await?;
        // A witness that has only now been sent SIGTERM ends at this, and its worker after it.
        self.witnesses.order(WitnessOrder::Look).await?;
        until("the hosts", is_at_rest).await
    }

    async fn is_at_rest(&self, person: &Person, worker: &WorkerInfo) -> bool {
        let name = worker.name.as_str();
        let is_frozen = worker.state == WorkerState::Frozen
            || worker.state == WorkerState::Running
                && person.authority().await.unwrap().is_frozen(&worker.name);
        match worker.state {
            WorkerState::Lost => true,
            WorkerState::Exited => {
                person.wait(name).await.is_ok() && person.screen(name).await.is_ok()
            }
            _ if is_frozen => {
                for rule in release(person).await {
                    self.caller().ask(Intent::rule(name, rule)).await;
                }
                false
            }
            _ => self.witnesses.is_watching(worker.pid) && person.screen(name).await.is_ok(),
        }
    }

    /// The files that must survive a crash.
    pub fn durable_files(&self) -> Files {
        self.disk.as_ref().map_or_else(|| read_files(&self.home()), SimulatedDisk::files)
    }

    pub fn evidence(&self) -> Evidence {
        let mut files = self.durable_files();
        files.extend(self.disk.iter().flat_map(|_| read_files(&self.home())));
        let evidence = Evidence::new(files, self.witnesses.testimonies(), self.diary.history());
        Evidence { runs: self.outside.runs(), ..evidence }
    }

    /// Holds the answers of the world, which must be at rest, against its journal.
    pub async fn question(&self) -> Result<Vec<Violation>> {
        checkers::question(self.world(), &self.evidence()).await
    }

    /// Questions the world, stops it, and holds all the evidence against every law.
    pub async fn judge(&mut self) -> Result<(Evidence, Vec<Violation>)> {
        self.settle().await?;
        let mut violations = within("the world", self.question()).await??;
        // A clean stop would write out the indexes, which is slow and shows nothing here.
        self.crash().await?;
        let evidence = self.evidence();
        violations.extend(checkers::check(&evidence));
        violations.extend(checkers::verify(&evidence.files)?);
        Ok((evidence, violations))
    }
}

/// Starts a world, and notes what it shows of itself.
pub async fn start(builder: Builder, diary: &Diary) -> Result<World, Refusal> {
    let world = builder.start().await?;
    note_seal(&world, diary).await;
    note_newest(&world.reader(), diary).await;
    Ok(world)
}

/// Notes whether the world is sealed.
pub async fn note_seal(world: &World, diary: &Diary) {
    if let Ok(status) = world.reader().status().await {
        let sealed = status.damage.map(|damage| Condition::Sealed(damage.to_string()));
        diary.note(DiaryEvent::Found(sealed.unwrap_or(Condition::Whole)));
    }
}
