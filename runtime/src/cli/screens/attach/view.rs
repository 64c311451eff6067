//! One view of a worker: the library's driver, fed with this process's window, signals and keys.

use std::future::pending;
use std::io::{self, IsTerminal, Write};

use stepin::attach::{Fit, ViewerDriver, fit_before_repaint};
use stepin::viewer::{Viewer, ViewerEnd, ViewerOptions, ViewerState, Visit};
use stepin::{Name, WorkerInfo};
use tokio::signal::unix::Signal;
use tokio::sync::watch;

use super::calls;
use super::host::{HostSocket, Stall};
use super::signals::{Caught, Signals};
use super::terminal::{OwnTerminal, Raw, window_size};
use crate::cli::client::async_session::AsyncSession;
use crate::cli::config::Config;
use crate::cli::screens::board::Board;

#[derive(Clone, Copy, PartialEq)]
pub enum AttachAs {
    Reader,
    Writer,
    /// A writer that has just started the worker. With `keeps_size`, the size that `run` was given
    /// stays until the window changes.
    Starter {
        keeps_size: bool,
    },
}

/// What stays the same from one view to the next.
pub struct Views {
    pub session: AsyncSession,
    pub config: Config,
    pub signals: Signals,
    pub window_changes: Signal,
    /// For a writer at a terminal, who can go to other workers.
    pub board: Option<watch::Sender<Board>>,
    /// What the next view flashes first.
    pub greeting: Option<String>,
    /// Whether the terminal shows a worker's screen, which the next may be drawn over.
    pub is_painted: bool,
}

/// How a view ended.
#[derive(Default)]
pub struct Parting {
    /// The worker. There is none if the person left from the overview.
    pub name: Option<Name>,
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

impl Views {
    /// Views a worker, and again after each time that this client has been suspended.
    pub async fn view(
        &mut self,
        (worker, host): (&WorkerInfo, &HostSocket),
        terminal: &mut OwnTerminal,
        role: AttachAs,
    ) -> anyhow::Result<Parting> {
        terminal.offer(host.shares_terminal())?;
        let is_real = terminal.is_real();
        let size = || window_size().filter(|_| is_real);
        let first_size = size();
        let mut fit = match first_size {
            None => Fit::Never,
            Some(_) if role == AttachAs::Starter { keeps_size: true } => Fit::Later,
            Some(_) => Fit::Always,
        };
        if let Some(size) = first_size.filter(|_| role == AttachAs::Writer) {
            fit_before_repaint(&self.session, worker, size).await;
        }
        let (writer, mut keys_lost) = (role != AttachAs::Reader, false);
        loop {
            let detach_key = is_real.then_some(self.config.detach_key.0);
            let options = ViewerOptions { writer, terminal: is_real, size: size(), detach_key };
            let viewer =
                host.view((options, is_real.then(|| self.visit(worker))), terminal).await?;
            if !std::mem::replace(&mut self.is_painted, true) {
                // This process stays for hours, and parsing its arguments took more than it needs.
                stepin_host::sys::process::return_freed_memory();
            }
            let mut parting = self.drive((worker, host), viewer, terminal, fit).await;
            keys_lost |= parting.state.keys_lost;
            parting.state.keys_lost = keys_lost;
            let (OwnTerminal::Real(raw), true) = (&*terminal, parting.is_pause()) else {
                return Ok(parting);
            };
            if let signal @ Some(_) = self.pause(raw, &parting).await? {
                return Ok(Parting { signal, ..parting });
            }
            // A job in the background hears of no change of its window.
            if fit == Fit::Later && size() != first_size {
                fit = Fit::Always;
            }
        }
    }

    /// Lets go of the terminal until it is this job's again. Gives any signal that ends the job.
    pub async fn pause(&mut self, raw: &Raw, parting: &Parting) -> io::Result<Option<Caught>> {
        if parting.signal == Some(Caught::Suspend) {
            raw.leave(&parting.state.undo, self.is_painted);
            self.signals.suspend().await;
        }
        if let signal @ Some(_) = self.signals.ending_now().await {
            return Ok(signal);
        }
        raw.await_return()?;
        raw.leave(&parting.state.undo, false);
        raw.enter()?;
        self.signals.forget_resumes().await;
        self.is_painted = false;
        Ok(None)
    }

    fn visit(&self, worker: &WorkerInfo) -> Visit {
        let keys = self.config.shortcuts();
        let keys = [keys.overview, keys.next].into_iter().filter(|_| self.board.is_some());
        Visit {
            title: worker.name.to_string(),
            keys: keys.filter_map(|key| key.0).collect(),
            draws_over: self.is_painted,
        }
    }

    /// Runs until the host lets go, or a signal or the person says to leave.
    async fn drive(
        &mut self,
        (worker, host): (&WorkerInfo, &HostSocket),
        viewer: Viewer,
        terminal: &OwnTerminal,
        fit: Fit,
    ) -> Parting {
        let (window, stall) = (watch::Sender::new(window_size()), Stall::default());
        let driver = ViewerDriver {
            person: &self.session,
            worker,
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
        let tell_calls = async {
            if let Some(board) = self.board.as_ref().filter(|_| host.takes_visits()) {
                let how = (self.config.shortcuts(), self.greeting.take());
                calls::tell(&viewer, &worker.name, board.subscribe(), how).await;
            }
            pending().await
        };
        let person_leaves = async {
            let OwnTerminal::Real(raw) = terminal else { return pending().await };
            tokio::select! {
                () = raw.relay_keys() => {}
                () = host.stand_in(&viewer, raw, Some(self.config.detach_key.0), &stall) => {}
            }
        };
        let leave = async {
            tokio::select! {
                biased;
                caught = self.signals.next() => Some(caught),
                () = person_leaves => None,
                never = follow_window => never,
                never = tell_calls => never,
            }
        };
        let (mut state, left) = driver.run(leave).await;
        state.keys_lost |= stall.has_lost_keys();
        // A silent host cannot confirm that the person has detached.
        state.end = state.end.or((left == Some(None)).then_some(ViewerEnd::Detached));
        Parting { name: Some(worker.name.clone()), state, signal: left.flatten() }
    }
}

/// With pipes for keys and output, a person may still be watching standard error.
fn print_notice(notice: &str) {
    if io::stderr().is_terminal() {
        let _ = writeln!(io::stderr(), "{notice}");
    }
}
