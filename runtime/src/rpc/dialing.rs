//! What both clients share: reaching the server, and saying what a lost connection leaves of a
//! call.

use std::io::{self, ErrorKind};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use stepin_host::protocol::frame::FrameError;
use stepin_host::sys::{identity, socket};

use crate::{Code, Component, Home, Refusal};

/// How long a server whose queue of connections is full gets to take one.
pub(super) const QUEUE_TIME: Duration = Duration::from_millis(1500);

/// It blocks only while the server's queue is full.
pub(super) fn dial(home: &Home, patience: Duration) -> io::Result<UnixStream> {
    let stream = socket::connect_within(&home.socket(), patience)?;
    if !identity::is_own_user(&stream)? {
        return Err(io::Error::other("its daemon is another user's"));
    }
    Ok(stream)
}

/// Whether the last message that was sent went partly unread. The kernel then resets the
/// connection.
pub(super) fn is_last_unread(error: &FrameError) -> bool {
    matches!(error, FrameError::Io(error) if error.kind() == ErrorKind::ConnectionReset)
}

/// The refusal of a call that got no last word. Law 11: it says that nothing was done only if the
/// call changes nothing, or provably never reached the server whole.
pub(super) fn lost(error: &FrameError, may_have_landed: bool) -> Refusal {
    let how = match error {
        FrameError::Io(error) if error.kind() == ErrorKind::WouldBlock => {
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
