//! The other end of the socket. It blocks, so that a short command needs no async runtime.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde::de::DeserializeOwned;
use stepin_host::frame::{self, FrameError, MAX_MESSAGE};
use stepin_host::sys::{identity, socket};

use super::wire::{Call, Envelope, PROTOCOL, Response};
use crate::{Code, Component, Deadlines, Home, Progress, Refusal};

/// A connection to a served world. Its calls follow the protocol of this version only, so programs
/// that must outlast an upgrade should run the `stepin` command instead.
#[derive(Debug)]
pub struct Client(BufReader<Timed>);

/// A stream that may have a moment after which it waits no more.
#[derive(Debug)]
struct Timed {
    stream: UnixStream,
    deadline: Option<Instant>,
    /// Without a deadline, how long each read waits.
    patience: Duration,
}

impl Client {
    /// Connects. `NotFound` means that no server has been left there, and `ConnectionRefused` that
    /// one has crashed.
    pub fn connect(home: &Home) -> io::Result<Self> {
        let mut client = Self::over(socket::connect_blocking(&home.socket())?, None)?;
        client.set_patience(Deadlines::default().client)?;
        Ok(client)
    }

    /// [`Self::connect`] and [`Self::set_deadline`], where the deadline covers the connecting too.
    pub fn connect_until(home: &Home, deadline: Instant) -> io::Result<Self> {
        Self::over(socket::connect_within(&home.socket(), left(deadline))?, Some(deadline))
    }

    fn over(stream: UnixStream, deadline: Option<Instant>) -> io::Result<Self> {
        if !identity::is_own_user(&stream)? {
            return Err(io::Error::other("its daemon is another user's"));
        }
        Ok(Self(BufReader::new(Timed { stream, deadline, patience: Duration::MAX })))
    }

    /// Gives calls up at this moment, however often the server says that it is working.
    pub fn set_deadline(&mut self, deadline: Instant) {
        self.0.get_mut().deadline = Some(deadline);
    }

    /// Sets how long the server may stay silent before a call is given up.
    pub fn set_patience(&mut self, patience: Duration) -> io::Result<()> {
        self.0.get_mut().patience = patience;
        self.0.get_ref().stream.set_write_timeout(Some(patience))
    }

    /// The process that serves.
    pub fn server_pid(&self) -> io::Result<u32> {
        identity::peer_pid(&self.0.get_ref().stream)
    }

    /// Makes one call, once. `T` is what the method of the same name gives.
    ///
    /// A refusal from [`Component::Server`] may have ended the connection.
    pub fn call<T: DeserializeOwned>(&mut self, call: impl Into<Call>) -> Result<T, Refusal> {
        self.call_watching(&call.into(), |_| {})
    }

    /// [`Self::call`], for an effect, whose progress and output go to `watch`.
    pub fn call_watching<T: DeserializeOwned>(
        &mut self,
        call: &Call,
        mut watch: impl FnMut(Progress),
    ) -> Result<T, Refusal> {
        let sent =
            self.0.get_mut().write_all(&frame::encode(&Envelope { protocol: PROTOCOL, call }));
        // A server that refused the connection has said why, and only then closed it.
        loop {
            match frame::read_blocking(&mut self.0, MAX_MESSAGE) {
                Ok(Response::Working) => {}
                Ok(Response::Progress(progress)) => watch(progress),
                Ok(Response::Done(answer)) => return Ok(answer),
                Ok(Response::Refused(refusal)) => return Err(refusal),
                Err(error) => {
                    // The kernel resets a connection that is closed with some of the call unread.
                    let reset = |error: &io::Error| error.kind() == io::ErrorKind::ConnectionReset;
                    let unread =
                        sent.is_err() || matches!(&error, FrameError::Io(error) if reset(error));
                    return Err(lost(&error, !unread && call.may_change()));
                }
            }
        }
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

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A blocked read would also be woken, for nothing, when the server reads the call.
        let patience = PollTimeout::try_from(self.deadline.map_or(self.patience, left));
        let readable = PollFd::new(self.stream.as_fd(), PollFlags::POLLIN);
        match poll(&mut [readable], patience.unwrap_or(PollTimeout::MAX))? {
            0 => Err(io::ErrorKind::WouldBlock.into()),
            _ => self.stream.read(buffer),
        }
    }
}

impl Write for Timed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(deadline) = self.deadline {
            self.stream.set_write_timeout(Some(left(deadline)))?;
        }
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

/// Never zero, so that an answer which has arrived is still read. The kernel may end a wait up to
/// a tick early, so a little is added.
fn left(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now()) + Duration::from_millis(10)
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
