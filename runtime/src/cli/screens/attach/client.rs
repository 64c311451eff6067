//! An attached client, from finding the worker's host to giving the terminal back.

use std::time::Duration;

use stepin::attach::{Fit, fit_before_repaint};
use stepin::requests::{GetChanges, LocateWorker};
use stepin::viewer::{ViewerEnd, ViewerOptions};
use stepin::{Calls, Code, Located, Refusal};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};

use super::host::HostSocket;
use super::signals::{Caught, Signals};
use super::terminal::{OwnTerminal, window_size};
use super::view::{Parting, Views};
use crate::cli::client::async_session::AsyncSession;
use crate::cli::client::connecting::RECONNECT_PAUSE;
use crate::cli::client::session::Session;
use crate::cli::config::Config;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::changes::warn_of_changes;
use crate::cli::print::output::Output;

/// How long a person who leaves waits to hear that a protected path has changed.
const LAST_WORD: Duration = Duration::from_millis(500);

pub struct Attaching {
    pub session: Session,
    pub config: Config,
    pub role: AttachAs,
}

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

impl Attaching {
    pub fn attach(self, name: &str, out: &mut Output) -> Ended {
        let fresh = self.is_fresh();
        self.until_it_ends(name, out).map_err(|error| {
            if !fresh {
                return error;
            }
            // The program has been started, so this must not read as "nothing was done".
            let cause =
                error.downcast_ref().map_or(error.to_string(), |r: &Refusal| r.message.clone());
            let message = format!("{name} was started, but could not be attached to: {cause}");
            Refusal::new(Code::ParticipantIndeterminate, message).into()
        })
    }

    fn is_fresh(&self) -> bool {
        matches!(self.role, AttachAs::Starter { .. })
    }

