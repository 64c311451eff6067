//! Hands keys and news to the state, and draws it. With nothing changing, it sleeps.

use std::io;
use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::future::OptionFuture;
use ratatui::crossterm::execute;
use ratatui::crossterm::terminal::SetTitle;
use stepin::Name;
use tokio::sync::{mpsc, watch};
use tokio::time::sleep_until;

use super::draw;
use super::feeds::Heard;
use super::state::{Arrival, Leaving, State};
use crate::cli::client::async_session::AsyncSession;
use crate::cli::config::Shortcuts;
use crate::cli::screens::board::Board;
use crate::cli::screens::fullscreen::Fullscreen;
use crate::cli::screens::keyboard::Keyboard;
use crate::cli::screens::review::{DaemonCalls, DaemonReply, Review};

const NEWS_AHEAD: usize = 64;
/// The least time between two pictures that no key has asked for.
const FRAME: Duration = Duration::from_millis(30);

/// It keeps its selection while the person is at a worker.
pub struct Overview {
    state: State,
    board: watch::Receiver<Board>,
    heard: mpsc::Receiver<Heard>,
    replies: mpsc::Receiver<DaemonReply>,
}

pub enum Departure<T> {
    To(Name),
    Quit,
    Suspend,
    Interrupted(T),
}

impl Overview {
    pub fn new(session: AsyncSession, board: watch::Sender<Board>, keys: Shortcuts) -> Self {
        let ((tell, heard), (reply, replies)) =
            (mpsc::channel(NEWS_AHEAD), mpsc::channel(NEWS_AHEAD));
        let review = Review::new(DaemonCalls::new(session.clone(), reply), Vec::new());
        let state = State::new(session, tell, review, keys);
        Self { state, board: board.subscribe(), heard, replies }
    }

    /// Takes the whole terminal, until the person leaves or it is `interrupted`.
    pub async fn show<T>(
        &mut self,
        arrival: Arrival,
        interrupted: impl Future<Output = T>,
    ) -> anyhow::Result<Departure<T>> {
        let Self { state, board, heard, replies } = self;
        let (mut screen, mut keyboard) = (Fullscreen::take()?, Keyboard::start()?);
        let (mut interrupted, mut title) = (pin!(interrupted), String::new());
        state.arrive(arrival);
        // When the picture is next to be drawn, and when time alone changes the state.
        let (mut drawn, mut due, mut wake) = (Instant::now(), Some(Instant::now()), None);
        let departure = loop {
            let now = Instant::now();
            match state.leaving(now) {
                Some(Leaving::To(name)) => break Departure::To(name),
                Some(Leaving::Quit) => break Departure::Quit,
                Some(Leaving::Suspend) => break Departure::Suspend,
                None => {}
            }
            if !keyboard.has_more() && due.take_if(|due| *due <= now).is_some() {
                let board = &*board.borrow_and_update();
                state.settle(board, now);
                screen.draw(|frame| draw::everything(frame, state, board, now))?;
                drawn = Instant::now();
                wake = state.was_drawn(board, drawn);
                let before = std::mem::replace(&mut title, draw::title(board));
                if before != title {
                    execute!(io::stdout(), SetTitle(&title))?;
                }
            }
            let next = due.into_iter().chain(wake).min();
            let mut is_urgent = true;
            tokio::select! {
                biased;
                caught = &mut interrupted => break Departure::Interrupted(caught),
                pressed = keyboard.next() => if let Some((at, event)) = pressed? {
                    state.input(event, at, &board.borrow());
                    state.settle(&board.borrow(), at);
                },
                Some(reply) = replies.recv() => state.review.receive(reply),
                // Only with no key waiting, since one that follows a `y` takes it back.
                Some(()) = OptionFuture::from(next.map(|at| sleep_until(at.into()))) => {
                    if let Some(at) = wake.take_if(|at| Some(*at) == next) {
                        state.review.was_quiet_until(at);
                    }
                }
                Some(news) = heard.recv() => is_urgent = state.hear(news),
                Ok(()) = board.changed(), if due.is_none() => is_urgent = false,
            }
            let wanted = if is_urgent { now } else { drawn + FRAME };
            due = Some(due.map_or(wanted, |due| due.min(wanted)));
        };
        state.depart();
        state.review.last_word().map_or(Ok(departure), |refusal| Err(refusal.into()))
    }
}
