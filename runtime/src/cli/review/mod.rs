//! `review`: shows each request as it comes, and asks.
//!
//! Keys and the daemon's replies reach one `state`, which `draw` paints. `calls` talk to the daemon
//! on other threads. `pager` wraps and scrolls a text, `arming` says when a `y` counts, and `grantor`
//! accepts the offer of a grant.

mod arming;
mod calls;
mod draw;
mod grantor;
mod pager;
mod state;

use std::io::{self, IsTerminal};
use std::pin::pin;
use std::thread;
use std::time::Instant;

use ratatui::crossterm::event::{self, Event};
use stepin::server::Reading;
use stepin::{Code, Refusal};
use tokio::sync::mpsc;

use self::calls::{Calls, Reply};
use self::state::State;
use super::fullscreen::{Screen, interruption};
use super::output::Output;
use super::session::Session;
use super::{Ended, Exit};

const EVENTS_AHEAD: usize = 256;

enum Message {
    /// With the time at which it was read, since it may be handled much later.
    Terminal(Instant, io::Result<Event>),
    Daemon(Reply),
}

pub fn run(out: &mut Output) -> Ended {
    if out.json || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        let message = "`stepin review` asks only at a terminal. \
                       From a script, use `stepin pending`, `show`, `approve` and `deny`";
        return Err(Refusal::new(Code::RequestInvalid, message).into());
    }
    let mut session = Session::person()?;
    let pending = session.call(Reading::Pending)?;
    let (tell, messages) = mpsc::channel(EVENTS_AHEAD);
    let state = State::new(Calls::start(session, tell.clone()), pending);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(event_loop(state, tell, messages))
}

async fn event_loop(
    mut state: State,
    tell: mpsc::Sender<Message>,
    mut messages: mpsc::Receiver<Message>,
) -> Ended {
    let mut interrupted = pin!(interruption()?);
    let mut screen = Screen::take()?;
    thread::spawn(move || {
        let read = || {
            let event = event::read();
            Message::Terminal(Instant::now(), event)
        };
        while tell.blocking_send(read()).is_ok() {}
    });
    let (mut batch, mut exit) = (Vec::new(), Exit::Done);
    while !state.is_done() {
        state.tidy();
        let now = Instant::now();
        screen.draw(|frame| draw::everything(frame, &mut state, now))?;
        state.was_drawn(Instant::now());
        let wake = state.wake(now);
        tokio::select! {
            biased;
            status = &mut interrupted => {
                exit = Exit::Program(status);
                break;
            }
            _ = messages.recv_many(&mut batch, EVENTS_AHEAD) => {}
            // Only with no key waiting, since one that follows a `y` takes it back.
            () = tokio::time::sleep_until(wake.into()) => state.was_quiet_until(wake),
        }
        for message in batch.drain(..) {
            match message {
                Message::Terminal(at, event) => state.input(event?, at),
                Message::Daemon(reply) => state.receive(reply),
            }
        }
    }
    state.last_word().map_or(Ok(exit), |refusal| Err(refusal.into()))
}
