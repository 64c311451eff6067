//! A private world with every fault source plugged in.

use std::fs;
use std::path::{Path, PathBuf};

use stepin::faults::{Armed, Clock, HostLink, LinkPoint, Point, Probe, Storage};
use stepin::records::{Body, InterventionObservation};
use stepin::{
    Aim, Answer, Builder, Digest, InterventionRef, Launcher, Outcome, Participant, Person, Query,
    Record, Ref, Refusal, Run, Size, WorkerInfo, World,
};
use tempfile::TempDir;
use tokio::task::JoinHandle;

use super::{applied, eventually, generous, json, patiently, settled};

/// The size that every worker starts with.
pub const FIRST: Size = Size::new(24, 80);
pub const WIDE: Size = Size::new(40, 120);
pub const TALL: Size = Size::new(60, 70);

/// A SHAPE that runs beside the test.
pub type Aside = JoinHandle<Result<Answer, Refusal>>;

pub struct Rig {
    pub builder: Builder,
    pub person: Person,
    pub storage: Storage,
    pub link: HostLink,
    pub probe: Probe,
    pub clock: Clock,
    world: Option<World>,
    home: TempDir,
}

/// Runs `body` in a new world, and then waits until its programs have ended.
pub fn in_world(body: impl AsyncFnOnce(&mut Rig)) {
    in_world_with(|builder| builder, body);
}

pub fn in_world_with(adjust: impl FnOnce(Builder) -> Builder, body: impl AsyncFnOnce(&mut Rig)) {
    patiently(async {
        let home = tempfile::tempdir().unwrap();
        let (storage, link, probe) = (Storage::new(), HostLink::new(), Probe::new());
        let (launcher, clock) = (Launcher::in_process(), Clock::new());
        let builder = World::builder(&home)
            .confine(false)
            .launcher(launcher.clone())
            .deadlines(generous())
            .clock(clock.clone())
            .storage(storage.clone());
        let builder = adjust(builder.host_link(link.clone()).probe(probe.clone()));
        let world = builder.clone().start().await.unwrap();
        let (person, world) = (world.person(), Some(world));
        let mut rig = Rig { builder, person, storage, link, probe, clock, world, home };
        body(&mut rig).await;
        if let Some(world) = rig.world {
            world.shutdown().await;
        }
        // Only the launcher's last clone waits.
        drop(rig.builder);
        launcher.release().await;
    });
}

