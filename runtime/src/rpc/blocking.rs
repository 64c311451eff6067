//! The client that makes one call at a time and blocks, so that a short command needs no async
//! runtime.

use std::io::{self, BufReader, Read};
use std::ops::ControlFlow;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{MsgFlags, recv, send};
use serde::de::DeserializeOwned;
use stepin_actors::ledger::uptime;
use stepin_host::protocol::frame::{self, FrameError, MAX_MESSAGE};
use stepin_host::sys::identity;

use super::client::Client;
use super::dialing::{QUEUE_TIME, dial, is_last_unread, lost};
use super::wire::{self, Response};
use crate::requests::GetSigningContext;
use crate::{Code, Deadlines, Home, Name, Progress, Refusal, Request, Topic};

/// The silence at the start of a call that its watcher hears of.
const FIRST_LULL: Duration = Duration::from_secs(1);
/// And later on. A server that is well gives a sign of life sooner.
const LATER_LULL: Duration = Duration::from_secs(6);

/// A connection to a served world. Once a call has ended without its answer, every later one is
/// refused.
#[derive(Debug)]
pub struct BlockingClient {
    socket: BufReader<Timed>,
    /// Set while a call has no last word, which the next call would otherwise take for its own.
    is_spent: bool,
}

/// A stream that may have a moment after which it waits no more.
#[derive(Debug)]
struct Timed {
    stream: UnixStream,
    deadline: Option<Deadline>,
    /// Without a deadline, how long each silence may last.
    patience: Duration,
}

/// A moment on the clock that, unlike an [`Instant`]'s, runs on while the machine sleeps.
#[derive(Clone, Copy, Debug)]
pub struct Deadline(Duration);

impl BlockingClient {
    /// Connects, and fails, as [`Client::connect`] does.
    pub fn connect(home: &Home) -> io::Result<Self> {
        Ok(Self::over(dial(home, QUEUE_TIME)?, None))
    }

    /// [`Self::connect`] and [`Self::set_deadline`], where the deadline covers the connecting too.
    pub fn connect_until(home: &Home, deadline: Instant) -> io::Result<Self> {
        let deadline = Deadline::at(deadline);
        Ok(Self::over(dial(home, deadline.left())?, Some(deadline)))
    }

    fn over(stream: UnixStream, deadline: Option<Deadline>) -> Self {
        let timed = Timed { stream, deadline, patience: Deadlines::default().client };
        Self { socket: BufReader::new(timed), is_spent: false }
    }

    /// The same connection, as an async client. It needs a tokio runtime.
    pub fn into_async(self) -> io::Result<Client> {
        if self.is_spent {
            return Err(io::ErrorKind::NotConnected.into());
        }
        Client::over(self.socket.into_inner().stream)
    }

    /// Gives calls up at this moment, however often the server says that it is working. Time that
    /// the machine sleeps from now on counts too.
    pub fn set_deadline(&mut self, deadline: Instant) -> Deadline {
        *self.socket.get_mut().deadline.insert(Deadline::at(deadline))
    }

    /// Sets how long the server may stay silent before a call is given up.
    pub fn set_patience(&mut self, patience: Duration) {
        self.socket.get_mut().patience = patience;
    }

    /// The process that serves.
    pub fn server_pid(&self) -> io::Result<u32> {
        identity::peer_pid(&self.socket.get_ref().stream)
    }

    /// Whether the server answers at all.
    pub fn gets_an_answer(mut self) -> bool {
        // Anyone may make this call, and it waits for no disk. A refusal is an answer too.
        let answer =
            Name::new("anyone").and_then(|signer| self.call(&GetSigningContext { signer }));
        !answer.is_err_and(|refusal| refusal.code == Code::DaemonUnavailable)
    }

    /// Makes one request, once. A refusal from [`Component::Server`](crate::Component::Server) may
    /// have ended the connection.
    pub fn call<R: Request>(&mut self, request: &R) -> Result<R::Reply, Refusal> {
        self.call_watching(request, |_| ControlFlow::Continue(()))
    }

    /// [`Self::call`], where `watch` gets an effect's progress and output, and `None` whenever the
    /// server has been silent for a while. It may give the call up, which spends the connection.
    pub fn call_watching<R: Request>(
        &mut self,
        request: &R,
        mut watch: impl FnMut(Option<Progress>) -> ControlFlow<()>,
    ) -> Result<R::Reply, Refusal> {
        self.exchange(&wire::open(0, request, None)?, R::CHANGES, &mut watch)
    }

