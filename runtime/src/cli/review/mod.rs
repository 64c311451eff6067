//! Shows each request as it comes, and asks.
//!
//! Keys and the daemon's answers reach one `desk`, which `draw` paints. `errands` talk to the daemon
//! on other threads. `pager` wraps and scrolls a text, `arming` says when a `y` counts, and `offer`
//! works out a grant for requests like the one shown.

mod arming;
mod desk;
mod draw;
mod errands;
mod offer;
mod pager;

use std::io::{self, IsTerminal};
use std::pin::pin;
use std::thread;
use std::time::Instant;

use ratatui::crossterm::event::{self, Event};
use stepin::server::Reading;
use stepin::{Code, Refusal};
use tokio::sync::mpsc;

use self::desk::Desk;
use self::errands::{Errands, Heard};
use super::output::Output;
use super::screen::{Screen, interruption};
use super::session::Session;
use super::{Ended, Exit};

const EVENTS_AHEAD: usize = 256;

enum Happening {
    /// With the time at which it was read, since the desk may come to it much later.
    Terminal(Instant, io::Result<Event>),
    Daemon(Heard),
}

pub fn run(out: &mut Output) -> Ended {
    if out.json || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        let message = "`stepin review` asks only at a terminal. From a script, use `stepin pending`, `show`, `approve` and `deny`";
        return Err(Refusal::new(Code::RequestInvalid, message).into());
    }
    let mut session = Session::person()?;
    let pending = session.call(Reading::Pending)?;
    let (tell, happenings) = mpsc::channel(EVENTS_AHEAD);
    let desk = Desk::new(Errands::start(session, tell.clone()), pending);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(sit(desk, tell, happenings))
}

async fn sit(
    mut desk: Desk,
    tell: mpsc::Sender<Happening>,
    mut happenings: mpsc::Receiver<Happening>,
) -> Ended {
    let mut interrupted = pin!(interruption()?);
    let mut screen = Screen::take()?;
    thread::spawn(move || {
        let read = || {
            let event = event::read();
            Happening::Terminal(Instant::now(), event)
        };
        while tell.blocking_send(read()).is_ok() {}
    });
    let mut batch = Vec::new();
    while !desk.is_done() {
        desk.tidy();
        let now = Instant::now();
        screen.draw(|frame| draw::everything(frame, &mut desk, now))?;
        desk.was_drawn(Instant::now());
        let wake = desk.wake(now);
        tokio::select! {
            biased;
            status = &mut interrupted => return Ok(Exit::Program(status)),
            _ = happenings.recv_many(&mut batch, EVENTS_AHEAD) => {}
            // Only with no key waiting, since one that follows a `y` takes it back.
            () = tokio::time::sleep_until(wake.into()) => desk.was_quiet_until(wake),
        }
        for happening in batch.drain(..) {
            match happening {
                Happening::Terminal(at, event) => desk.input(event?, at),
                Happening::Daemon(heard) => desk.hear(heard),
            }
        }
    }
    Ok(Exit::Done)
}
