//! A TCP connection that reads while it still has something to send.
//!
//! A server may answer before it has read the whole request, and then close or read no more. The
//! client's own connection would fail or wait in its write, and never see that answer.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, Transport,
};

use super::milestones::Milestones;

/// How long a write waits for room, before a read has its turn.
const TURN: Duration = Duration::from_millis(20);
/// A socket takes no timeout of zero.
const MOMENT: Duration = Duration::from_micros(1);

#[derive(Debug)]
pub(super) struct Tcp(pub Milestones);

impl Connector for Tcp {
    type Out = Duplex;

    fn connect(&self, details: &ConnectionDetails, _: Option<()>) -> Result<Option<Duplex>, Error> {
        let due = Instant::now() + *details.timeout.after;
        let mut stream = Err(io::Error::other("the host has no address"));
        for (address, untried) in details.addrs.iter().zip((1..=details.addrs.len() as u32).rev()) {
            stream = stream.or_else(|_| TcpStream::connect_timeout(address, left(due) / untried));
        }
        let (stream, config) = (stream?, details.config);
        stream.set_nodelay(true)?;
        stream.set_write_timeout(Some(TURN))?;
        Ok(Some(Duplex {
            stream,
            buffers: LazyBuffers::new(config.input_buffer_size(), config.output_buffer_size()),
            unsent: VecDeque::new(),
            failure: None,
            due,
            milestones: self.0.clone(),
        }))
    }
}

#[derive(Debug)]
pub(super) struct Duplex {
    stream: TcpStream,
    buffers: LazyBuffers,
    /// At most the request, which is in memory anyway.
    unsent: VecDeque<u8>,
    /// Why nothing more can be sent.
    failure: Option<ErrorKind>,
    due: Instant,
    milestones: Milestones,
}

impl Duplex {
    /// Sends what the server takes in one turn.
    fn send_some(&mut self) {
        match self.stream.write(self.unsent.as_slices().0) {
            Ok(length) => drop(self.unsent.drain(..length)),
            Err(error) if is_a_pause(&error) => {}
            Err(error) => (self.failure, self.unsent) = (Some(error.kind()), VecDeque::new()),
        }
    }
}

impl Transport for Duplex {
    fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), Error> {
        if self.failure.is_none() {
            let is_keeping_up = self.unsent.is_empty();
            self.unsent.extend(&self.buffers.output()[..amount]);
            if is_keeping_up {
                self.send_some();
            }
        }
        Ok(())
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        while Instant::now() < self.due {
            if !self.unsent.is_empty() {
                self.send_some();
            }
            self.stream.set_read_timeout(Some(left(self.due)))?;
            self.stream.set_nonblocking(!self.unsent.is_empty())?;
            let read = self.stream.read(self.buffers.input_append_buf());
            self.stream.set_nonblocking(false)?;
            match read {
                // The kernel tells of a reset only once, and a write has heard it.
                Ok(0) if self.failure == Some(ErrorKind::ConnectionReset) => {
                    return Err(Error::Io(ErrorKind::ConnectionReset.into()));
                }
                Ok(length) => {
                    self.buffers.input_appended(length);
                    return Ok(length > 0);
                }
                Err(error) if is_a_pause(&error) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Err(Error::Timeout(timeout.reason))
    }

    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    /// It serves one exchange.
    fn is_open(&mut self) -> bool {
        false
    }
}

impl Drop for Duplex {
    /// A server that said yes before it had the whole request still expects the rest.
    fn drop(&mut self) {
        while self.milestones.is_accepted() && !self.unsent.is_empty() && Instant::now() < self.due
        {
            self.send_some();
        }
    }
}

fn is_a_pause(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

fn left(due: Instant) -> Duration {
    due.saturating_duration_since(Instant::now()).max(MOMENT)
}
