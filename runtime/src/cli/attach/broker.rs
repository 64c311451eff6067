//! Serves a viewer until its host lets go, or a signal or the person says to leave.

use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::{join, maybe_done};
use stepin::viewer::{Viewer, ViewerAsk, ViewerEnd, ViewerState};
use stepin::{Home, WorkerInfo};
use tokio::signal::unix::Signal;
use tokio::sync::watch;
use tokio::time::timeout;

use super::errands::Errands;
use super::host::{Host, Stall};
use super::signals::{Caught, Signals};
use super::terminal::Terminal;
use super::typing;
use super::window::{self, Fit};

/// How long the host gets to let go, and the last span to be settled.
const LEAVING: Duration = Duration::from_secs(2);
/// How long that takes at most once the host, or the daemon, is known to be in trouble.
const HASTY_LEAVING: Duration = Duration::from_millis(200);

pub struct Broker<'a> {
    pub home: &'a Home,
    pub worker: &'a WorkerInfo,
    pub detach_key: Option<u8>,
    pub signals: Signals,
    pub window_changes: Signal,
}

/// How a viewer ended.
#[derive(Default)]
pub struct Parting {
    pub state: ViewerState,
    pub signal: Option<Caught>,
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

impl Broker<'_> {
    pub async fn run(
        &mut self,
        host: &Host,
        viewer: Viewer,
        terminal: &Terminal,
        fit: Fit,
    ) -> Parting {
        let (mut states, stall) = (viewer.state(), watch::Sender::new(Stall::default()));
        let errands = || Errands::new(self.home, self.worker);
        let typing = typing::serve(&viewer, errands(), stall.subscribe(), terminal.is_real());
        let mut typing = pin!(maybe_done(typing));
        let window = window::serve(&viewer, errands(), &mut self.window_changes, fit);
        let keys = async {
            let Terminal::Real(raw) = terminal else { return pending().await };
            tokio::select! {
                () = raw.relay_keys() => {}
                () = host.stand_in(&viewer, raw, self.detach_key, &stall) => {}
            }
        };
        let (signal, has_left) = tokio::select! {
            biased;
            caught = self.signals.next() => (Some(caught), false),
            _ = states.wait_for(|state| state.end.is_some()) => (None, false),
            () = keys => (None, true),
            _ = join(&mut typing, window) => (None, false),
        };
        let leaving = async {
            viewer.ask(ViewerAsk::Detach).await;
            let ended = states.wait_for(|state| state.end.is_some());
            let has_lost_keys = tokio::select! {
                state = ended => state.is_ok_and(|state| state.keys_lost),
                () = &mut typing => return,
            };
            let _ = timeout(if has_lost_keys { HASTY_LEAVING } else { LEAVING }, typing).await;
        };
        let patience = if stall.borrow().is_on { HASTY_LEAVING } else { LEAVING };
        let _ = timeout(patience, leaving).await;
        let mut state = states.borrow().clone();
        state.keys_lost |= stall.borrow().has_lost_keys();
        state.end = state.end.or(has_left.then_some(ViewerEnd::Detached));
        Parting { state, signal }
    }
}
