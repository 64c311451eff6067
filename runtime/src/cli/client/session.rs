//! Reaching the daemon, and starting it if that is the caller's place.

use std::io;
use std::ops::ControlFlow;
use std::time::Duration;

use serde::de::DeserializeOwned;
use stepin::server::{Call, Client};
use stepin::{Code, Component, Happened, Home, Progress, Refusal};
use stepin_host::sys::socket;

use super::waiting;
use crate::cli::print::slow::Slow;
use crate::cli::{config, daemon, done};

const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

/// When to start a daemon that is not there.
#[derive(Clone, Copy, PartialEq)]
pub enum AutoStart {
    Always,
    /// Only after a crash, since whoever stopped it cleanly meant to.
    IfCrashed,
    /// For an agent: a daemon that it started would pass for part of its worker.
    Never,
}

/// Calls to the daemon, over a connection that is made whenever there is none.
pub struct Session {
    pub home: Home,
    start: AutoStart,
    client: Option<Client>,
}

impl Session {
    pub fn new(home: Home, start: AutoStart) -> Self {
        Self { home, start, client: None }
    }

    pub fn person() -> Result<Self, Refusal> {
        Ok(Self::new(config::home()?, AutoStart::Always))
    }

    pub fn agent() -> Result<Self, Refusal> {
        Ok(Self::new(config::home()?, AutoStart::Never))
    }

    pub fn client(&mut self) -> Result<&mut Client, Refusal> {
        let client = self.client.take().map_or_else(|| connect(&self.home, self.start), Ok)?;
        if self.start == AutoStart::Always {
            self.start = AutoStart::IfCrashed;
        }
        Ok(self.client.insert(client))
    }

    /// Makes one call, once.
    pub fn call<T: DeserializeOwned>(&mut self, call: impl Into<Call>) -> Result<T, Refusal> {
        self.call_watching(call, |_| ControlFlow::Continue(()))
    }

    /// [`Self::call`], for an effect. `watch` may give it up.
    pub fn call_watching<T: DeserializeOwned>(
        &mut self,
        call: impl Into<Call>,
        mut watch: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<T, Refusal> {
        let (call, start) = (call.into(), self.start);
        let home = self.home.clone();
        let mut once = |session: &mut Self| {
            let answer = waiting::call(session.client()?, &home, &call, &mut watch);
            if answer.is_ok() && call.may_change() {
                done::note(|| format!("the daemon carried out `{}`", call.name()));
            }
            answer.inspect_err(|refusal| drop(session.client.take_if(|_| is_cut_off(refusal))))
        };
        match once(self) {
            // A daemon that is dying still takes connections. This one has done nothing, and once
            // it is gone its successor can be started.
            Err(refusal)
                if refusal.code == Code::DaemonUnavailable
                    && start != AutoStart::Never
                    && Client::connect(&self.home)
                        .is_err_and(|error| socket::nobody_listens(&error)) =>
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
        let mut away = None;
        loop {
            // Its return is seen here, since the call may then wait for as long as it likes.
            if away.is_some() && self.client().is_ok() {
                away = None;
            }
            match self.call(call()) {
                Err(refusal)
                    if is_cut_off(&refusal)
                        && refusal.retryable
                        && refusal.happened == Happened::Nothing =>
                {
                    away.get_or_insert_with(daemon_is_away);
                    std::thread::sleep(RECONNECT_PAUSE);
                }
                answer => return answer,
            }
        }
    }
}

pub fn daemon_is_away() -> Slow {
    Slow::new(|| "waiting for the daemon to come back.".into())
}

/// Whether the connection, or the world behind it, has ended.
pub fn is_cut_off(refusal: &Refusal) -> bool {
    matches!(refusal.component, Component::Server | Component::World)
}

fn connect(home: &Home, start: AutoStart) -> Result<Client, Refusal> {
    let error = match Client::connect(home) {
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
