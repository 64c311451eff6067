//! Which daemon holds a home, and whether it answers.

use std::io;
use std::time::{Duration, Instant};

use stepin::Home;
use stepin::rpc::BlockingClient;
use stepin_host::sys::socket;

use crate::cli::print::slow::QUIET_TIME;
use crate::cli::processes::Process;

/// How long a daemon that has been silent gets to show that it is alive.
pub const PROBE_TIME: Duration = Duration::from_millis(600);

/// The daemon that has the home's lock, for when its socket does not lead to it. If some other
/// program has the lock, this is `None`.
pub fn holder(home: &Home) -> Option<Process> {
    let lock = Home::new(home.path().canonicalize().ok()?).lock_file();
    Process::all_with(&["daemon", "run"]).find(|process| process.has_locked(&lock))
}

/// Whether a daemon holds the home and gives no answer, so that nothing can be recorded.
pub fn is_silent(home: &Home) -> bool {
    let due = Instant::now() + QUIET_TIME + PROBE_TIME;
    loop {
        match BlockingClient::connect_until(home, due).map(BlockingClient::gets_an_answer) {
            Ok(true) => return false,
            Err(error) if socket::nobody_listens(&error) && holder(home).is_none() => {
                return false;
            }
            Err(error)
                if !socket::nobody_listens(&error) && error.kind() != io::ErrorKind::WouldBlock =>
            {
                return false;
            }
            _ if Instant::now() >= due => return true,
            // It may be starting, or dying.
            _ => std::thread::sleep(PROBE_TIME / 10),
        }
    }
}
