//! Times the FREEZE of one worker while other work is stalled, beside the same with nothing
//! stalled.
//!
//! The runtime has one thread, as the daemon has on two cores, so whatever blocks it shows.

mod support;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::json;
use stepin::faults::{Storage, StoragePoint};
use stepin::{Launcher, Outcome, Person, Proposal, Query, Run, World};
use support::{Fallible, STEPIN, Samples};

const ROUNDS: usize = 5;
const TURN: Duration = Duration::from_millis(500);
const FILES: usize = 100_000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Fallible {
    let (home, directory, storage) = (tempfile::tempdir()?, tempfile::tempdir()?, Storage::new());
    let builder = World::builder(&home).confine(false).launcher(Launcher::process(STEPIN));
    let world = builder.storage(storage.clone()).start().await?;
    let person = world.person();
    let worker = person.run(Run::new(["cat"]).name("other")).await?;

    let mut samples = BTreeMap::<&str, Samples>::new();
    for round in 0..ROUNDS {
        let mut turn = async |name, goes_on: &dyn Fn(Duration) -> bool| {
            freezes(&person, samples.entry(name).or_default(), goes_on).await
        };
        turn("nothing_stalled", &|time| time < TURN).await?;

        let (stall, reader) = (storage.on(StoragePoint::JournalRead).stall(), world.reader());
        let read = tokio::spawn(async move { reader.records(Query::newest()).await });
        stall.fired().await;
        turn("reader_stalled", &|time| time < TURN).await?;
        drop(stall);
        read.await??;

        let (stall, agent) =
            (storage.on(StoragePoint::PayloadWrite).stall(), world.agent("agent")?);
        let proposal = Proposal::new(round, json!({ "round": round }).to_string());
        let request = tokio::spawn(async move { agent.request(proposal).await });
        stall.fired().await;
        turn("payload_stalled", &|time| time < TURN).await?;
        request.abort();
        drop(stall);
        turn("nothing_stalled_after", &|time| time < TURN).await?;

        leave_files(&person, directory.path()).await?;
        let remover = person.clone();
        let removal = tokio::spawn(async move { remover.remove("untidy").await });
        turn("removing_100000_files", &|_| !removal.is_finished()).await?;
        removal.await??;
    }

    let _ = person.stop(worker.aim()).await?;
    person.remove("other").await?;
    world.shutdown().await;
    let figures = |(name, mut samples): (&str, Samples)| {
        let (p50, p99) = (samples.percentile_ms(50), samples.percentile_ms(99));
        (name.to_owned(), json!({ "freezes": samples.0.len(), "p50_ms": p50, "p99_ms": p99 }))
    };
    println!("{}", json!(samples.into_iter().map(figures).collect::<serde_json::Map<_, _>>()));
    Ok(())
}

/// Freezes and thaws for as long as `goes_on`, which is told how long that has been.
async fn freezes(
    person: &Person,
    samples: &mut Samples,
    goes_on: impl Fn(Duration) -> bool,
) -> Fallible {
    let turn = Instant::now();
    while goes_on(turn.elapsed()) {
        let began = Instant::now();
        let swept = person.freeze(Some("other")).await?.remove(0);
        samples.0.push(began.elapsed());
        assert_eq!(swept.answer?.outcome(), Outcome::Applied);
        person.thaw(Some("other")).await?;
    }
    Ok(())
}

/// Leaves a confined worker that has ended, with many files in its temporary directory.
async fn leave_files(person: &Person, directory: &Path) -> Fallible {
    let run = Run::new(["true"]).name("untidy");
    person.run(run.directory(directory).confine([""; 0])).await?;
    person.wait("untidy").await?;
    let records = person.records(stepin::Query::newest()).await?.items;
    let launch = records.iter().find_map(|record| match &*record.body {
        stepin::records::Body::WorkerStarted(launch) if launch.confined => Some(launch),
        _ => None,
    });
    let launch = launch.ok_or("its launch is not on record")?;
    let scratch = PathBuf::from(format!(
        "/tmp/stepin-{}-{}/tmp",
        launch.worker_ref, launch.worker_generation
    ));
    (0..FILES).try_for_each(|nth| std::fs::write(scratch.join(nth.to_string()), ""))?;
    // Writing them out is no part of their removal.
    Ok(std::fs::File::open(scratch)?.sync_all()?)
}
