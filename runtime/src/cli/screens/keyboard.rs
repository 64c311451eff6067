//! Reads a full-screen command's keys, and can stop, so that a worker's host can read on.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::thread;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use ratatui::crossterm::event::{self, Event};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc;

const EVENTS_AHEAD: usize = 256;

/// An event, with the time at which it was read, since it may be handled much later.
pub type Pressed = (Instant, Event);

/// Reads until it is dropped.
pub struct Keyboard {
    events: mpsc::Receiver<io::Result<Pressed>>,
    window_changes: Signal,
    _stop: PipeWriter,
}

impl Keyboard {
    pub fn start() -> io::Result<Self> {
        let ((stopped, _stop), (tell, events)) = (io::pipe()?, mpsc::channel(EVENTS_AHEAD));
        thread::spawn(move || {
            let read = read_until(&stopped, |pressed| drop(tell.blocking_send(Ok(pressed))));
            read.map_err(|error| tell.blocking_send(Err(error)).is_ok())
        });
        Ok(Self { events, window_changes: signal(SignalKind::window_change())?, _stop })
    }

    /// The next event. It is `None` if only the window has changed.
    pub async fn next(&mut self) -> io::Result<Option<Pressed>> {
        tokio::select! {
            biased;
            event = self.events.recv() => event.ok_or(io::ErrorKind::BrokenPipe)?.map(Some),
            _ = self.window_changes.recv() => Ok(None),
        }
    }

    /// Whether an event has come that [`Self::next`] has not given.
    pub fn has_more(&self) -> bool {
        !self.events.is_empty()
    }
}

fn read_until(stopped: &PipeReader, tell: impl Fn(Pressed)) -> io::Result<()> {
    let keys = io::stdin();
    loop {
        let mut both = [stopped.as_fd(), keys.as_fd()].map(|it| PollFd::new(it, PollFlags::POLLIN));
        match (poll(&mut both, PollTimeout::NONE), both.map(|it| it.revents())) {
            (Err(Errno::EINTR), _) => continue,
            (_, [stop, _]) if stop != Some(PollFlags::empty()) => return Ok(()),
            (_, [_, Some(PollFlags::POLLIN)]) => {}
            _ => return Err(io::Error::other("the terminal has hung up")),
        }
        while event::poll(Duration::ZERO)? {
            tell((Instant::now(), event::read()?));
        }
    }
}
