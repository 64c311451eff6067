//! How a command ends.

use std::io;

use super::print::output::Output;

/// How a command ended, short of an error.
#[derive(Clone, Copy, PartialEq)]
pub enum ExitAs {
    Done,
    Refused,
    /// Indeterminate, unrecorded or reconciled.
    Unknown,
    /// The status of the program that the command stood for.
    Program(u8),
}

pub type Ended = anyhow::Result<ExitAs>;

impl ExitAs {
    /// The command has run by now, so a failure to say so must pass for neither a refusal nor a
    /// success. A reader that has left has had all that it wanted.
    pub fn despite(self, printed: io::Result<()>, out: &mut Output) -> Self {
        match printed {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                out.complain_of(&error);
                if matches!(self, Self::Done | Self::Program(0)) { Self::Unknown } else { self }
            }
            _ => self,
        }
    }
}
