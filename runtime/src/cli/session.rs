//! Reaching the daemon, and starting it if that is the caller's place.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::de::DeserializeOwned;
use stepin::server::{Call, Client};
use stepin::{Code, Component, Happened, Home, Progress, Refusal};
use stepin_host::sys::{process, socket};

use super::config;
use super::daemon::Starting;
use super::output::show_progress;

/// A daemon that is stopping may hold the home for a few seconds more.
const TRIES_AT_THE_LOCK: usize = 3;
const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

/// When to start a daemon that is not there.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Always,
    /// Whoever stopped it meant to.
    IfCrashed,
    /// It would bear an agent's mark.
    Never,
}

/// Calls to the daemon, over a connection that is made whenever there is none.
pub struct Session {
    pub home: Home,
    start: Start,
    client: Option<Client>,
}

impl Session {
    pub fn new(home: Home, start: Start) -> Self {
        Self { home, start, client: None }
    }

    pub fn person() -> Result<Self, Refusal> {
        Ok(Self::new(config::home()?, Start::Always))
    }

    pub fn agent() -> Result<Self, Refusal> {
        Ok(Self::new(config::home()?, Start::Never))
    }

    pub fn client(&mut self) -> Result<&mut Client, Refusal> {
        let client = self.client.take().map_or_else(|| connect(&self.home, self.start), Ok)?;
        if self.start == Start::Always {
            self.start = Start::IfCrashed;
        }
        Ok(self.client.insert(client))
    }

    /// Makes one call, once.
    pub fn call<T: DeserializeOwned>(&mut self, call: impl Into<Call>) -> Result<T, Refusal> {
        self.call_watching(call, |_| {})
    }

    /// [`Self::call`], for an effect.
    pub fn call_watching<T: DeserializeOwned>(
        &mut self,
        call: impl Into<Call>,
        mut watch: impl FnMut(Progress),
    ) -> Result<T, Refusal> {
        let (call, start) = (call.into(), self.start);
        let mut once = |session: &mut Self| {
            let answer = session.client()?.call_watching(&call, &mut watch);
            answer.inspect_err(|refusal| drop(session.client.take_if(|_| is_cut_off(refusal))))
        };
        match once(self) {
            // A daemon that is dying still takes connections. This one has done nothing, and once
            // it is gone its successor can be started.
            Err(refusal)
                if refusal.code == Code::DaemonUnavailable
                    && start != Start::Never
                    && Client::connect(&self.home).is_err() =>
            {
                self.start = start;
                once(self)
            }
            answer => answer,
        }
    }

    /// Makes a call that changes nothing, and again for as long as the daemon is away.
    pub fn persist<T: DeserializeOwned, C: Into<Call>>(
        &mut self,
        call: impl Fn() -> C,
    ) -> Result<T, Refusal> {
        self.client()?;
        loop {
            match self.call(call()) {
                Err(refusal)
                    if is_cut_off(&refusal)
                        && refusal.retryable
                        && refusal.happened == Happened::Nothing =>
                {
                    std::thread::sleep(RECONNECT_PAUSE);
                }
                answer => return answer,
            }
        }
    }
}

/// Whether the connection, or the world behind it, has ended.
pub fn is_cut_off(refusal: &Refusal) -> bool {
    matches!(refusal.component, Component::Server | Component::World)
}

fn connect(home: &Home, start: Start) -> Result<Client, Refusal> {
    let error = match Client::connect(home) {
        Ok(client) => return Ok(client),
        Err(error) => error,
    };
    let crashed = error.kind() == io::ErrorKind::ConnectionRefused;
    match start {
        _ if !socket::nobody_listens(&error) => {
            Err(home.prepare().err().unwrap_or_else(|| home.unusable(&error)))
        }
        Start::Always => start_daemon(home),
        Start::IfCrashed if crashed => start_daemon(home),
        Start::Never if std::env::var_os("STEPIN_WORKER").is_none() && !crashed => {
            Err(Code::NotAWorker.into())
        }
        _ => Err(Refusal::new(
            Code::DaemonUnavailable,
            "the daemon is not running; a person's next `stepin` command starts it",
        )),
    }
}

fn start_daemon(home: &Home) -> Result<Client, Refusal> {
    home.prepare()?;
    // Of the commands that race here, one starts the daemon and the rest then find it.
    let starting =
        File::open(home.path()).and_then(|directory| directory.lock().map(|()| directory));
    let _starting = starting.map_err(|error| home.unusable(&error))?;
    let mut tries = 1..;
    loop {
        if let Ok(client) = Client::connect(home) {
            return Ok(client);
        }
        let last_try = tries.next() >= Some(TRIES_AT_THE_LOCK);
        match launch(home)
            .map_err(|error| Refusal::from(Code::DaemonUnavailable).with_detail(error))?
        {
            Some(refusal) if refusal.code != Code::HomeLocked || last_try => return Err(refusal),
            None if last_try => {
                return Err(
                    Refusal::from(Code::DaemonUnavailable).with_detail(home.log().display())
                );
            }
            _ => {}
        }
    }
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
    std::thread::spawn(move || daemon.wait());
    for line in reports.into_iter().flat_map(BufRead::lines) {
        match serde_json::from_str(&line?)? {
            Starting::Reading(done, total) => show_progress("Reading the ledger", done, total),
            Starting::Refusal(refusal) => return Ok(Some(refusal)),
        }
    }
    Ok(None)
}
