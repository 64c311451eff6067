//! 500 workers under a soft limit of 1,024 descriptors, and whether the daemon grows under load:
//! `cargo bench -p stepin --bench load -- SECONDS`.

mod support;

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use stepin::Query;
use stepin::requests::{ListStories, ListWorkers, Resize, SendText};
use stepin_host::sys::process::set_open_files;

use self::support::{Daemon, Fallible, Samples, apply, nth_size, number_argument, process_status};

const WORKERS: usize = 500;
const CALLERS: usize = 16;
/// Each caller's pause between calls, so that the load is steady and the ledger fits any disk.
const PAUSE: Duration = Duration::from_millis(10);
const READINGS: u32 = 10;

fn main() -> Fallible {
    set_open_files(1024)?;
    let _project = support::enter_a_project()?;
    let daemon = Daemon::start()?;
    let time = Duration::from_secs(number_argument().unwrap_or(60));
    let workers = daemon.workers(WORKERS, &["cat"])?;
    let pid = daemon.client().server_pid()?;
    let calls = AtomicU64::new(0);
    let call = |nth: u32| {
        // A connection for each call, as commands make them.
        let mut client = daemon.client();
        let worker = &workers[calls.fetch_add(1, Ordering::Relaxed) as usize % WORKERS];
        match nth % 100 {
            0 => drop(client.call(&ListWorkers {}).unwrap()),
            1..5 => drop(
                client.call(&ListStories { query: Query::newest().worker(&worker.name) }).unwrap(),
            ),
            5..30 => apply(&mut client, SendText { aim: worker.aim(), text: "some text\r".into() }),
            _ => apply(&mut client, Resize { aim: worker.aim(), size: nth_size(nth) }),
        }
        std::thread::sleep(PAUSE);
    };
    std::thread::scope(|scope| {
        (0..CALLERS).for_each(|_| drop(scope.spawn(|| Samples::take_blocking(time, call))));
        for reading in 1..=READINGS {
            std::thread::sleep(time / (READINGS + 1));
            let figures = serde_json::json!({
                "second": (time * reading / (READINGS + 1)).as_secs(),
                "calls": calls.load(Ordering::Relaxed),
                "resident_kib": process_status(pid, "VmRSS"),
                "descriptors": std::fs::read_dir(format!("/proc/{pid}/fd"))?.count(),
                "threads": process_status(pid, "Threads"),
            });
            println!("{figures}");
        }
        Ok(())
    })
}
