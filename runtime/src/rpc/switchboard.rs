//! The task behind an async client. It owns the socket, writes each call in turn, and passes each
//! response to the call that it is for.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::pin::pin;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::{Fuse, FusedFuture, OptionFuture};
use futures_util::{FutureExt, StreamExt, stream};
use serde_json::value::RawValue;
use stepin_host::protocol::frame::{self, FrameError, MAX_MESSAGE};
use stepin_host::sys::socket::SharedStream;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::dialing::{is_last_unread, lost};
use super::wire::Response;
use crate::Refusal;

type Json = Box<RawValue>;

/// What a call hears.
pub(super) enum Heard {
    Item(Json),
    Last(Result<Json, Refusal>),
}

/// Frames for the server.
pub(super) struct ToServer {
    pub id: u64,
    pub frames: Vec<u8>,
    pub effect: CallStep,
}

/// What writing some frames does to their call.
pub(super) enum CallStep {
    Opens(CallListener),
    Continues,
    Ends,
}

pub(super) struct CallListener {
    /// Bounded by the call's window.
    pub heard: mpsc::UnboundedSender<Heard>,
    pub changes: bool,
}

/// Why the connection ended.
enum Hangup {
    /// No call that is unanswered has been begun.
    Refused(Refusal),
    Lost(FrameError),
}

#[derive(Default)]
struct OpenCalls {
    listeners: HashMap<u64, CallListener>,
    /// The call that the last frames opened, if they opened one, and whether they were all written.
    last: Option<(u64, bool)>,
}

/// Runs until the connection ends, or no client or call is left. A call that is still in `outgoing`
/// then has its listener dropped, and so knows that it was never sent. If the server has said why
/// it ended the connection, that is left in `turned_away`.
pub(super) async fn run(
    socket: SharedStream,
    mut outgoing: mpsc::UnboundedReceiver<ToServer>,
    turned_away: Arc<OnceLock<Refusal>>,
    patience: Duration,
) {
    let read = async |mut reader| Some((frame::read(&mut reader, MAX_MESSAGE).await, reader));
    let mut responses = pin!(stream::unfold(BufReader::new(socket.clone()), read));
    let write = async |frames: Vec<u8>| {
        let mut socket = socket.clone();
        socket.write_all(&frames).await.and(socket.flush().await).is_ok()
    };
    let (mut calls, mut writing) = (OpenCalls::default(), pin!(Fuse::terminated()));
    let (mut heard_at, mut may_write) = (Instant::now(), true);
    let end = loop {
        let silence = (!calls.listeners.is_empty()).then(|| sleep_until(heard_at + patience));
        tokio::select! {
            // A write that is complete is noted before anything can end the connection.
            biased;
            is_whole = &mut writing, if !writing.is_terminated() => {
                calls.last = calls.last.map(|(id, _)| (id, is_whole));
                // A server that refused the connection has said why, so reading goes on.
                may_write = is_whole;
            }
            Some(response) = responses.next() => match response.map(|it| calls.route(it)) {
                Ok(None) => heard_at = Instant::now(),
                Ok(Some(end)) => break end,
                Err(error) => break Hangup::Lost(error),
            },
            next = outgoing.recv(), if may_write && writing.is_terminated() => {
                let Some(ToServer { id, frames, effect }) = next else { return };
                if calls.listeners.is_empty() {
                    heard_at = Instant::now();
                }
                calls.take(id, effect);
                writing.set(write(frames).fuse());
            }
            Some(()) = OptionFuture::from(silence) => {
                break Hangup::Lost(FrameError::Io(ErrorKind::WouldBlock.into()));
            }
        }
    };
    if let Hangup::Refused(refusal) = &end {
        turned_away.get_or_init(|| refusal.clone());
    }
    // So that whoever hears of the end finds the client closed.
    outgoing.close();
    calls.fail_all(&end);
}

impl OpenCalls {
    fn take(&mut self, id: u64, effect: CallStep) {
        self.last = None;
        match effect {
            CallStep::Opens(listener) => {
                self.listeners.insert(id, listener);
                self.last = Some((id, false));
            }
            CallStep::Continues => {}
            CallStep::Ends => drop(self.listeners.remove(&id)),
        }
    }

    /// Gives the end of the connection, if this is that.
    fn route(&mut self, response: Response<Json, Json>) -> Option<Hangup> {
        let (id, heard) = match response {
            Response::Working => return None,
            Response::Refused(refusal) => return Some(Hangup::Refused(refusal)),
            Response::Abandoned(_) => return Some(Hangup::Lost(FrameError::Closed)),
            Response::Item(id, item) => (id, Heard::Item(item)),
            Response::Done(id, reply) => (id, Heard::Last(Ok(reply))),
            Response::Failed(id, refusal) => (id, Heard::Last(Err(refusal))),
        };
        let is_last = matches!(heard, Heard::Last(_));
        let _ = self.listeners.get(&id).map(|listener| listener.heard.send(heard));
        if is_last {
            self.listeners.remove(&id);
        }
        None
    }

    fn fail_all(self, end: &Hangup) {
        for (id, CallListener { heard, changes }) in self.listeners {
            let is_unread = |error| {
                self.last.is_some_and(|(last, is_whole)| {
                    last == id && (!is_whole || is_last_unread(error))
                })
            };
            let refusal = match end {
                Hangup::Refused(refusal) => refusal.clone(),
                Hangup::Lost(error) => lost(error, changes && !is_unread(error)),
            };
            let _ = heard.send(Heard::Last(Err(refusal)));
        }
    }
}
