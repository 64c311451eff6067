//! An attached client, from finding the worker's host to giving the terminal back.

use std::time::Duration;

use stepin::requests::{GetChanges, LocateWorker};
use stepin::viewer::ViewerEnd;
use stepin::{Calls, Code, Located, Refusal};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};

use super::host::HostSocket;
use super::rounds::{KEYS_LOST, Rounds, check_it_has_a_host};
use super::signals::{Caught, Signals};
use super::terminal::OwnTerminal;
use super::view::{AttachAs, Parting, Views};
use crate::cli::client::async_session::AsyncSession;
use crate::cli::client::connecting::RECONNECT_PAUSE;
use crate::cli::client::session::Session;
use crate::cli::config::Config;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::input::is_at_a_terminal;
use crate::cli::print::changes::warn_of_changes;
use crate::cli::print::output::Output;
use crate::cli::screens::board::Board;

/// How long a person who leaves waits to hear that a protected path has changed.
const LAST_WORD: Duration = Duration::from_millis(500);

pub struct Attaching {
    pub session: Session,
    pub config: Config,
    pub role: AttachAs,
}

impl Attaching {
    pub fn attach(mut self, name: &str, out: &mut Output) -> Ended {
        let fresh = self.is_fresh();
        let located = self.session.call(LocateWorker { worker: name.into() }).map_err(Into::into);
        located.and_then(|located| self.until_it_ends(Some(located), out)).map_err(|error| {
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

    /// Begins at the overview. It needs a terminal.
    pub fn overview(self, out: &mut Output) -> Ended {
        self.until_it_ends(None, out)
    }

    fn is_fresh(&self) -> bool {
        matches!(self.role, AttachAs::Starter { .. })
    }

    fn until_it_ends(self, first: Option<Located>, out: &mut Output) -> Ended {
        first.iter().try_for_each(check_it_has_a_host)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let ended = runtime.block_on(self.sit(first, out));
        runtime.shutdown_background();
        ended
    }

    async fn sit(self, first: Option<Located>, out: &mut Output) -> Ended {
        let (is_real, is_fresh, role) = (is_at_a_terminal(), self.is_fresh(), self.role);
        let writer = role != AttachAs::Reader;
        // Signals are caught before the terminal is changed, so that it is always put back.
        let window_changes = signal(SignalKind::window_change())?;
        let mut signals = Signals::catch(is_real)?;
        // A reader asks for nothing more, so the daemon is spared its connection.
        let home = self.session.home.clone();
        let session = if writer {
            self.session.into_async()
        } else {
            drop(self.session);
            AsyncSession::new(home, None)
        };

        let mut host = None;
        if let Some(located @ Located { worker, .. }) = &first {
            let is_slow = || out.remark(format_args!("Waiting for the host of {}.", worker.name));
            tokio::select! {
                reached = HostSocket::reach(located.socket(), is_slow) => host = Some((worker, reached?)),
                ending = signals.ending() => {
                    let (name, signal) = (Some(worker.name.clone()), Some(ending));
                    return Ok(finish(None, &Parting { name, signal, ..Parting::default() }, out));
                }
            }
        }
        let mut terminal = OwnTerminal::take(writer, is_fresh)?;
        signals.forget_resumes().await;
        // Following the board keeps the daemon alive too.
        let board = (writer && is_real).then(|| Board::follow(&session));
        if writer && !is_real {
            tokio::spawn(keep_daemon_alive(session.clone()));
        }
        let mut views = Views {
            session,
            config: self.config,
            signals,
            window_changes,
            board: board.clone(),
            greeting: None,
            is_painted: false,
        };
        let mut parting = None;
        if let Some((worker, host)) = &host {
            parting = Some(views.view((worker, host), &mut terminal, role).await?);
        }
        let parting = match board {
            Some(board) => Rounds::make(&mut views, &mut terminal, board, parting).await?,
            None => parting.unwrap_or_default(),
        };

        let Some(name) = parting.name.as_ref().map(ToString::to_string) else {
            terminal.give_back("", views.is_painted)?;
            return Ok(
                ending_of(&parting).map_or(ExitAs::Done, |signal| ExitAs::Program(128 + signal))
            );
        };
        let is_unconfined = |it: &Located| it.worker.name.as_str() == name && !it.worker.confined;
        let mut changed = None;
        if writer && !first.as_ref().is_some_and(is_unconfined) {
            let asked = views.session.call(GetChanges { worker: name.clone() });
            changed = timeout(LAST_WORD, asked).await.ok().and_then(Result::ok).flatten();
        }
        let exit = finish(Some(terminal), &parting, out);
        warn_of_changes(&name, changed, out);
        Ok(exit)
    }
}

/// The number of the signal that has ended the command, if one has.
fn ending_of(parting: &Parting) -> Option<u8> {
    if let Some(Caught::Ending(signal)) = parting.signal { Some(signal) } else { None }
}

/// Gives the terminal back, and says how the viewing ended.
fn finish(terminal: Option<OwnTerminal>, parting: &Parting, out: &mut Output) -> ExitAs {
    let (state, is_real) = (&parting.state, terminal.as_ref().is_some_and(OwnTerminal::is_real));
    let (name, signal) = (parting.name.as_ref().map_or("", |it| it.as_str()), ending_of(parting));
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
        out.remark(KEYS_LOST);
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
