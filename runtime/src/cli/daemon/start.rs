//! Starting a daemon for a command that finds none.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use stepin::rpc::BlockingClient;
use stepin::{Code, Home, Refusal};
use stepin_host::sys::process;

use super::holder::holder;
use super::service;
use crate::cli::print::output::show_progress;
use crate::cli::print::slow::Slow;
use crate::cli::processes::silence_of;

/// A daemon that is stopping may hold the home for a few seconds more.
const TRIES_AT_THE_LOCK: usize = 3;
/// How long a service manager gets to start its daemon again after a crash.
const MANAGER_TIME: Duration = Duration::from_millis(750);
const LOOK_PAUSE: Duration = Duration::from_millis(2);

/// What a daemon tells the command that started it. It closes the pipe once it serves.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Starting {
    Reading(u64, u64),
    Refusal(Refusal),
}

/// The right to start a daemon. Of those who race, one starts it and the rest then find it.
pub(super) struct StartLock {
    _locked: File,
}

impl StartLock {
    pub fn take(home: &Home) -> Result<Self, Refusal> {
        let _slow = slow(home);
        let locked = File::open(home.path()).and_then(|file| file.lock().map(|()| file));
        Ok(Self { _locked: locked.map_err(|error| home.unusable(&error))? })
    }

    fn try_take(home: &Home) -> Result<Option<Self>, Refusal> {
        let file = File::open(home.path()).map_err(|error| home.unusable(&error))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _locked: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(home.unusable(&error)),
        }
    }
}

/// Connects to a new daemon, whoever starts it. Gives up once the error of connecting is no longer
/// one that `wants_one` takes.
pub fn start(
    home: &Home,
    wants_one: impl Fn(&io::Error) -> bool,
) -> Result<BlockingClient, Refusal> {
    let unavailable = || Refusal::from(Code::DaemonUnavailable);
    home.prepare()?;
    let _slow = slow(home);
    let (began, mut lock, mut tries) = (Instant::now(), None, 1..);
    loop {
        let error = match BlockingClient::connect(home) {
            Ok(client) => return Ok(client),
            Err(error) if wants_one(&error) => error,
            Err(error) => return Err(unavailable().with_detail(error)),
        };
        if lock.is_none() {
            let is_its_managers = error.kind() == io::ErrorKind::ConnectionRefused
                && began.elapsed() < MANAGER_TIME
                && service::is_expected(home);
            lock = if is_its_managers { None } else { StartLock::try_take(home)? };
            if lock.is_none() {
                thread::sleep(LOOK_PAUSE + began.elapsed().min(Duration::from_secs(2)) / 20);
            }
            continue;
        }
        let last_try = tries.next() >= Some(TRIES_AT_THE_LOCK);
        match launch(home).map_err(|error| unavailable().with_detail(error))? {
            Some(refusal) if refusal.code != Code::HomeLocked || last_try => return Err(refusal),
            None if last_try => return Err(unavailable().with_detail(home.log().display())),
            _ => {}
        }
    }
}

fn slow(home: &Home) -> Slow {
    let home = home.clone();
    Slow::new(move || match holder(&home) {
        Some(holder) if holder.is_stopped() => format!(
            "still waiting: {}. `stepin daemon restart` replaces it.",
            silence_of("the daemon", Some(holder.0))
        ),
        _ => "waiting for the daemon to start.".into(),
    })
}

/// Starts a daemon, and waits until it serves or has said why it does not.
fn launch(home: &Home) -> io::Result<Option<Refusal>> {
    let mut command = Command::new("/proc/self/exe");
    command
        .arg0("stepin")
        .args(["daemon", "run", "--background"])
        .current_dir("/")
        .env("STEPIN_HOME", home.path());
    process::detach(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()));
    let mut daemon = command.spawn()?;
    let reports = daemon.stdout.take().map(BufReader::new);
    thread::spawn(move || daemon.wait());
    for line in reports.into_iter().flat_map(BufRead::lines) {
        match serde_json::from_str(&line?)? {
            Starting::Reading(done, total) => show_progress("Reading the ledger", done, total),
            Starting::Refusal(refusal) => return Ok(Some(refusal)),
        }
    }
    Ok(None)
}
