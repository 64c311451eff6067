//! Serves a viewer until its host lets go, or a signal says to leave.

use std::io;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::{join, maybe_done, select_all};
use nix::sys::signal::SigSet;
use stepin::viewer::{Viewer, ViewerAsk, ViewerState};
use stepin::{Home, WorkerInfo};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::timeout;

use super::errands::Errands;
use super::typing;
use super::window::{self, Fit};

/// How long the host gets to let go, and the last span to be settled.
const LEAVING: Duration = Duration::from_secs(2);
const ENDINGS: [SignalKind; 4] =
    [SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit(), SignalKind::interrupt()];

pub struct Broker {
    spans: Errands,
    shapes: Errands,
    window_changes: Signal,
    endings: Vec<Signal>,
}

impl Broker {
    /// Catches the signals from now on.
    pub fn new(home: &Home, worker: &WorkerInfo) -> io::Result<Self> {
        let broker = Self {
            spans: Errands::new(home, worker),
            shapes: Errands::new(home, worker),
            window_changes: signal(SignalKind::window_change())?,
            endings: ENDINGS.into_iter().map(signal).collect::<io::Result<_>>()?,
        };
        // Some launchers, such as `perf`, leave SIGWINCH blocked.
        SigSet::empty().thread_set_mask()?;
        Ok(broker)
    }

    /// Gives the viewer's last state, and any signal that ended it.
    pub async fn run(mut self, viewer: Viewer, fit: Fit) -> (ViewerState, Option<u8>) {
        let mut states = viewer.state();
        let mut typing = pin!(maybe_done(typing::serve(&viewer, self.spans)));
        let window = window::serve(&viewer, self.shapes, self.window_changes, fit);
        let ending = select_all(self.endings.iter_mut().map(|ending| Box::pin(ending.recv())));
        let signal = tokio::select! {
            _ = states.wait_for(|state| state.end.is_some()) => None,
            (_, nth, _) = ending => Some(ENDINGS[nth].as_raw_value() as u8),
            _ = join(&mut typing, window) => None,
        };
        viewer.ask(ViewerAsk::Detach).await;
        let _ = timeout(LEAVING, typing).await;
        (states.borrow().clone(), signal)
    }
}
