//! Stopping the daemon by signals, which every version understands, also while it does not answer.

use std::fs::{self, File, TryLockError};
use std::io;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use stepin::requests::CheckPerson;
use stepin::rpc::BlockingClient;
use stepin::{Code, Home, Refusal};
use stepin_host::sys::identity::Mark;
use stepin_host::sys::{process, socket};

use super::holder::holder;
use crate::cli::done;
use crate::cli::print::slow::{self, QUIET_TIME, Slow};
use crate::cli::processes::{Process, is_in_a_worker};

/// How long a daemon gets to stop cleanly. Killing it loses nothing that was acknowledged.
const CLEAN_STOP_TIME: Duration = Duration::from_secs(15);
const KILL_TIME: Duration = Duration::from_secs(15);
const LOOK_PAUSE: Duration = Duration::from_millis(10);

/// Stops the daemon, and says whether one was running.
pub fn stop(home: &Home) -> anyhow::Result<bool> {
    let Some(pid) = find(home)? else { return Ok(false) };
    if pid == 0 {
        anyhow::bail!("the daemon is in another pid namespace, and can be stopped only from there");
    }
    let ended = match process::Watch::new(pid) {
        Err(error) if error.raw_os_error() == Some(Errno::ESRCH as i32) => return stop(home),
        ended => ended?,
    };
    let signal = |signal| match kill(Pid::from_raw(pid as i32), signal) {
        Err(Errno::ESRCH) => Ok(()),
        sent => sent,
    };
    signal(Signal::SIGTERM)?;
    done::note(|| "the daemon was told to stop".into());
    signal(Signal::SIGCONT)?;
    let _slow = Slow::new(move || {
        let limit = CLEAN_STOP_TIME.as_secs();
        format!("waiting for the daemon, process {pid}, to stop. It is killed after {limit} s.")
    });
    if !ended.wait(CLEAN_STOP_TIME) {
        signal(Signal::SIGKILL)?;
        if !ended.wait(KILL_TIME) {
            let message = format!("the daemon, process {pid}, was killed and has not ended");
            return Err(Refusal::new(Code::ParticipantIndeterminate, message).into());
        }
    }
    // If the home is held again by now, the socket is its new holder's.
    let _ = remove_dead_socket(home);
    Ok(true)
}

/// The daemon's process, if the caller may stop it.
fn find(home: &Home) -> Result<Option<u32>, Refusal> {
    let unusable = |error| home.unusable(&error);
    let began = Instant::now();
    loop {
        match BlockingClient::connect(home) {
            Ok(mut client) => {
                let pid = client.server_pid().map_err(unusable)?;
                client.set_patience(QUIET_TIME);
                match client.call(&CheckPerson {}) {
                    Ok(()) => {}
                    Err(refusal) if refusal.code == Code::HumanConsentRequired => {
                        return Err(for_a_person());
                    }
                    Err(refusal)
                        if matches!(
                            refusal.code,
                            Code::HomeUnusable | Code::CallerUnidentified
                        ) =>
                    {
                        return Err(refusal);
                    }
                    Err(_) if is_a_worker_of(Process(pid)) => return Err(for_a_person()),
                    Err(_) if began.elapsed() < QUIET_TIME => {}
                    Err(_) => slow::say("the daemon does not answer, and is told to stop."),
                }
                return Ok(Some(pid));
            }
            Err(error)
                if socket::nobody_listens(&error) || error.kind() == io::ErrorKind::WouldBlock => {}
            Err(error) => return Err(unusable(error)),
        }
        if let Some(holder) = holder(home) {
            return if is_a_worker_of(holder) { Err(for_a_person()) } else { Ok(Some(holder.0)) };
        }
        match remove_dead_socket(home) {
            Ok(()) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(unusable(error)),
            // A daemon that is dying holds the home a moment longer than it can be found.
            Err(TryLockError::WouldBlock) if began.elapsed() < QUIET_TIME => {
                std::thread::sleep(LOOK_PAUSE);
            }
            Err(TryLockError::WouldBlock) => {
                let message = "a program that is not known to be the daemon holds this home";
                return Err(
                    Refusal::new(Code::HomeLocked, message).with_detail(home.path().display())
                );
            }
        }
    }
}

/// A crashed daemon's socket would have attached clients start another. Nobody can bind a new one
/// while this has the home's lock.
fn remove_dead_socket(home: &Home) -> Result<(), TryLockError> {
    let lock = match File::open(home.lock_file()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        lock => Some(lock.map_err(TryLockError::Error)?),
    };
    lock.as_ref().map(File::try_lock_shared).transpose()?;
    match BlockingClient::connect(home).map_err(|error| error.kind()) {
        Err(io::ErrorKind::ConnectionRefused) => {
            fs::remove_file(home.socket()).or_else(|error| match error.kind() {
                io::ErrorKind::NotFound => Ok(()),
                _ => Err(TryLockError::Error(error)),
            })
        }
        Err(io::ErrorKind::NotFound) => Ok(()),
        _ => Err(TryLockError::WouldBlock),
    }
}

/// The test that a daemon would make of this process, for when it cannot be asked.
fn is_a_worker_of(daemon: Process) -> bool {
    daemon.lock_limit().map_or_else(is_in_a_worker, |limit| Mark::new(limit).is_borne())
}

fn for_a_person() -> Refusal {
    let message = "only a person, outside any worker, may stop the daemon";
    Refusal::new(Code::HumanConsentRequired, message)
}
