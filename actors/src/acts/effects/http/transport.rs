//! The client's connection, wrapped so that what it says of an exchange is what was measured.
//!
//! ```text
//! the client ── Strict ── TLS, for https ── Duplex
//! ```

use std::io::{self, ErrorKind};

use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, NextTimeout, RustlsConnector, Transport,
};

use super::head::Head;
use super::milestones::Milestones;
use super::tcp::Tcp;

/// The chain that makes the connection, and notes its `milestones`.
pub(super) fn connector(milestones: &Milestones) -> impl Connector + use<> {
    Tcp(milestones.clone()).chain(RustlsConnector::default()).chain(AboveTls(milestones.clone()))
}

#[derive(Debug)]
struct AboveTls(Milestones);

impl<In: Transport> Connector<In> for AboveTls {
    type Out = Strict<In>;

    fn connect(&self, _: &ConnectionDetails, made: Option<In>) -> Result<Option<Self::Out>, Error> {
        self.0.note_connected();
        Ok(made.map(|inner| Strict {
            inner,
            head: Head::default(),
            ready: Vec::new(),
            milestones: self.0.clone(),
        }))
    }
}

/// Tells a connection that broke from one that was closed, and trims the response's head.
#[derive(Debug)]
struct Strict<T> {
    inner: T,
    head: Head,
    /// Trimmed input that the client has yet to be given.
    ready: Vec<u8>,
    milestones: Milestones,
}

impl<T: Transport> Transport for Strict<T> {
    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.inner.transmit_output(amount, timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        if self.ready.is_empty() {
            let seen = self.buffers().input().len();
            let has_more = self.inner.await_input(timeout).map_err(as_a_break)?;
            if !has_more || self.head.is_over() {
                return Ok(has_more);
            }
            let buffers = self.inner.buffers();
            let (old, new) = buffers.input().split_at(seen);
            self.ready.extend(old);
            self.head.trim(new, &mut self.ready);
            buffers.input_consume(buffers.input().len());
            self.milestones.note_accepted(self.head.is_success);
        }
        let buffers = self.inner.buffers();
        let length = io::Write::write(&mut buffers.input_append_buf(), &self.ready)?;
        buffers.input_appended(length);
        self.ready.drain(..length);
        Ok(true)
    }

    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn is_open(&mut self) -> bool {
        self.inner.is_open()
    }

    fn is_tls(&self) -> bool {
        self.inner.is_tls()
    }
}

/// The client would take each of these for the end of a body that has no length.
fn as_a_break(error: Error) -> Error {
    let how = match &error {
        Error::Io(error) if error.kind() == ErrorKind::UnexpectedEof => "TLS ended without notice",
        Error::Io(error) if error.kind() == ErrorKind::ConnectionReset => {
            "the connection was reset"
        }
        Error::Io(error) if error.kind() == ErrorKind::ConnectionAborted => "the connection broke",
        _ => return error,
    };
    Error::Io(io::Error::other(how))
}