    fn until_it_ends(mut self, name: &str, out: &mut Output) -> Ended {
        let located = self.session.call(LocateWorker { worker: name.into() })?;
        if located.worker.host_pid.is_none() {
            let message = format!("{name} has no host, so it has no screen");
            return Err(Refusal::new(Code::TerminalNotAttached, message).into());
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let viewed = runtime.block_on(self.view(&located, out));
        runtime.shutdown_background();
        let (terminal, parting) = viewed?;
        let exit = finish(name, terminal, &parting, out);
        warn_of_changes(name, parting.changed, out);
        Ok(exit)
    }

    /// Views the worker, and again after each time that this client has been suspended.
    async fn view(
        self,
        located: &Located,
        out: &mut Output,
    ) -> anyhow::Result<(Option<OwnTerminal>, Parting)> {
        let worker = &located.worker;
        let (is_real, is_fresh) = (OwnTerminal::is_at_hand(), self.is_fresh());
        let writer = self.role != AttachAs::Reader;
        let detach_key = is_real.then_some(self.config.detach_key.0);
        // Signals are caught before the terminal is changed, so that it is always put back.
        let window_changes = signal(SignalKind::window_change())?;
        let signals = Signals::catch(is_real)?;
        // A reader asks for nothing more, so the daemon is spared its connection.
        let home = self.session.home.clone();
        let session = &if writer {
            self.session.into_async()
        } else {
            drop(self.session);
            AsyncSession::new(home, None)
        };
        let mut views = Views { session, worker, detach_key, signals, window_changes };

        let is_slow = || out.remark(format_args!("Waiting for the host of {}.", worker.name));
        let host = tokio::select! {
            host = HostSocket::reach(located.socket(), is_slow) => host?,
            ending = views.signals.ending() => {
                return Ok((None, Parting { signal: Some(ending), ..Parting::default() }));
            }
        };
        let terminal = OwnTerminal::take(writer, is_fresh, host.shares_terminal())?;
        views.signals.forget_resumes().await;
        let size = || window_size().filter(|_| is_real);
        let first_size = size();
        let mut fit = match first_size {
            None => Fit::Never,
            Some(_) if self.role == AttachAs::Starter { keeps_size: true } => Fit::Later,
            Some(_) => Fit::Always,
        };
        if let Some(size) = first_size.filter(|_| self.role == AttachAs::Writer) {
            fit_before_repaint(session, worker, size).await;
        }
        if writer {
            tokio::spawn(keep_daemon_alive(session.clone()));
        }

        let mut keys_lost = false;
        loop {
            let options = ViewerOptions { writer, terminal: is_real, size: size(), detach_key };
            let viewer = host.view(options, &terminal).await?;
            // This process stays for hours, and parsing its arguments took more than it needs now.
            stepin_host::sys::process::return_freed_memory();
            let mut parting = views.run(&host, viewer, &terminal, fit).await;
            keys_lost |= parting.state.keys_lost;
            parting.state.keys_lost = keys_lost;
            let (OwnTerminal::Real(raw), true) = (&terminal, parting.is_pause()) else {
                if writer && worker.confined {
                    let asked = session.call(GetChanges { worker: worker.name.to_string() });
                    parting.changed =
                        timeout(LAST_WORD, asked).await.ok().and_then(Result::ok).flatten();
                }
                return Ok((Some(terminal), parting));
            };
            if parting.signal == Some(Caught::Suspend) {
                raw.leave(&parting.state.undo, true);
                views.signals.suspend().await;
            }
            if let signal @ Some(_) = views.signals.ending_now().await {
                return Ok((Some(terminal), Parting { signal, ..parting }));
            }
            raw.await_return()?;
            raw.leave(&parting.state.undo, false);
            raw.enter()?;
            views.signals.forget_resumes().await;
            // A job in the background hears of no change of its window.
            if fit == Fit::Later && size() != first_size {
                fit = Fit::Always;
            }
        }
    }
}

/// Gives the terminal back, and says how the viewing ended.
fn finish(
    name: &str,
    terminal: Option<OwnTerminal>,
    parting: &Parting,
    out: &mut Output,
) -> ExitAs {
    let (state, is_real) = (&parting.state, terminal.as_ref().is_some_and(OwnTerminal::is_real));
    let signal =
        if let Some(Caught::Ending(signal)) = parting.signal { Some(signal) } else { None };
    let exited = matches!(state.end, Some(ViewerEnd::Exited(_)));
    // A terminal is repainted, but a pipe's reader would take what it got for the whole.
    let has_gap = state.output_lost && !is_real;
    // A program that is killed has had no chance to end its line.
    let killed = matches!(state.end, Some(ViewerEnd::Exited(stepin::Exit::Signal(_))));
    let mid_screen = !exited || is_real && (killed || state.keys_lost);
    let printed = terminal.map_or(Ok(()), |terminal| terminal.give_back(&state.undo, mid_screen));
    if has_gap {
        out.remark("Some output was skipped, because nothing read it for a second.");
    }
    if state.keys_lost {
        out.remark("Some of what you typed never reached the program.");
    }
    let exit = match (state.end, signal) {
        (Some(ViewerEnd::Exited(exit)), _) => ExitAs::Program(exit.status()),
        (Some(ViewerEnd::Detached), _) | (None, Some(_)) => {
            out.remark(format_args!("[detached; `stepin attach {name}` returns]"));
            signal.map_or(ExitAs::Done, |signal| ExitAs::Program(128 + signal))
        }
        (None, None) => {
            out.remark(format_args!(
                "[the host of {name} is gone, so how its program ended is unknown]"
            ));
            ExitAs::Unknown
        }
    };
    exit.despite(printed, out)
}

/// Starts the daemon again whenever it crashes, so that exits and requests are not kept waiting.
async fn keep_daemon_alive(session: AsyncSession) {
    loop {
        match session.client().await {
            Ok(client) => client.closed().await,
            Err(_) => sleep(Duration::from_secs(1)).await,
        }
        sleep(RECONNECT_PAUSE).await;
    }
}
