//! One view of a worker: the library's driver, fed with this process's window, signals and keys.

use std::future::pending;
use std::io::{self, IsTerminal, Write};

use stepin::WorkerInfo;
use stepin::attach::{Fit, ViewerDriver};
use stepin::viewer::{Viewer, ViewerEnd, ViewerState};
use tokio::signal::unix::Signal;
use tokio::sync::watch;

use super::host::{HostSocket, Stall};
use super::signals::{Caught, Signals};
use super::terminal::{OwnTerminal, window_size};
use crate::cli::client::async_session::AsyncSession;

/// What stays the same from one view to the next. Each suspension ends a view.
pub struct Views<'a> {
    pub session: &'a AsyncSession,
    pub worker: &'a WorkerInfo,
    pub detach_key: Option<u8>,
    pub signals: Signals,
    pub window_changes: Signal,
}

/// How a view ended.
#[derive(Default)]
pub struct Parting {
    pub state: ViewerState,
    pub signal: Option<Caught>,
    /// What the worker is frozen for having changed, if the daemon said so.
    pub changed: Option<Vec<stepin::ProtectedItem>>,
}

impl Parting {
    /// Whether the person is to come back, once the terminal is this client's again.
    pub fn is_pause(&self) -> bool {
        match self.signal {
            _ if matches!(self.state.end, Some(ViewerEnd::Exited(_))) => false,
            Some(caught) => !matches!(caught, Caught::Ending(_)),
            None => self.state.suspended,
        }
    }
}

impl Views<'_> {
    /// Runs until the host lets go, or a signal or the person says to leave.
    pub async fn run(
        &mut self,
        host: &HostSocket,
        viewer: Viewer,
        terminal: &OwnTerminal,
        fit: Fit,
    ) -> Parting {
        let (window, stall) = (watch::Sender::new(window_size()), Stall::default());
        let driver = ViewerDriver {
            person: self.session,
            worker: self.worker,
            viewer: &viewer,
            window: window.subscribe(),
            fit,
            host_is_silent: stall.is_on.subscribe(),
            on_notice: if terminal.is_real() { |_| {} } else { print_notice },
        };
        let follow_window = async {
            while self.window_changes.recv().await.is_some() {
                window.send_replace(window_size());
            }
            pending().await
        };
        let person_leaves = async {
            let OwnTerminal::Real(raw) = terminal else { return pending().await };
            tokio::select! {
                () = raw.relay_keys() => {}
                () = host.stand_in(&viewer, raw, self.detach_key, &stall) => {}
            }
        };
        let leave = async {
            tokio::select! {
                biased;
                caught = self.signals.next() => Some(caught),
                () = person_leaves => None,
                never = follow_window => never,
            }
        };
        let (mut state, left) = driver.run(leave).await;
        state.keys_lost |= stall.has_lost_keys();
        // A silent host cannot confirm that the person has detached.
        state.end = state.end.or((left == Some(None)).then_some(ViewerEnd::Detached));
        Parting { state, signal: left.flatten(), changed: None }
    }
}

/// With pipes for keys and output, a person may still be watching standard error.
fn print_notice(notice: &str) {
    if io::stderr().is_terminal() {
        let _ = writeln!(io::stderr(), "{notice}");
    }
}
