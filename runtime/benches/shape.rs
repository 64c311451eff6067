//! SHAPE through the public API, the real journal and real PTYs, beside the disk's floor.

mod support;

use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

use stepin::requests::Resize;
use stepin::{Outcome, Person, Run, WorkerInfo, World};
use stepin_host::sys::tty;

use self::support::{Daemon, Fallible, Samples, apply, nth_size};

const CALLERS: usize = 64;
const PHASE: Duration = Duration::from_secs(2);

async fn shapes(person: Person, worker: WorkerInfo, time: Duration) -> Samples {
    let (person, worker) = (&person, &worker);
    let shape = move |nth| async move {
        assert_eq!(
            person.shape(worker.aim(), nth_size(nth)).await.unwrap().outcome(),
            Outcome::Applied
        );
    };
    Samples::take(time, shape).await
}

/// Two plain appends, each with its `fdatasync`, around the ioctl.
fn floor() -> Fallible<Samples> {
    let directory = tempfile::tempdir()?;
    let mut file =
        File::options().append(true).create(true).open(directory.path().join("floor"))?;
    let terminal = nix::pty::openpty(None, None)?;
    let mut append = || file.write_all(&[b'x'; 500]).and_then(|()| file.sync_data()).unwrap();
    Ok(Samples::take_blocking(PHASE, |nth| {
        append();
        tty::set_size(&terminal.master, nth_size(nth)).unwrap();
        append();
    }))
}

/// One caller's samples, and the rate of 64 callers on 64 workers.
#[tokio::main]
async fn in_the_library() -> Fallible<(Samples, f64)> {
    let home = tempfile::tempdir()?;
    let world = World::builder(&home).start().await?;
    let mut workers = Vec::new();
    for _ in 0..CALLERS {
        workers.push(world.person().run(Run::new(["cat"])).await?);
    }
    let caller =
        |worker: &WorkerInfo, time| tokio::spawn(shapes(world.person(), worker.clone(), time));
    caller(&workers[0], PHASE / 10).await?;
    let alone = caller(&workers[0], PHASE).await?;

    let (began, mut done) = (Instant::now(), 0);
    for caller in workers.iter().map(|worker| caller(worker, PHASE)).collect::<Vec<_>>() {
        done += caller.await?.0.len();
    }
    let rate = done as f64 / began.elapsed().as_secs_f64();
    world.shutdown().await;
    Ok((alone, rate))
}

/// The rate of 64 connections on 64 host processes.
fn through_the_daemon() -> Fallible<f64> {
    let daemon = Daemon::start()?;
    let workers = daemon.workers(CALLERS, &["cat"])?;
    let began = Instant::now();
    let done: usize = std::thread::scope(|scope| {
        let caller = |worker| {
            let mut client = daemon.client();
            scope.spawn(move || {
                Samples::take_blocking(PHASE, |nth| {
                    apply(
                        &mut client,
                        Resize { aim: WorkerInfo::aim(worker), size: nth_size(nth) },
                    );
                })
            })
        };
        workers
            .iter()
            .map(caller)
            .collect::<Vec<_>>()
            .into_iter()
            .map(|caller| caller.join().unwrap().0.len())
            .sum()
    });
    Ok(done as f64 / began.elapsed().as_secs_f64())
}

fn main() -> Fallible {
    let _project = support::enter_a_project()?;
    let floor = floor()?;
    let (mut alone, rate) = in_the_library()?;
    let figures = serde_json::json!({
        "p50_ms": alone.percentile_ms(50),
        "p99_ms": alone.percentile_ms(99),
        "ops_s_64": rate.round(),
        "daemon_ops_s_64": through_the_daemon()?.round(),
        "floor_p50_ms": floor.p50_ms(),
    });
    println!("{figures}");
    Ok(())
}
