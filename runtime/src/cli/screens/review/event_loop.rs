//! Hands keys and the daemon's replies to the state, and draws it after each batch.

use std::pin::pin;
use std::time::Instant;

use stepin::RequestInfo;
use tokio::sync::mpsc;

use super::calls::{DaemonCalls, DaemonReply};
use super::draw;
use super::state::Review;
use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::screens::fullscreen::{Fullscreen, interruption};
use crate::cli::screens::keyboard::Keyboard;

const REPLIES_AHEAD: usize = 256;

/// Asks about `pending`, and each request after them, until the person leaves.
pub fn run(session: Session, pending: Vec<RequestInfo>) -> Ended {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ended = runtime.block_on(async {
        let (tell, replies) = mpsc::channel(REPLIES_AHEAD);
        let calls = DaemonCalls::new(session.into_async(), tell);
        calls.follow_requests();
        event_loop(Review::new(calls, pending), replies).await
    });
    // A long text may still be rendering, or a daemon starting.
    runtime.shutdown_background();
    ended
}

async fn event_loop(mut state: Review, mut replies: mpsc::Receiver<DaemonReply>) -> Ended {
    let mut interrupted = pin!(interruption()?);
    let (mut screen, mut keyboard) = (Fullscreen::take()?, Keyboard::start()?);
    let (mut batch, mut exit) = (Vec::new(), ExitAs::Done);
    while !state.is_done() {
        state.tidy();
        let now = Instant::now();
        if !keyboard.has_more() {
            screen.draw(|frame| draw::everything(frame, &mut state, now))?;
            state.was_drawn(Instant::now());
        }
        let wake = state.wake(now);
        tokio::select! {
            biased;
            status = &mut interrupted => {
                exit = ExitAs::Program(status);
                break;
            }
            pressed = keyboard.next() => {
                pressed?.into_iter().for_each(|(at, event)| state.input(event, at));
            }
            _ = replies.recv_many(&mut batch, REPLIES_AHEAD) => {}
            // Only with no key waiting, since one that follows a `y` takes it back.
            () = tokio::time::sleep_until(wake.into()) => state.was_quiet_until(wake),
        }
        batch.drain(..).for_each(|reply| state.receive(reply));
    }
    state.last_word().map_or(Ok(exit), |refusal| Err(refusal.into()))
}
