//! Sitting at a worker's terminal.
//!
//! The host reads and writes the person's terminal itself. This process stays to ask the daemon for
//! what needs a record, a span for keys or a SHAPE for the window, and to put the terminal back.

mod broker;
mod errands;
mod terminal;
mod typing;
mod window;

use std::io;
use std::time::Duration;

use clap::Args;
use stepin::server::{Deed, Located, Reading};
use stepin::viewer::{Viewer, ViewerEnd, ViewerOptions, ViewerState};
use stepin::{Answer, Code, Home, Refusal, WorkerInfo, WorkerState};
use tokio::time::timeout;

use self::broker::Broker;
use self::errands::intervention;
use self::terminal::Terminal;
pub use self::terminal::window_size;
use self::window::Fit;
use super::config::Config;
use super::output::Output;
use super::session::{Session, Start};
use super::{Ended, Exit, workers};

/// Until the host answers, the terminal is raw and no key or signal ends the command.
const HOST_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Args)]
pub struct Attach {
    /// The worker's name, which may be left out if there is only one
    name: Option<String>,
    /// Watch, without typing or resizing
    #[arg(long, short)]
    read_only: bool,
}

impl Attach {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?;
        let config = Config::load(&session.home)?;
        let name = self.name.map_or_else(|| only_worker(&mut session, out), Ok)?;
        let sitter = if self.read_only { Sitter::Reader } else { Sitter::Writer };
        Sitting { session, config, sitter }.sit(&name, out)
    }
}

fn only_worker(session: &mut Session, out: &mut Output) -> anyhow::Result<String> {
    let all: Vec<WorkerInfo> = session.call(Reading::Workers)?;
    let live: Vec<_> = all
        .iter()
        .filter(|worker| matches!(worker.state, WorkerState::Running | WorkerState::Frozen))
        .collect();
    if let ([only], _) | (_, &[only]) = (&all[..], &live[..]) {
        return Ok(only.name.to_string());
    } else if all.is_empty() {
        return Err(Refusal::new(
            Code::WorkerUnknown,
            "there are no workers yet; `stepin run -- CMD` starts one",
        )
        .into());
    }
    workers::print_list(&all, out)?;
    Err(Refusal::new(
        Code::RequestInvalid,
        "there are several workers, so name one: stepin attach NAME",
    )
    .into())
}

pub struct Sitting {
    pub session: Session,
    pub config: Config,
    pub sitter: Sitter,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sitter {
    Reader,
    Writer,
    /// The command that has just started the worker. A size that it was asked for stays until the
    /// window changes.
    Starter {
        keeps_size: bool,
    },
}

impl Sitting {
    pub fn sit(self, name: &str, out: &mut Output) -> Ended {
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
        matches!(self.sitter, Sitter::Starter { .. })
    }

    fn until_it_ends(mut self, name: &str, out: &mut Output) -> Ended {
        let located: Located = self.session.call(Reading::Locate(name.into()))?;
        let (worker, size) = (&located.worker, window_size());
        if worker.host_pid.is_none() {
            return Err(Refusal::new(
                Code::TerminalNotAttached,
                format!("{name} has no host, so it has no screen"),
            )
            .into());
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let entered = runtime.enter();
        // Signals are caught before the terminal is changed, so that it is always put back.
        let broker = Broker::new(&self.session.home, worker)?;
        let writer = self.sitter != Sitter::Reader;
        let terminal = Terminal::take(writer, self.is_fresh())?;
        let size = size.filter(|_| terminal.is_real());

        // The window is fitted first, so that the repaint is drawn for it.
        let fits = self.sitter != Sitter::Writer || worker.status.is_some();
        if let Some(size) = size.filter(|size| !fits && worker.size() != Some(*size)) {
            // If this fails, the broker tries again.
            let _ = self.session.call::<Answer>(intervention(worker, Deed::Shape(size)));
        }
        let home = self.session.home.clone();
        drop((self.session, entered));
        if writer {
            std::thread::spawn(move || keep_daemon_alive(home));
        }

        let detach_key = terminal.is_real().then_some(self.config.detach_key.0);
        let options = ViewerOptions { writer, terminal: terminal.is_real(), size, detach_key };
        let fit = match size {
            None => Fit::Never,
            Some(_) if self.sitter == Sitter::Starter { keeps_size: true } => Fit::Later,
            Some(_) => Fit::Always,
        };
        let sat = runtime.block_on(async {
            let socket = located.socket();
            let viewer = Viewer::attach(&socket, options, terminal.keys(), terminal.output());
            let viewer = timeout(HOST_PATIENCE, viewer)
                .await
                .unwrap_or_else(|_| Err(io::Error::other("the host does not answer")))
                .map_err(|error| Refusal::from(Code::TerminalNotAttached).with_detail(error))?;
            Ok::<_, Refusal>(broker.run(viewer, fit).await)
        });
        runtime.shutdown_background();
        let (state, signal) = sat?;
        Ok(get_up(name, terminal, &state, signal, out))
    }
}

/// Gives the terminal back, and says how the sitting ended.
fn get_up(
    name: &str,
    terminal: Terminal,
    state: &ViewerState,
    signal: Option<u8>,
    out: &mut Output,
) -> Exit {
    let exited = matches!(state.end, Some(ViewerEnd::Exited(_)));
    // A terminal is repainted, but a pipe's reader would take what it got for the whole.
    let has_gap = state.output_lost && !terminal.is_real();
    // A program that is killed has had no chance to end its line.
    let killed = matches!(state.end, Some(ViewerEnd::Exited(stepin::Exit::Signal(_))));
    let mid_screen = !exited || terminal.is_real() && (killed || state.keys_lost);
    terminal.give_back(&state.undo, mid_screen);
    if has_gap {
        out.remark("Some output was skipped, because nothing read it for a second.");
    }
    if state.keys_lost {
        out.remark("Some of what you typed never reached the program.");
    }
    match (state.end, signal) {
        (Some(ViewerEnd::Exited(exit)), _) => Exit::Program(exit.status()),
        (Some(ViewerEnd::Detached), _) | (None, Some(_)) => {
            out.remark(format_args!("[detached; `stepin attach {name}` returns]"));
            signal.map_or(Exit::Done, |signal| Exit::Program(128 + signal))
        }
        (None, None) => {
            out.remark(format_args!(
                "[the host of {name} is gone, so how its program ended is unknown]"
            ));
            Exit::Unknown
        }
    }
}

/// Starts the daemon again whenever it crashes, so that exits and requests are not kept waiting.
fn keep_daemon_alive(home: Home) {
    loop {
        let mut session = Session::new(home.clone(), Start::IfCrashed);
        let pause = session.client().map_or(Duration::from_secs(1), |client| {
            while !client.wait_closed() {}
            Duration::from_millis(100)
        });
        std::thread::sleep(pause);
    }
}
