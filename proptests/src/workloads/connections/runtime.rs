//! The runtime that is killed, in a process of its own.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use stepin::faults::{Armed, HostLink, LinkPoint, Point, Probe, Storage, StoragePoint};
use stepin::{Launcher, Person, Run, World};

use crate::patience::until;

/// Where it stands still, to be killed.
#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Step {
    Hearing,
    BeforeAdmit,
    Deciding,
    PayloadWrite,
    Appending,
    JournalWrite,
    JournalSync,
    RootWrite,
    BeforeSend,
    Sending,
    Request,
    Reply,
    BeforeSettle,
    BeforeReply,
}

/// What the process is told.
#[derive(clap::Args)]
pub struct Arguments {
    home: PathBuf,
    /// Start a worker that connects to this. Otherwise see the last one's through, and remove it
    #[arg(long, requires_all = ["step", "skip"])]
    origin: Option<String>,
    /// Put that in its terms. Otherwise a person approves it
    #[arg(long)]
    allowed: bool,
    #[arg(long)]
    step: Option<Step>,
    /// How often that step passes first
    #[arg(long)]
    skip: Option<u64>,
}

/// With an origin, it prints `caught` or `missed`, and waits to be killed.
pub async fn run(Arguments { home, origin, allowed, step, skip }: Arguments) -> Result<()> {
    let (probe, storage, link) = (Probe::new(), Storage::new(), HostLink::new());
    let builder = World::builder(&home).launcher(Launcher::this_program());
    let world = builder
        .probe(probe.clone())
        .storage(storage.clone())
        .host_link(link.clone())
        .start()
        .await?;
    let person = world.person();
    tokio::spawn(approve_all(world.person()));
    let (Some(origin), Some(step), Some(skip)) = (origin, step, skip) else {
        let (ended, screen) = (person.wait("dialer").await?, person.screen("dialer").await?);
        ensure!(ended == Some(stepin::Exit::Code(0)), "its connection failed: {screen}");
        person.remove("dialer").await?;
        world.shutdown().await;
        return Ok(());
    };
    let program = std::env::current_exe()?.into_os_string();
    let mut run = Run::new([program, "dialer".into(), origin.clone().into()])
        .name("dialer")
        .directory(home.with_file_name("work"));
    if allowed {
        run = run.allow_host(origin.parse()?);
    }
    person.run(run).await?;
    let trap = step.arm(skip, &probe, &storage, &link);
    // Typing the word to go would set off the trap itself.
    std::fs::write(home.with_file_name("work").join("go"), "")?;
    let done = async {
        person.wait("dialer").await?;
        until("the brackets to end", async || {
            person.status().await.is_ok_and(|it| it.brackets.is_empty())
        })
        .await
    };
    tokio::select! {
        biased;
        () = trap.fired() => println!("caught"),
        done = done => done.map(|()| println!("missed"))?,
    }
    std::future::pending().await
}

async fn approve_all(person: Person) -> Result<()> {
    let mut changes = person.follow_pending();
    loop {
        changes.recv().await?;
        for request in person.pending().await? {
            let _ = person.approve(request.reference, request.display_hash).await;
        }
    }
}

impl Step {
    fn arm(self, skip: u64, probe: &Probe, storage: &Storage, link: &HostLink) -> Armed {
        let in_actor = |point| probe.on(point).skip(skip).stall();
        let on_disk = |point| storage.on(point).skip(skip).stall();
        match self {
            Self::Hearing => in_actor(Point::Hearing),
            Self::BeforeAdmit => in_actor(Point::BeforeAdmit),
            Self::Deciding => in_actor(Point::Deciding),
            Self::PayloadWrite => on_disk(StoragePoint::PayloadWrite),
            Self::Appending => in_actor(Point::Appending),
            Self::JournalWrite => on_disk(StoragePoint::JournalWrite),
            Self::JournalSync => on_disk(StoragePoint::JournalSync),
            Self::RootWrite => on_disk(StoragePoint::RootWrite),
            Self::BeforeSend => in_actor(Point::BeforeSend),
            Self::Sending => in_actor(Point::Sending),
            Self::Request => link.on(LinkPoint::Request).skip(skip).stall(),
            Self::Reply => link.on(LinkPoint::Reply).skip(skip).stall(),
            Self::BeforeSettle => in_actor(Point::BeforeSettle),
            Self::BeforeReply => in_actor(Point::BeforeReply),
        }
    }
}
