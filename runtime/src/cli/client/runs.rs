//! Waiting until a worker's run is in some state.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use stepin::requests::FollowRun;
use stepin::{Aim, RunUpdate};

use super::session::Session;

/// The changes of one run, across the daemon's restarts. The first is how it stands now.
pub struct RunUpdates(Receiver<anyhow::Result<RunUpdate>>);

impl RunUpdates {
    pub fn of(run: Aim) -> anyhow::Result<Self> {
        let (mut session, (updates, received)) = (Session::person()?, mpsc::channel());
        // A thread of its own, so that a time limit holds whatever the daemon does.
        thread::Builder::new().spawn(move || {
            let followed = session.follow(FollowRun { run }, |update| {
                updates.send(Ok(update)).map_err(|_| anyhow::anyhow!("nobody waits any more"))
            });
            followed.map_err(|error| updates.send(Err(error)).is_ok())
        })?;
        Ok(Self(received))
    }

    /// The next change, unless the time is up first. Do not ask for one after the run's end.
    pub fn next(&self, until: Option<Instant>) -> anyhow::Result<Option<RunUpdate>> {
        let received = match until {
            Some(until) => self.0.recv_timeout(until.saturating_duration_since(Instant::now())),
            None => self.0.recv().map_err(RecvTimeoutError::from),
        };
        match received {
            Ok(update) => update.map(Some),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(ended @ RecvTimeoutError::Disconnected) => Err(ended.into()),
        }
    }
}
