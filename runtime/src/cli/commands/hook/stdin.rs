//! Reads the hook's input, within a limit of time and of size.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::time::Instant;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use stepin::agents::HookEvent;
use stepin::{Code, Refusal};

use crate::cli::input::read_limited;

/// All of standard input, if it ends in time.
pub fn read(until: Instant) -> Result<Vec<u8>, Refusal> {
    read_limited(StdinUntil(until), HookEvent::MAX_BYTES).map_err(|error| {
        error.downcast().unwrap_or_else(|error| {
            Refusal::new(Code::RequestInvalid, format!("the hook's input was not read: {error}"))
        })
    })
}

/// Standard input, which times out at this moment.
struct StdinUntil(Instant);

impl Read for StdinUntil {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let stdin = io::stdin();
        let left = self.0.saturating_duration_since(Instant::now());
        let left = PollTimeout::try_from(left).unwrap_or(PollTimeout::MAX);
        match poll(&mut [PollFd::new(stdin.as_fd(), PollFlags::POLLIN)], left)? {
            0 => Err(io::ErrorKind::TimedOut.into()),
            _ => Ok(nix::unistd::read(&stdin, buffer)?),
        }
    }
}