impl Rig {
    pub fn world(&self) -> &World {
        self.world.as_ref().expect("the world is running")
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub async fn shutdown(&mut self) {
        self.world.take().unwrap().shutdown().await;
    }

    pub async fn crash(&mut self) {
        self.world.take().unwrap().crash().await;
    }

    pub async fn start(&mut self) {
        let world = self.builder.clone().start().await.unwrap();
        (self.person, self.world) = (world.person(), Some(world));
    }

    pub async fn cat(&self, name: &str) -> WorkerInfo {
        self.person.run(Run::new(["cat"]).name(name)).await.unwrap()
    }

    /// Runs `script`, and waits until it has printed `ready`.
    pub async fn sh(&self, name: &str, script: &str) -> WorkerInfo {
        let worker = self.person.run(Run::new(["sh", "-c", script]).name(name)).await.unwrap();
        self.shows(name, "ready").await;
        worker
    }

    pub async fn shows(&self, worker: &str, text: &str) -> String {
        let screen = async || self.person.screen(worker).await.ok().filter(|s| s.contains(text));
        eventually(screen).await
    }

    /// The size that the kernel has, once the worker's terminal is attached.
    pub async fn size(&self, worker: &str) -> Size {
        self.shows(worker, "").await;
        self.person.worker(worker).await.unwrap().size().unwrap()
    }

    pub async fn applies(&self, aim: Aim, size: Size) -> InterventionRef {
        applied(self.person.shape(aim, size).await).intervention_ref
    }

    pub fn shape_aside(&self, aim: Aim, size: Size) -> Aside {
        let person = self.person.clone();
        tokio::spawn(async move { person.shape(aim, size).await })
    }

    /// A SHAPE that has reached `point`, and stays there until the stall is released.
    pub async fn shape_stalled(&self, aim: Aim, size: Size, point: Point) -> (Armed, Aside) {
        let stall = self.probe.on(point).stall();
        let aside = self.shape_aside(aim, size);
        stall.fired().await;
        (stall, aside)
    }

    /// A SHAPE whose bracket dies at `point`.
    pub async fn lone(&self, aim: Aim, size: Size, point: Point) -> InterventionRef {
        let _death = self.probe.on(point).die();
        match self.person.shape(aim, size).await {
            Ok(Answer::Unresolved(reference)) => reference,
            other => panic!("the bracket was to die, but gave {other:?}"),
        }
    }

    /// A SHAPE whose link breaks at `point`.
    pub async fn indeterminate(&self, aim: Aim, size: Size, point: LinkPoint) -> InterventionRef {
        let _cut = self.link.on(point).fail();
        let outcome = settled(self.person.shape(aim, size).await, Outcome::Indeterminate);
        outcome.intervention_ref
    }

    pub async fn restarts(&self, participant: &Participant) -> u64 {
        let actors = self.person.status().await.unwrap().actors;
        actors.iter().find(|actor| actor.participant == *participant).unwrap().restarts
    }

    pub async fn head(&self) -> u64 {
        self.person.status().await.unwrap().records
    }

    /// Waits until the root holds the last record, so that nothing more is written unasked.
    pub async fn rests(&self) {
        let signed = || json(&fs::read_to_string(self.home().join("root")).unwrap())["seq"].clone();
        eventually(async || (signed() == self.head().await).then_some(())).await;
    }

    /// How many records of this kind there are.
    pub async fn count(&self, kind: &str) -> u64 {
        self.person.records(Query::newest().kind(kind)).await.unwrap().total
    }

    /// The last word of each kind in a story, such as `attempt`.
    pub async fn told(&self, reference: impl Into<Ref>) -> Vec<&'static str> {
        let story = self.person.story(reference).await.unwrap();
        let word = |record: &Record| record.body.kind().rsplit(['-', '@']).nth(1).unwrap();
        story.records.iter().map(word).collect()
    }

    /// Waits for the record that `pick` takes, however old it is.
    pub async fn awaited<T>(&self, pick: impl Fn(&Body) -> Option<T>) -> T {
        let mut tail = self.person.follow(Query::oldest()).items();
        loop {
            if let Some(picked) = pick(&tail.recv().await.unwrap().body) {
                return picked;
            }
        }
    }

    pub async fn observation(&self, of: InterventionRef) -> InterventionObservation {
        let pick = |body: &Body| match body {
            Body::InterventionObservation(seen) if seen.intervention_ref == of => {
                Some(seen.clone())
            }
            _ => None,
        };
        self.awaited(pick).await
    }

    /// The files in a directory of the home, by name.
    pub fn files(&self, directory: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.home().join(directory)).unwrap();
        let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        files.sort();
        files
    }

    /// The journal's lines, read from its files and checked as a chain without the library.
    pub fn verified_lines(&self) -> Vec<String> {
        let read = |file| fs::read_to_string(file).unwrap().trim_end_matches(' ').to_owned();
        let text: String = self.files("ledger").into_iter().map(read).collect();
        let mut prev = "0".repeat(64);
        for (line, seq) in text.lines().zip(1..) {
            let record = json(line);
            let hash =
                Digest::of(line.rsplit_once(r#","hash":"#).unwrap().0.as_bytes()).to_string();
            assert_eq!((&record["seq"], &record["prev"]), (&seq.into(), &prev.into()), "{line}");
            assert_eq!(record["hash"], hash, "{line}");
            prev = hash;
        }
        assert!(!text.is_empty());
        text.lines().map(String::from).collect()
    }
}
