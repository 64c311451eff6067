//! Reaching the daemon, and starting it if that is the caller's place.

use std::io;
use std::time::Duration;

use stepin::rpc::BlockingClient;
use stepin::{Code, Component, Declared, Happened, Home, Refusal};
use stepin_host::sys::socket;

use crate::cli::{daemon, done};

/// How soon a daemon that is away is looked for again.
pub const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

/// When to start a daemon that is not there.
#[derive(Clone, Copy, PartialEq)]
pub enum AutoStart {
    Always,
    /// Only after a crash, since whoever stopped it cleanly meant to.
    IfCrashed,
    /// For an agent: a daemon that it started would pass for part of its worker.
    Never,
}

/// Whether the daemon is away, so that a call which changes nothing is worth making again.
pub fn is_away(refusal: &Refusal) -> bool {
    is_cut_off(refusal) && refusal.retryable && refusal.happened == Happened::Nothing
}

/// Keeps a later failure of this command from saying that nothing was done.
pub fn note_success<D: Declared>() {
    if D::CHANGES {
        done::note(|| format!("the daemon carried out `{}`", D::COMMAND));
    }
}

/// Whether the connection, or the world behind it, has ended.
pub fn is_cut_off(refusal: &Refusal) -> bool {
    matches!(refusal.component, Component::Server | Component::World)
}

pub fn connect(home: &Home, start: AutoStart) -> Result<BlockingClient, Refusal> {
    let error = match BlockingClient::connect(home) {
        Ok(client) => return Ok(client),
        Err(error) => error,
    };
    let has_crashed = |error: &io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
    let crashed = has_crashed(&error);
    match start {
        _ if error.kind() == io::ErrorKind::WouldBlock => {
            let message = "the daemon takes no connections; `stepin daemon restart` replaces it";
            Err(Refusal::new(Code::DaemonUnavailable, message))
        }
        _ if !socket::nobody_listens(&error) => {
            Err(home.prepare().err().unwrap_or_else(|| home.unusable(&error)))
        }
        AutoStart::Always => daemon::start(home, socket::nobody_listens),
        AutoStart::IfCrashed if crashed => daemon::start(home, has_crashed),
        AutoStart::Never if std::env::var_os("STEPIN_WORKER").is_none() && !crashed => {
            Err(Code::NotAWorker.into())
        }
        _ if !home.path().exists() => {
            Err(Refusal::new(Code::DaemonUnavailable, "the home has been moved or deleted")
                .with_detail(home.path().display()))
        }
        _ => Err(Refusal::new(
            Code::DaemonUnavailable,
            "the daemon is not running; a person's next `stepin` command starts it",
        )),
    }
}
