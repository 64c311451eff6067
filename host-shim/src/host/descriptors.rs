//! The two descriptors that a viewer hands over.

use std::io::{self, IsTerminal};
use std::os::fd::OwnedFd;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::sys::foreground::Foreground;
use crate::sys::port::Port;
use crate::sys::size::Pixels;
use crate::sys::tty;

/// Output may go on this long to a terminal that its client has lost, since checking before each
/// write would slow a flood.
const OUTPUT_LAG: Duration = Duration::from_millis(20);

pub(super) struct Descriptors {
    keys: Option<Port>,
    output: Port,
    /// Set if the keys come straight from a terminal.
    foreground: Option<Foreground>,
    is_lost: bool,
}

impl Descriptors {
    pub fn new([keys, output]: [OwnedFd; 2], client: u32) -> io::Result<Self> {
        let foreground = keys.is_terminal().then(|| Foreground::new(client, &keys)).transpose()?;
        let port = |descriptor| {
            Port::new(descriptor).map_err(|error| match error.kind() {
                io::ErrorKind::PermissionDenied => io::Error::other(
                    "a viewer's keys and output must each be a terminal, a pipe or a socket",
                ),
                _ => error,
            })
        };
        Ok(Self { keys: Some(port(keys)?), output: port(output)?, foreground, is_lost: false })
    }

    /// Whether the terminal was found to be no longer its client's. It is then left alone.
    pub fn is_lost(&self) -> bool {
        self.is_lost
    }

    /// How large the cells are, if the output is a terminal that says.
    pub fn pixels(&self) -> Option<Pixels> {
        tty::pixels(&self.output)
    }

    pub fn close_keys(&mut self) {
        self.keys = None;
    }

    pub fn poll_read(&mut self, cx: &mut Context<'_>, into: &mut [u8]) -> Poll<io::Result<usize>> {
        let Some(keys) = &self.keys else { return Poll::Pending };
        let may_read = || {
            self.is_lost |= self.foreground.as_mut().is_some_and(|terminal| !terminal.is_held());
            !self.is_lost
        };
        keys.poll_read_if(cx, into, may_read)
    }

    pub fn poll_write(&mut self, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.check_output()?;
        self.output.poll_write(cx, bytes)
    }

    /// Asks the kernel, whatever the reactor last heard.
    pub fn write_now(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.check_output()?;
        self.output.write_now(bytes)
    }

    fn check_output(&mut self) -> io::Result<()> {
        let foreground = self.foreground.as_mut();
        self.is_lost |= foreground.is_some_and(|terminal| !terminal.was_held_within(OUTPUT_LAG));
        if self.is_lost { Err(io::ErrorKind::PermissionDenied.into()) } else { Ok(()) }
    }
}