    /// Subscribes, until the subscription ends. `watch` gets each item, and is otherwise as for
    /// [`Self::call_watching`].
    pub fn subscribe<T: Topic>(
        &mut self,
        topic: &T,
        mut watch: impl FnMut(Option<T::Reply>) -> ControlFlow<()>,
    ) -> Result<(), Refusal> {
        self.exchange(&wire::open(0, topic, None)?, false, &mut watch)
    }

    fn exchange<Item: DeserializeOwned, Reply: DeserializeOwned>(
        &mut self,
        message: &[u8],
        changes: bool,
        watch: &mut dyn FnMut(Option<Item>) -> ControlFlow<()>,
    ) -> Result<Reply, Refusal> {
        if std::mem::replace(&mut self.is_spent, true) {
            return Err(lost(&FrameError::Closed, false));
        }
        let is_sent = match self.socket.get_ref().send(message, &mut || watch(None)) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                return Err(lost(&error.into(), false));
            }
            // A server that refused the connection has said why, and only then closed it.
            sent => sent.is_ok(),
        };
        let mut lull = FIRST_LULL;
        let error = loop {
            if self.socket.buffer().is_empty()
                && let Err(error) =
                    self.socket.get_ref().wait(PollFlags::POLLIN, lull, &mut || watch(None))
            {
                break error.into();
            }
            lull = LATER_LULL;
            match frame::read_blocking(&mut self.socket, MAX_MESSAGE) {
                Ok(Response::Working) => {}
                Ok(Response::Item(_, item)) => {
                    if watch(Some(item)).is_break() {
                        break FrameError::Closed;
                    }
                }
                Ok(Response::Done(_, reply)) => return self.finish(Ok(reply)),
                Ok(Response::Failed(_, refusal)) => return self.finish(Err(refusal)),
                Ok(Response::Refused(refusal)) => return Err(refusal),
                Ok(Response::Abandoned(_)) => break FrameError::Closed,
                Err(error) => break error,
            }
        };
        Err(lost(&error, changes && is_sent && !is_last_unread(&error)))
    }

    fn finish<T>(&mut self, last_word: T) -> T {
        self.is_spent = false;
        last_word
    }
}

impl Timed {
    fn send(
        &self,
        mut bytes: &[u8],
        is_silent: &mut dyn FnMut() -> ControlFlow<()>,
    ) -> io::Result<()> {
        let flags = MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_NOSIGNAL;
        while !bytes.is_empty() {
            match send(self.stream.as_raw_fd(), bytes, flags) {
                Err(Errno::EAGAIN) => self.wait(PollFlags::POLLOUT, FIRST_LULL, is_silent)?,
                sent => bytes = &bytes[sent?..],
            }
        }
        Ok(())
    }

    /// Waits until the stream is ready, or fails with `WouldBlock`.
    fn wait(
        &self,
        until: PollFlags,
        mut lull: Duration,
        is_silent: &mut dyn FnMut() -> ControlFlow<()>,
    ) -> io::Result<()> {
        let began = Instant::now();
        loop {
            let patience = || self.patience.saturating_sub(began.elapsed());
            let left = self.deadline.map_or_else(patience, Deadline::left);
            let limit = PollTimeout::try_from(left.min(lull)).unwrap_or(PollTimeout::MAX);
            // A blocked read would also be woken, for nothing, when the server reads the call.
            match poll(&mut [PollFd::new(self.stream.as_fd(), until)], limit) {
                Ok(0) if left <= lull || is_silent().is_break() => {
                    return Err(io::ErrorKind::WouldBlock.into());
                }
                Ok(0) => lull = LATER_LULL,
                Err(Errno::EINTR) => {}
                ready => return Ok(ready.map(drop)?),
            }
        }
    }
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match recv(self.stream.as_raw_fd(), buffer, MsgFlags::MSG_DONTWAIT) {
                Err(Errno::EAGAIN) => {
                    self.wait(PollFlags::POLLIN, Duration::MAX, &mut || ControlFlow::Continue(()))?;
                }
                read => return Ok(read?),
            }
        }
    }
}

impl Deadline {
    fn at(moment: Instant) -> Self {
        Self(uptime() + moment.saturating_duration_since(Instant::now()))
    }

    /// Whether its time has come.
    pub fn has_passed(self) -> bool {
        uptime() >= self.0
    }

    /// Never zero, so that an answer which has arrived is still read. The kernel may end a wait up
    /// to a tick early, so a little is added.
    fn left(self) -> Duration {
        self.0.saturating_sub(uptime()) + Duration::from_millis(10)
    }
}
