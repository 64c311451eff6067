//! SHAPE through the public API, the real journal and real PTYs, beside the disk's floor.
//!
//! Files go under `TMPDIR`. The last line is JSON.

use std::error::Error;
use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

use stepin::{Outcome, Person, Run, Size, WorkerInfo, World};
use stepin_host::sys::tty;

const CALLERS: usize = 64;
const PHASE: Duration = Duration::from_secs(2);

/// Runs `act` over and over for `time`, and gives how long each took, in order of length.
async fn samples<F: Future>(time: Duration, mut act: impl FnMut(Size) -> F) -> Vec<Duration> {
    let (end, mut taken) = (Instant::now() + time, Vec::new());
    while let began = Instant::now()
        && began < end
    {
        act(Size::new(40, 80 + taken.len() as u32 % 100)).await;
        taken.push(began.elapsed());
    }
    taken.sort();
    taken
}

fn percentile_ms(sorted: &[Duration], percent: usize) -> f64 {
    (sorted[sorted.len() * percent / 100].as_secs_f64() * 1e7).round() / 1e4
}

async fn shapes(person: Person, worker: WorkerInfo, time: Duration) -> Vec<Duration> {
    let (person, worker) = (&person, &worker);
    samples(time, move |size| async move {
        assert_eq!(person.shape(worker.aim(), size).await.unwrap().outcome(), Outcome::Applied);
    })
    .await
}

/// Two plain appends, each with its `fdatasync`, around the ioctl.
async fn floor() -> Result<Vec<Duration>, Box<dyn Error>> {
    let directory = tempfile::tempdir()?;
    let mut file =
        File::options().append(true).create(true).open(directory.path().join("floor"))?;
    let terminal = nix::pty::openpty(None, None)?;
    let mut append = || file.write_all(&[b'x'; 500]).and_then(|()| file.sync_data()).unwrap();
    let bracket = |size| {
        append();
        tty::set_size(&terminal.master, size).unwrap();
        append();
        std::future::ready(())
    };
    Ok(samples(PHASE, bracket).await)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let home = tempfile::tempdir()?;
    let world = World::builder(&home).start().await?;
    let mut workers = Vec::new();
    for _ in 0..CALLERS {
        workers.push(world.person().run(Run::new(["cat"])).await?);
    }
    let caller =
        |worker: &WorkerInfo, time| tokio::spawn(shapes(world.person(), worker.clone(), time));

    let floor = floor().await?;
    caller(&workers[0], PHASE / 10).await?;
    let alone = caller(&workers[0], PHASE).await?;

    let (began, mut done) = (Instant::now(), 0);
    for caller in workers.iter().map(|worker| caller(worker, PHASE)).collect::<Vec<_>>() {
        done += caller.await?.len();
    }
    let ops_s_64 = (done as f64 / began.elapsed().as_secs_f64()).round();
    world.shutdown().await;

    let figures = serde_json::json!({
        "p50_ms": percentile_ms(&alone, 50),
        "p99_ms": percentile_ms(&alone, 99),
        "ops_s_64": ops_s_64,
        "floor_p50_ms": percentile_ms(&floor, 50),
    });
    println!("{figures}");
    Ok(())
}
