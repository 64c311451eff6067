//! The event on standard input. A `prompt` is typed text, so no field here holds one.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::time::Instant;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use stepin::approval::MAX_PAYLOAD_BYTES;
use stepin::{Code, Refusal};

use crate::cli::input::read_limited;

/// The event after a call holds its input again, and a response that may quote that twice.
const MAX_INPUT: usize = 4 * MAX_PAYLOAD_BYTES;

/// Each is named as the programs name it, in an event and in their settings.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    /// News that was given here might never reach the agent.
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Input<'a> {
    pub hook_event_name: Event,
    pub cwd: Option<String>,
    pub tool_name: Option<String>,
    pub tool_use_id: Option<String>,
    /// Raw, since a parsed value has lost its duplicate keys and long integers.
    #[serde(borrow)]
    pub tool_input: Option<&'a RawValue>,
    #[serde(borrow)]
    pub tool_response: Option<&'a RawValue>,
    #[serde(borrow)]
    pub error: Option<&'a RawValue>,
    pub is_interrupt: Option<bool>,
}

impl<'a> Input<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Refusal> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        // The parser's own words can quote the input.
        serde_json::from_slice(bytes).map_err(|error| {
            let (line, column) = (error.line(), error.column());
            let what = format!("the hook's input is not an event, at line {line}, column {column}");
            Refusal::new(Code::RequestInvalid, what)
        })
    }
}

/// All of standard input, if it ends in time.
pub fn read(until: Instant) -> Result<Vec<u8>, Refusal> {
    read_limited(StdinUntil(until), MAX_INPUT).map_err(|error| {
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
