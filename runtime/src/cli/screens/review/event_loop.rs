//! Hands keys and the daemon's replies to the state, and draws it after each batch.

use std::pin::pin;
use std::thread;
use std::time::Instant;

use ratatui::crossterm::event;
use stepin::RequestInfo;
use tokio::sync::mpsc;

use super::calls::{DaemonCalls, ReviewEvent};
use super::draw;
use super::state::Review;
use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::screens::fullscreen::{Fullscreen, interruption};

const EVENTS_AHEAD: usize = 256;

/// Asks about `pending`, and each request after them, until the person leaves.
pub fn run(session: Session, pending: Vec<RequestInfo>) -> Ended {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ended = runtime.block_on(async {
        let (tell, messages) = mpsc::channel(EVENTS_AHEAD);
        let state = Review::new(DaemonCalls::start(session.into_async(), tell.clone()), pending);
        event_loop(state, tell, messages).await
    });
    // A long text may still be rendering, or a daemon starting.
    runtime.shutdown_background();
    ended
}

async fn event_loop(
    mut state: Review,
    tell: mpsc::Sender<ReviewEvent>,
    mut messages: mpsc::Receiver<ReviewEvent>,
) -> Ended {
    let mut interrupted = pin!(interruption()?);
    let mut screen = Fullscreen::take()?;
    thread::spawn(move || {
        let read = || {
            let event = event::read();
            ReviewEvent::Terminal(Instant::now(), event)
        };
        while tell.blocking_send(read()).is_ok() {}
    });
    let (mut batch, mut exit) = (Vec::new(), ExitAs::Done);
    while !state.is_done() {
        state.tidy();
        let now = Instant::now();
        screen.draw(|frame| draw::everything(frame, &mut state, now))?;
        state.was_drawn(Instant::now());
        let wake = state.wake(now);
        tokio::select! {
            biased;
            status = &mut interrupted => {
                exit = ExitAs::Program(status);
                break;
            }
            _ = messages.recv_many(&mut batch, EVENTS_AHEAD) => {}
            // Only with no key waiting, since one that follows a `y` takes it back.
            () = tokio::time::sleep_until(wake.into()) => state.was_quiet_until(wake),
        }
        for message in batch.drain(..) {
            match message {
                ReviewEvent::Terminal(at, event) => state.input(event?, at),
                ReviewEvent::Daemon(reply) => state.receive(reply),
            }
        }
    }
    state.last_word().map_or(Ok(exit), |refusal| Err(refusal.into()))
}
