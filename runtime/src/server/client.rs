//! The other end of the socket. It blocks, so that a short command needs no async runtime.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{MsgFlags, recv, send};
use serde::de::{DeserializeOwned, IgnoredAny};
use stepin_actors::ledger::uptime;
use stepin_host::frame::{self, FrameError, MAX_MESSAGE};
use stepin_host::sys::{identity, socket};

use super::wire::{Call, CouncilCall, Envelope, PROTOCOL, Response};
use crate::{Code, Component, Deadlines, Home, Name, Progress, Refusal};

/// How long a server whose queue of connections is full gets to take one.
const QUEUE_TIME: Duration = Duration::from_millis(1500);
/// The silence at the start of a call that its watcher hears of.
const FIRST_LULL: Duration = Duration::from_secs(1);
/// And later on. A server that is well gives a sign of life sooner.
const LATER_LULL: Duration = Duration::from_secs(6);

/// A connection to a served world. Its calls follow the protocol of this version only, so programs
/// that must outlast an upgrade should run the `stepin` command instead.
#[derive(Debug)]
pub struct Client(BufReader<Timed>);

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

impl Client {
    /// Connects. `NotFound` means that no server has been left there, `ConnectionRefused` that one
    /// has crashed, and `WouldBlock` that one takes no connections.
    pub fn connect(home: &Home) -> io::Result<Self> {
        Self::over(socket::connect_within(&home.socket(), QUEUE_TIME)?, None)
    }

    /// [`Self::connect`] and [`Self::set_deadline`], where the deadline covers the connecting too.
    pub fn connect_until(home: &Home, deadline: Instant) -> io::Result<Self> {
        let deadline = Deadline::at(deadline);
        Self::over(socket::connect_within(&home.socket(), deadline.left())?, Some(deadline))
    }

    fn over(stream: UnixStream, deadline: Option<Deadline>) -> io::Result<Self> {
        if !identity::is_own_user(&stream)? {
            return Err(io::Error::other("its daemon is another user's"));
        }
        Ok(Self(BufReader::new(Timed { stream, deadline, patience: Deadlines::default().client })))
    }

    /// Gives calls up at this moment, however often the server says that it is working. Time that
    /// the machine sleeps from now on counts too.
    pub fn set_deadline(&mut self, deadline: Instant) -> Deadline {
        *self.0.get_mut().deadline.insert(Deadline::at(deadline))
    }

    /// Sets how long the server may stay silent before a call is given up.
    pub fn set_patience(&mut self, patience: Duration) {
        self.0.get_mut().patience = patience;
    }

    /// The process that serves.
    pub fn server_pid(&self) -> io::Result<u32> {
        identity::peer_pid(&self.0.get_ref().stream)
    }

    /// Whether the server answers at all.
    pub fn gets_an_answer(mut self) -> bool {
        // Anyone may make this call, and it waits for no disk. A refusal is an answer too.
        let answer =
            Name::new("anyone").and_then(|name| self.call::<IgnoredAny>(CouncilCall::Seal(name)));
        !answer.is_err_and(|refusal| refusal.code == Code::DaemonUnavailable)
    }

    /// Makes one call, once. `T` is what the method of the same name gives.
    ///
    /// A refusal from [`Component::Server`] may have ended the connection.
    pub fn call<T: DeserializeOwned>(&mut self, call: impl Into<Call>) -> Result<T, Refusal> {
        self.call_watching(&call.into(), |_| ControlFlow::Continue(()))
    }

    /// [`Self::call`], where `watch` gets an effect's progress and output, and `None` whenever the
    /// server has been silent for a while. It may give the call up, which spends the connection.
    pub fn call_watching<T: DeserializeOwned>(
        &mut self,
        call: &Call,
        mut watch: impl FnMut(Option<Progress>) -> ControlFlow<()>,
    ) -> Result<T, Refusal> {
        let message = frame::encode(&Envelope { protocol: PROTOCOL, call });
        let is_sent = match self.0.get_ref().send(&message, &mut watch) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                return Err(lost(&error.into(), false));
            }
            // A server that refused the connection has said why, and only then closed it.
            sent => sent.is_ok(),
        };
        let mut lull = FIRST_LULL;
        let error = loop {
            if self.0.buffer().is_empty()
                && let Err(error) = self.0.get_ref().wait(PollFlags::POLLIN, lull, &mut watch)
            {
                break error.into();
            }
            lull = LATER_LULL;
            match frame::read_blocking(&mut self.0, MAX_MESSAGE) {
                Ok(Response::Working) => {}
                Ok(Response::Progress(progress)) => {
                    if watch(Some(progress)).is_break() {
                        break FrameError::Closed;
                    }
                }
                Ok(Response::Done(answer)) => return Ok(answer),
                Ok(Response::Refused(refusal)) => return Err(refusal),
                Err(error) => break error,
            }
        };
        // The kernel resets a connection that is closed with some of the call unread.
        let is_reset = matches!(&error, FrameError::Io(error) if error.kind() == io::ErrorKind::ConnectionReset);
        Err(lost(&error, is_sent && !is_reset && call.may_change()))
    }

    /// Waits until the server closes the connection. Says whether it did within the patience.
    pub fn wait_closed(&mut self) -> bool {
        loop {
            match self.0.fill_buf().map(<[u8]>::len) {
                Ok(length @ 1..) => self.0.consume(length),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return error.kind() != io::ErrorKind::WouldBlock,
                Ok(_) => return true,
            }
        }
    }
}

impl Timed {
    fn send(
        &self,
        mut bytes: &[u8],
        watch: &mut impl FnMut(Option<Progress>) -> ControlFlow<()>,
    ) -> io::Result<()> {
        let flags = MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_NOSIGNAL;
        while !bytes.is_empty() {
            match send(self.stream.as_raw_fd(), bytes, flags) {
                Err(Errno::EAGAIN) => self.wait(PollFlags::POLLOUT, FIRST_LULL, watch)?,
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
        watch: &mut impl FnMut(Option<Progress>) -> ControlFlow<()>,
    ) -> io::Result<()> {
        let began = Instant::now();
        loop {
            let patience = || self.patience.saturating_sub(began.elapsed());
            let left = self.deadline.map_or_else(patience, Deadline::left);
            let limit = PollTimeout::try_from(left.min(lull)).unwrap_or(PollTimeout::MAX);
            // A blocked read would also be woken, for nothing, when the server reads the call.
            match poll(&mut [PollFd::new(self.stream.as_fd(), until)], limit) {
                Ok(0) if left <= lull || watch(None).is_break() => {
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
                    self.wait(
                        PollFlags::POLLIN,
                        Duration::MAX,
                        &mut |_| ControlFlow::Continue(()),
                    )?;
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

fn lost(error: &FrameError, may_have_landed: bool) -> Refusal {
    let how = match error {
        FrameError::Io(error) if error.kind() == io::ErrorKind::WouldBlock => {
            "the daemon did not answer in time"
        }
        FrameError::Malformed(_) | FrameError::TooLong { .. } => {
            "the daemon's answer could not be read"
        }
        _ => "the connection to the daemon ended before its answer",
    };
    let code =
        if may_have_landed { Code::ParticipantIndeterminate } else { Code::DaemonUnavailable };
    Refusal::new(code, how).by(Component::Server)
}
