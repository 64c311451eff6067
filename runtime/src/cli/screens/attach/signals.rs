//! The signals that end an attached client, or suspend it.

use std::future::pending;
use std::io;

use futures_util::FutureExt;
use futures_util::future::select_all;
use nix::libc::{SIGCONT, SIGTSTP};
use nix::sys::signal::{SigSet, Signal::SIGSTOP, raise};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::yield_now;

const ENDINGS: [SignalKind; 4] =
    [SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit(), SignalKind::interrupt()];

#[derive(Clone, Copy, PartialEq)]
pub enum Caught {
    /// The number of a signal that ends the command.
    Ending(u8),
    /// The client is asked to stop.
    Suspend,
    /// It has been stopped, and whatever was done to its terminal meanwhile is unknown.
    Resume,
}

pub struct Signals(Vec<(Caught, Signal)>);

impl Signals {
    /// Catches them from now on. With no terminal to put back, a suspension needs no care.
    pub fn catch(has_terminal: bool) -> io::Result<Self> {
        let endings = ENDINGS.map(|kind| (Caught::Ending(kind.as_raw_value() as u8), kind));
        let pauses = [(Caught::Resume, SIGCONT), (Caught::Suspend, SIGTSTP)];
        let pauses = pauses.map(|(caught, number)| (caught, SignalKind::from_raw(number)));
        let kinds = endings.into_iter().chain(pauses.into_iter().filter(|_| has_terminal));
        let streams = kinds.map(|(caught, kind)| Ok((caught, signal(kind)?)));
        let signals = Self(streams.collect::<io::Result<_>>()?);
        // Some launchers, such as `perf`, leave SIGWINCH blocked.
        SigSet::empty().thread_set_mask()?;
        Ok(signals)
    }

    pub async fn next(&mut self) -> Caught {
        self.next_of(|_| true).await
    }

    /// Waits for one that ends the command, and leaves the others for later.
    pub async fn ending(&mut self) -> Caught {
        self.next_of(|caught| matches!(caught, Caught::Ending(_))).await
    }

    /// Stops this process until it is continued, unless it has been since it was asked to stop.
    pub async fn suspend(&mut self) {
        if !self.forget_resumes().await {
            let _ = raise(SIGSTOP);
        }
    }

    /// Drops any SIGCONT that has come, and says whether one had.
    pub async fn forget_resumes(&mut self) -> bool {
        // This lets the runtime hear of those that have just come.
        yield_now().await;
        self.next_of(|caught| caught == Caught::Resume).now_or_never().is_some()
    }

    /// An ending signal that is waiting already. A shell's `kill` sends one, and then continues the
    /// job.
    pub async fn ending_now(&mut self) -> Option<Caught> {
        yield_now().await;
        self.ending().now_or_never()
    }

    async fn next_of(&mut self, wanted: impl Fn(Caught) -> bool) -> Caught {
        let streams = self.0.iter_mut().filter(|(caught, _)| wanted(*caught));
        let waits: Vec<_> =
            streams.map(|(caught, stream)| Box::pin(stream.recv().map(|_| *caught))).collect();
        if waits.is_empty() { pending().await } else { select_all(waits).await.0 }
    }
}
